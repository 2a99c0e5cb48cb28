#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "gpucore/runtime/memory_pool.h"

namespace cudadsp {

// One stream's way to the pool. It keeps its small blocks to itself, because a thousand live
// streams would spend their time queueing for the pool's lock. It must outlive its blocks.
class BlockCache {
 public:
  // The block's `users` may still be at work, but only for this stream.
  std::shared_ptr<Block> take(MemoryPool& pool, Place place, std::size_t bytes);

 private:
  void keep(MemoryPool::Lease block) noexcept;

  std::mutex mutex_;
  std::map<MemoryPool::SizeClass, std::deque<MemoryPool::Lease>> idle_;  // oldest first
};

}  // namespace cudadsp
