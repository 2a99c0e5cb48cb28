#pragma once

#include <cuda_runtime_api.h>

namespace cudadsp::kernels {

// The least shared memory that any supported card gives a block.
inline constexpr int kPortableSharedBytes = 48 * 1024;

// Where a launch function launches, and what the card there can do.
struct Stream {
  cudaStream_t handle = nullptr;
  int multiprocessors = 1;
  int sharedBytesPerBlock = kPortableSharedBytes;
  double bytesPerCycle = 0;    // that memory can give each multiprocessor
  bool bulkCopies = false;     // Hopper's copy engine; without it a kernel takes its portable path
  bool earlyLaunches = false;  // Hopper lets a kernel begin before the one before it has ended
  bool tensorCores = false;    // whether the products of warp.cuh run
};

}  // namespace cudadsp::kernels
