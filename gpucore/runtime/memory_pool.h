#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "gpucore/runtime/device.h"
#include "gpucore/runtime/pending_work.h"

namespace cudadsp {

struct Block {
  std::byte* data = nullptr;  // aligned to 256 bytes
  std::size_t capacity = 0;
  Place place = Place::Device;
  std::shared_ptr<std::byte> allocation;  // that holds it, perhaps with other blocks
  PendingWork users;
  const void* taker = nullptr;  // the last, whose work `users` is
};

struct PoolUsage {
  std::uint64_t allocations = 0;  // new blocks, ever
  std::size_t deviceBytes = 0;    // held now, in use or idle
  std::size_t pinnedBytes = 0;
};

// Recycles a device's memory by size class, so that a running stream allocates nothing. Idle
// blocks are freed when memory runs out, when they pass a limit, and when the last queue closes.
class MemoryPool {
 public:
  struct GiveBack {
    MemoryPool* pool;
    void operator()(Block* block) const noexcept { pool->giveBack(block); }
  };
  // Whoever holds a lease adds its unfinished work to `users` before letting go.
  using Lease = std::unique_ptr<Block, GiveBack>;

  enum class Reuse : std::uint8_t {
    AtOnce,
    // Cycles through a few blocks, so that filling one overlaps with the work on the last.
    InRotation,
  };

  using SizeClass = std::pair<Place, std::size_t>;

  explicit MemoryPool(Device& device) : device_(device) {}

  // How many idle blocks a rotation leaves alone. It counts them and does not ask whether their
  // work is done, so that what a stream allocates does not depend on timing.
  [[nodiscard]] std::size_t spareBlocks() const;
  static SizeClass sizeClassOf(Place place, std::size_t bytes);
  // The block's `users` may still be at work, but only for the same `taker`: nobody waits for
  // another's work.
  Lease take(Place place, std::size_t bytes, const void* taker, Reuse reuse);

  void freeIdleBlocks() noexcept;
  [[nodiscard]] PoolUsage usage() const;

 private:
  friend class Queue;

  struct Slab {
    std::weak_ptr<std::byte> allocation;
    std::size_t used = 0;
  };

  void queueOpened();
  void queueClosed() noexcept;
  std::unique_ptr<Block> takeIdle(const SizeClass& sizeClass, const void* taker, Reuse reuse);
  std::unique_ptr<Block> allocate(Place place, std::size_t capacity);
  std::shared_ptr<std::byte> allocateAlone(Place place, std::size_t bytes);
  std::shared_ptr<std::byte> allocateInSlab(Place place, std::size_t bytes);
  void giveBack(Block* block) noexcept;
  void free(std::unique_ptr<Block> block) noexcept;
  std::size_t& heldBytes(Place place);

  Device& device_;
  mutable std::mutex mutex_;
  std::map<SizeClass, std::deque<std::unique_ptr<Block>>> idle_;  // oldest first
  std::size_t idleBytes_ = 0;
  int openQueues_ = 0;
  std::atomic<std::size_t> blocks_ = 0;
  std::mutex slabMutex_;
  std::map<Place, Slab> slabs_;  // that new blocks are cut from
  PoolUsage usage_;
};

}  // namespace cudadsp
