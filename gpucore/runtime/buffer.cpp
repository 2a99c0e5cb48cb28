#include "gpucore/runtime/buffer.h"

#include <algorithm>

namespace cudadsp {
namespace {

void deleteWhenIdle(Block* block) {
  block->users.waitQuietly();
  delete block;
}

}  // namespace

Buffer::Buffer(std::shared_ptr<Link> link, std::size_t bytes)
    : link_(std::move(link)), size_(bytes) {}

BufferPtr Buffer::make(std::shared_ptr<Link> link, std::size_t bytes) {
  return BufferPtr(new Buffer(std::move(link), bytes));
}

Buffer::~Buffer() {
  if (incomplete_) link_->work().finishQuietly();
  if (isResult_) link_->lastReaders_ = readers_;
}

void Buffer::Copy::setWritten(const EventPtr& event) {
  written = event;
  block->users.add(event);
}

Buffer::Copy Buffer::takeCopy(Place place, Queue& queue) const {
  Copy copy{link_->blocks_.take(device().pool(), place, size_)};
  copy.block->users.handOverTo(queue);
  return copy;
}

Buffer::Copy Buffer::transfer(Copy& source, Place place, Queue& queue) const {
  Copy target = takeCopy(place, queue);
  const FinishIfThrown guard(queue);
  queue.waitFor(source.written);
  queue.copy(target.block->data, source.block->data, size_);
  target.setWritten(queue.record());
  source.block->users.add(target.written);
  return target;
}

void Buffer::download() {
  onHost_ = transfer(onDevice_, Place::Pinned, link_->downloads());
  link_->bytesDownloaded_ += size_;
}

BufferPtr Buffer::forHost(std::shared_ptr<Link> link, std::size_t bytes) {
  BufferPtr buffer = make(std::move(link), bytes);
  buffer->onHost_.block =
      buffer->link_->blocks_.take(buffer->device().pool(), Place::Pinned, bytes);
  buffer->onHost_.block->users.wait();
  return buffer;
}

BufferPtr Buffer::upload(std::shared_ptr<Link> link, std::span<const std::byte> head,
                         std::span<const std::byte> body) {
  const std::size_t bytes = head.size() + body.size();
  if (isDirect(link->device(), bytes)) {
    BufferPtr buffer = forHost(std::move(link), bytes);
    std::byte* rest = std::copy_n(head.data(), head.size(), buffer->onHost_.block->data);
    std::copy_n(body.data(), body.size(), rest);
    return buffer;
  }
  BufferPtr buffer = make(std::move(link), bytes);
  Queue& queue = buffer->link_->uploads();
  Copy& copy = buffer->onDevice_ = buffer->takeCopy(Place::Device, queue);
  const FinishIfThrown guard(queue);
  queue.upload(copy.block->data, head.data(), head.size());
  queue.upload(copy.block->data + head.size(), body.data(), body.size());
  copy.setWritten(queue.record());
  buffer->link_->bytesUploaded_ += buffer->size_;
  return buffer;
}

BufferPtr Buffer::forResult(std::shared_ptr<Link> link, std::size_t bytes) {
  BufferPtr buffer = make(std::move(link), bytes);
  Queue& queue = buffer->link_->work();
  const Link::Readers expected = buffer->link_->lastReaders_;
  if (buffer->onCpu() || (buffer->direct() && expected.host && !expected.device)) {
    buffer->onHost_ = buffer->takeCopy(Place::Pinned, queue);
  } else {
    buffer->onDevice_ = buffer->takeCopy(Place::Device, queue);
  }
  buffer->incomplete_ = true;
  return buffer;
}

BufferPtr Buffer::copyOf(std::shared_ptr<Link> link, const void* data, std::size_t bytes) {
  BufferPtr buffer = make(std::move(link), bytes);
  Queue& queue = buffer->link_->work();
  Copy& copy = buffer->onCpu() ? buffer->onHost_ : buffer->onDevice_;
  copy = buffer->takeCopy(buffer->onCpu() ? Place::Pinned : Place::Device, queue);
  const FinishIfThrown guard(queue);
  queue.copy(copy.block->data, data, bytes);
  copy.setWritten(queue.record());
  return buffer;
}

BufferPtr Buffer::borrow(std::shared_ptr<Link> link, std::shared_ptr<const void> data,
                         std::size_t bytes) {
  BufferPtr buffer = make(std::move(link), bytes);
  buffer->borrowed_ = std::move(data);
  auto* first = static_cast<std::byte*>(const_cast<void*>(buffer->borrowed_.get()));
  buffer->onDevice_.block = {new Block{.data = first, .capacity = bytes}, deleteWhenIdle};
  buffer->onDevice_.setWritten(buffer->link_->work().record());
  return buffer;
}

// The pool's blocks are aligned for anything.
bool Buffer::isAligned(std::size_t offset, std::size_t alignment) const {
  return (reinterpret_cast<std::uintptr_t>(borrowed_.get()) + offset) % alignment == 0;
}

std::byte* Buffer::resultTarget() const {
  return (onDevice_.block ? onDevice_ : onHost_).block->data;
}

void Buffer::completeResult(const EventPtr& written) {
  (onDevice_.block ? onDevice_ : onHost_).setWritten(written);
  incomplete_ = false;
  isResult_ = true;
  if (onCpu()) return;
  if (onHost_.block) {
    link_->bytesDownloaded_ += size_;
  } else if (link_->lastReaders_.load().host) {
    download();
  }
}

const std::byte* Buffer::readOnDevice(Link& reader, Reach reach) {
  const std::scoped_lock lock(mutex_);
  readers_.device = true;
  if (!onDevice_.block && !onCpu()) {
    if (!direct() || reach == Reach::DeviceOnly) {
      onDevice_ = transfer(onHost_, Place::Device, reader.uploads());
    }
    reader.bytesUploaded_ += size_;
  }
  const Copy& copy = onDevice_.block ? onDevice_ : onHost_;
  reader.work().waitFor(copy.written);
  return copy.block->data;
}

void Buffer::addReader(const EventPtr& done) {
  const std::scoped_lock lock(mutex_);
  if (onDevice_.block) onDevice_.block->users.add(done);
  // The reader may have begun on the pinned copy, before another asked for one on the device.
  if (onHost_.block && direct()) onHost_.block->users.add(done);
}

std::byte* Buffer::map(Access access) {
  std::unique_lock lock(mutex_);
  readers_.host = true;
  if (!onHost_.block) download();
  std::byte* data = onHost_.block->data;
  if (access == Access::Write) {
    onHost_.block->users.wait();
    onDevice_ = {};
  } else if (const EventPtr written = onHost_.written) {
    lock.unlock();  // a reader on the device need not wait with us
    written->wait();
  }
  return data;
}

}  // namespace cudadsp
