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
  // Each piece and each block holds that many dense planes, one after the other.
  Gatherer(std::shared_ptr<Link> link, std::size_t planes)
      : link_(std::move(link)), planes_(planes) {}

  [[nodiscard]] std::size_t heldBytes() const { return held_; }

  // Takes what fits of `bytes`, of which `done` have been taken. Returns the block if that fills
  // it.
  BufferPtr add(std::span<const std::byte> bytes, std::size_t& done, std::size_t blockBytes) {
    if (!block_) {
      block_ = Buffer::forHost(link_, blockBytes);
      data_ = block_->map(Buffer::Access::Write);
    }
    const std::size_t taken = std::min(bytes.size() - done, block_->size() - held_);
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      std::byte* target = data_ + (plane * block_->size() + held_) / planes_;
      const std::byte* source = &bytes[(plane * bytes.size() + done) / planes_];
      if (link_->device().backend() == Backend::Cpu) {
        std::memcpy(target, source, taken / planes_);
      } else {
        copyPastCaches(target, source, taken / planes_);
      }
    }
    done += taken;
    held_ += taken;
    if (held_ < block_->size()) return nullptr;
    held_ = 0;
    return std::exchange(block_, nullptr);
  }

  // Empties it. The bytes stay valid until more are added.
  std::span<const std::byte> takeHeld() {
    for (std::size_t plane = 1; plane < planes_ && held_ > 0; ++plane) {
      std::memmove(data_ + plane * held_ / planes_, data_ + plane * block_->size() / planes_,
                   held_ / planes_);
    }
    return {data_, std::exchange(held_, 0)};
  }

 private:
  std::shared_ptr<Link> link_;
  std::size_t planes_;
  BufferPtr block_;
  std::byte* data_ = nullptr;
  std::size_t held_ = 0;
};

}  // namespace cudadsp
