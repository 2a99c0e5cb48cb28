// Runs the threads of a block as fibers, which take turns at each barrier.
#pragma once

#include <vector_types.h>

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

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

// The rest is for the running thread.

// Ends the process, and names the block and the cause.
[[noreturn]] void fail(const std::string& cause);

// Waits for all threads that have not returned, and tells whether any voted.
bool syncBlock(bool vote);

int currentLane();

// Lanes meet only in calls that are equal.
struct WarpCall {
  std::string_view instruction;
  unsigned mask = 0;
  int line = 0;

  bool operator==(const WarpCall&) const = default;
};

// The operands of each lane that takes part, and null for the others.
using Lanes = std::array<void*, kWarpLanes>;

// Waits for the lanes of the mask that have not returned. One of them runs `execute` for all.
void meetWarp(const WarpCall& call, void* operands, void (*execute)(const Lanes&));

}  // namespace cudadsp::simulator
