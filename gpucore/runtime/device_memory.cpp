#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

DeviceMemory::DeviceMemory(Queue& queue, std::size_t bytes) : queue_(&queue) { reserve(bytes); }

DeviceMemory& DeviceMemory::operator=(DeviceMemory&& other) noexcept {
  if (this != &other) {
    release();
    queue_ = other.queue_;
    block_ = std::move(other.block_);
  }
  return *this;
}

DeviceMemory::~DeviceMemory() { release(); }

void DeviceMemory::reserve(std::size_t bytes) {
  if (bytes <= capacity()) return;
  release();
  block_ = queue_->device().pool().take(Place::Device, bytes, queue_, MemoryPool::Reuse::AtOnce);
  block_->users.handOverTo(*queue_);
}

void DeviceMemory::release() noexcept {
  if (!block_) return;
  block_->users.addAllOf(*queue_);
  block_.reset();
}

}  // namespace cudadsp
