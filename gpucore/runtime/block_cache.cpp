#include "gpucore/runtime/block_cache.h"

namespace cudadsp {
namespace {

constexpr std::size_t kLargestCachedBytes = std::size_t{64} << 10;
constexpr std::size_t kMostOfOneSize = 8;

}  // namespace

std::shared_ptr<Block> BlockCache::take(MemoryPool& pool, Place place, std::size_t bytes) {
  if (bytes > kLargestCachedBytes)
    return pool.take(place, bytes, this, MemoryPool::Reuse::InRotation);
  MemoryPool::Lease block;
  {
    const std::scoped_lock lock(mutex_);
    auto& idle = idle_[MemoryPool::sizeClassOf(place, bytes)];
    if (idle.size() > pool.spareBlocks()) {
      block = std::move(idle.front());
      idle.pop_front();
    }
  }
  if (!block) block = pool.take(place, bytes, this, MemoryPool::Reuse::AtOnce);
  return {block.release(), [this, &pool](Block* used) { keep({used, {&pool}}); }};
}

void BlockCache::keep(MemoryPool::Lease block) noexcept {
  const std::scoped_lock lock(mutex_);
  auto& idle = idle_[{block->place, block->capacity}];
  if (idle.size() < kMostOfOneSize) idle.push_back(std::move(block));
}

}  // namespace cudadsp
