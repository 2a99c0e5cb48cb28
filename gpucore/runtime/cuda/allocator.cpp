#include "gpucore/runtime/cuda/allocator.h"

#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {
namespace {

constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20;

}  // namespace

Allocator::Allocator(int card) {
  int hasPools = 0;
  cudaDeviceGetAttribute(&hasPools, cudaDevAttrMemoryPoolsSupported, card);
  if (hasPools == 0) return;
  // Not the card's default pool, whose settings are the application's.
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = card;
  check(cudaMemPoolCreate(&pool_, &properties), "create a memory pool");
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
}

void* Allocator::allocate(Place place, std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t result =
      place == Place::Device ? allocateOnCard(memory, bytes) : allocatePinned(memory, bytes);
  if (result == cudaErrorMemoryAllocation) return nullptr;
  check(result, "allocate memory");
  return memory;
}

// A failure to free means that the context is gone, and its memory with it.
void Allocator::free(Place place, void* memory) {
  place == Place::Device ? freeOnCard(memory) : freePinned(memory);
}

cudaError_t Allocator::allocateOnCard(void*& memory, std::size_t bytes) {
  if (pool_ == nullptr) return cudaMalloc(&memory, bytes);
  const cudaError_t taken = cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_);
  if (taken != cudaSuccess) return taken;
  // After this wait, any stream may use the memory.
  const cudaError_t ready = cudaStreamSynchronize(stream_);
  if (ready != cudaSuccess) freeOnCard(memory);
  return ready;
}

void Allocator::freeOnCard(void* memory) {
  if (pool_ == nullptr) {
    cudaFree(memory);
    return;
  }
  cudaFreeAsync(memory, stream_);
  // At a wait the pool hands its unused memory back, for other libraries and processes.
  cudaStreamSynchronize(stream_);
}

cudaError_t Allocator::allocatePinned(void*& memory, std::size_t bytes) {
  constexpr unsigned kFlags = cudaHostAllocMapped | cudaHostAllocPortable;
  memory = takeSpare(bytes);
  cudaError_t result = memory != nullptr ? cudaSuccess : cudaHostAlloc(&memory, bytes, kFlags);
  if (result == cudaErrorMemoryAllocation) {
    freeSpares();
    result = cudaHostAlloc(&memory, bytes, kFlags);
  }
  const std::scoped_lock lock(pinnedMutex_);
  if (result == cudaSuccess) pinnedSizes_[memory] = bytes;
  return result;
}

void* Allocator::takeSpare(std::size_t bytes) {
  const std::scoped_lock lock(pinnedMutex_);
  const auto spare = spares_.extract(bytes);
  if (spare.empty()) return nullptr;
  spareBytes_ -= bytes;
  return spare.mapped();
}

void Allocator::freePinned(void* memory) {
  {
    const std::scoped_lock lock(pinnedMutex_);
    const std::size_t bytes = pinnedSizes_.extract(memory).mapped();
    if (spareBytes_ + bytes <= kMostSpareBytes) {
      spares_.emplace(bytes, memory);
      spareBytes_ += bytes;
      return;
    }
  }
  cudaFreeHost(memory);
  // The wait has happened, so make room for the sizes that are used from now on.
  freeSpares();
}

void Allocator::freeSpares() {
  decltype(spares_) spares;
  {
    const std::scoped_lock lock(pinnedMutex_);
    spares.swap(spares_);
    spareBytes_ = 0;
  }
  for (const auto& [bytes, memory] : spares) cudaFreeHost(memory);
}

}  // namespace cudadsp::cuda
