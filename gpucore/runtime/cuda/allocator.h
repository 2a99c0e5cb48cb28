#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <mutex>

#include "gpucore/runtime/device.h"

namespace cudadsp::cuda {

// Gets memory from the driver, and gives it back without cudaFree and cudaFreeHost, which wait for
// all that the application has started on the card. Device memory comes from a stream-ordered pool.
// Pinned memory has no such call in every toolkit, so freed blocks are kept, up to a limit.
//
// Call it inside a DeviceScope. It lasts as long as the process, as its card does.
class Allocator {
 public:
  explicit Allocator(int card);

  // Returns null when the memory is exhausted.
  void* allocate(Place place, std::size_t bytes);
  // No work may still use the memory.
  void free(Place place, void* memory);

 private:
  cudaError_t allocateOnCard(void*& memory, std::size_t bytes);
  cudaError_t allocatePinned(void*& memory, std::size_t bytes);
  void freeOnCard(void* memory);
  void freePinned(void* memory);
  void* takeSpare(std::size_t bytes);
  void freeSpares();

  cudaMemPool_t pool_ = nullptr;  // null on a card that has no pools, such as some virtual ones
  cudaStream_t stream_ = nullptr;
  std::mutex pinnedMutex_;
  std::map<void*, std::size_t> pinnedSizes_;  // of the blocks in use
  std::multimap<std::size_t, void*> spares_;  // by size
  std::size_t spareBytes_ = 0;
};

}  // namespace cudadsp::cuda
