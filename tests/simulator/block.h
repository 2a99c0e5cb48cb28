// Runs the threads of a block as fibers, which take turns at each barrier.
#pragma once

#include <vector_types.h>

#include <cstddef>
#include <functional>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
inline uint3 threadIdx;
inline uint3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace cudadsp::simulator {

inline constexpr int kWarpLanes = 32;
inline constexpr int kMostThreads = 1024;
inline constexpr std::size_t kSharedBytes = std::size_t{227} << 10;

void runGrid(dim3 blocks, dim3 threads, std::size_t sharedBytes,
             const std::function<void()>& thread);

// For the running thread: these wait for all that have not returned, and tell whether any voted.
bool syncBlock(bool vote);
bool syncWarp(bool vote);

}  // namespace cudadsp::simulator
