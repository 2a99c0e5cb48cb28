#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "gpucore/runtime/buffer.h"
#include "gpucore/runtime/host_copy.h"

namespace cudadsp {

// Joins small pieces of host memory into blocks of one size. The blocks are pinned, so that each
// byte is copied once on its way to a card.
class Gatherer {
 public:
  explicit Gatherer(std::shared_ptr<Link> link) : link_(std::move(link)) {}

  [[nodiscard]] std::size_t heldBytes() const { return held_; }

  // Takes from the front of `bytes` what fits, and returns the block if that fills it.
  BufferPtr add(std::span<const std::byte>& bytes, std::size_t blockBytes) {
    if (!block_) {
      block_ = Buffer::forHost(link_, blockBytes);
      data_ = block_->map(Buffer::Access::Write);
    }
    const std::size_t taken = std::min(bytes.size(), block_->size() - held_);
    if (link_->device().backend() == Backend::Cpu) {
      std::memcpy(data_ + held_, bytes.data(), taken);
    } else {
      copyPastCaches(data_ + held_, bytes.data(), taken);
    }
    bytes = bytes.subspan(taken);
    held_ += taken;
    if (held_ < block_->size()) return nullptr;
    held_ = 0;
    return std::exchange(block_, nullptr);
  }

  // Empties it. The bytes stay valid until more are added.
  std::span<const std::byte> takeHeld() { return {data_, std::exchange(held_, 0)}; }

 private:
  std::shared_ptr<Link> link_;
  BufferPtr block_;
  std::byte* data_ = nullptr;
  std::size_t held_ = 0;
};

}  // namespace cudadsp
