#include "gpucore/runtime/memory_pool.h"

#include <algorithm>
#include <bit>

#include "gpucore/error.h"

namespace cudadsp {
namespace {

constexpr std::size_t kSmallestBlock = 256;
constexpr std::size_t kLargestBlock = std::size_t{1} << 46;
constexpr std::size_t kFineClassesFrom = std::size_t{1} << 20;
constexpr std::size_t kIdleBytesLimit = std::size_t{2} << 30;
constexpr std::size_t kLargestRotatingBlock = std::size_t{128} << 20;
// Each call to the driver's allocator holds up all other streams, so with many of those, small
// blocks share allocations. Until then each has its own, whose ends a memory checker can see.
constexpr std::size_t kSlabsFromBlocks = 512;
constexpr std::size_t kSlabBytes = std::size_t{2} << 20;
constexpr std::size_t kLargestInSlab = kSlabBytes / 32;

DeviceError outOfMemory(const Device& device, Place place, std::size_t bytes) {
  return DeviceError(device.name(), " is out of ", place == Place::Pinned ? "host " : "",
                     "memory: ", bytes, " more bytes are needed");
}

}  // namespace

// On a card, upload, compute and download each work on a block of their own.
std::size_t MemoryPool::spareBlocks() const { return device_.backend() == Backend::Cpu ? 0 : 2; }

// Powers of two, and four steps to the octave where the waste would matter.
MemoryPool::SizeClass MemoryPool::sizeClassOf(Place place, std::size_t bytes) {
  const std::size_t power = std::bit_ceil(std::max(bytes, kSmallestBlock));
  if (power <= kFineClassesFrom) return {place, power};
  const std::size_t step = power / 8;
  return {place, (bytes + step - 1) / step * step};
}

MemoryPool::Lease MemoryPool::take(Place place, std::size_t bytes, const void* taker, Reuse reuse) {
  if (bytes > kLargestBlock) throw outOfMemory(device_, place, bytes);
  const SizeClass sizeClass = sizeClassOf(place, bytes);
  std::unique_ptr<Block> block = takeIdle(sizeClass, taker, reuse);
  if (!block) block = allocate(place, sizeClass.second);
  block->taker = taker;
  return {block.release(), {this}};
}

std::unique_ptr<Block> MemoryPool::takeIdle(const SizeClass& sizeClass, const void* taker,
                                            Reuse reuse) {
  const bool rotates = reuse == Reuse::InRotation && sizeClass.second <= kLargestRotatingBlock;
  const std::scoped_lock lock(mutex_);
  auto& idle = idle_[sizeClass];
  if (idle.size() <= (rotates ? spareBlocks() : 0)) return nullptr;
  const auto found = std::ranges::find_if(
      idle, [&](const auto& block) { return block->taker == taker || block->users.isComplete(); });
  if (found == idle.end()) return nullptr;
  std::unique_ptr<Block> block = std::move(*found);
  idle.erase(found);
  idleBytes_ -= block->capacity;
  return block;
}

std::shared_ptr<std::byte> MemoryPool::allocateAlone(Place place, std::size_t bytes) {
  void* memory = device_.allocate(place, bytes);
  if (memory == nullptr) {
    freeIdleBlocks();
    memory = device_.allocate(place, bytes);
  }
  if (memory == nullptr) throw outOfMemory(device_, place, bytes);
  return {static_cast<std::byte*>(memory), [this, place](void* old) { device_.free(place, old); }};
}

std::shared_ptr<std::byte> MemoryPool::allocateInSlab(Place place, std::size_t bytes) {
  const std::scoped_lock lock(slabMutex_);
  Slab& slab = slabs_[place];
  std::shared_ptr<std::byte> whole = slab.allocation.lock();
  if (!whole || slab.used + bytes > kSlabBytes) {
    whole = allocateAlone(place, kSlabBytes);
    slab = {whole};
  }
  return {whole, whole.get() + std::exchange(slab.used, slab.used + bytes)};
}

std::unique_ptr<Block> MemoryPool::allocate(Place place, std::size_t capacity) {
  auto block = std::make_unique<Block>(Block{.capacity = capacity, .place = place});
  const bool shares = capacity <= kLargestInSlab && blocks_ >= kSlabsFromBlocks;
  block->allocation = shares ? allocateInSlab(place, capacity) : allocateAlone(place, capacity);
  block->data = block->allocation.get();
  ++blocks_;
  const std::scoped_lock lock(mutex_);
  ++usage_.allocations;
  heldBytes(place) += capacity;
  return block;
}

void MemoryPool::giveBack(Block* block) noexcept {
  std::unique_ptr<Block> owned(block);
  const std::size_t capacity = block->capacity;
  if (capacity > kIdleBytesLimit) {
    free(std::move(owned));
    return;
  }
  std::unique_lock lock(mutex_);
  if (idleBytes_ + capacity > kIdleBytesLimit) {
    // Start afresh, or sizes that are no longer used would keep out the ones that are.
    lock.unlock();
    freeIdleBlocks();
    lock.lock();
  }
  idleBytes_ += capacity;
  idle_[{block->place, capacity}].push_back(std::move(owned));
  const bool unwanted = openQueues_ == 0;
  lock.unlock();
  if (unwanted) freeIdleBlocks();
}

void MemoryPool::free(std::unique_ptr<Block> block) noexcept {
  block->users.waitQuietly();
  block->allocation.reset();
  --blocks_;
  const std::scoped_lock lock(mutex_);
  heldBytes(block->place) -= block->capacity;
}

void MemoryPool::freeIdleBlocks() noexcept {
  decltype(idle_) idle;
  {
    const std::scoped_lock lock(mutex_);
    idle.swap(idle_);
    idleBytes_ = 0;
  }
  for (auto& [sizeClass, blocks] : idle) {
    for (auto& block : blocks) free(std::move(block));
  }
}

PoolUsage MemoryPool::usage() const {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

void MemoryPool::queueOpened() {
  const std::scoped_lock lock(mutex_);
  ++openQueues_;
}

void MemoryPool::queueClosed() noexcept {
  std::unique_lock lock(mutex_);
  if (--openQueues_ > 0) return;
  lock.unlock();
  freeIdleBlocks();
}

std::size_t& MemoryPool::heldBytes(Place place) {
  return place == Place::Pinned ? usage_.pinnedBytes : usage_.deviceBytes;
}

}  // namespace cudadsp
