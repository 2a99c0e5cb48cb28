#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "gpucore/runtime/link.h"
#include "gpucore/runtime/memory_pool.h"

namespace cudadsp {

class Buffer;
using BufferPtr = std::shared_ptr<Buffer>;

// Bytes on their way between streams and threads. They lie on the device, in pinned memory or in
// both, may still be being written, and move only when a reader needs them elsewhere.
class Buffer {
 public:
  // Up to this size kernels use pinned memory directly, which is quicker than a copy and a launch.
  static constexpr std::size_t kDirectBytes = std::size_t{32} << 10;

  // For the host to fill through `map`.
  static BufferPtr forHost(std::shared_ptr<Link> link, std::size_t bytes);
  // A copy of `head` followed by `body`, on its way to the device.
  static BufferPtr upload(std::shared_ptr<Link> link, std::span<const std::byte> head,
                          std::span<const std::byte> body);
  // For the link's work queue to fill at `resultTarget`, after which comes `completeResult`.
  static BufferPtr forResult(std::shared_ptr<Link> link, std::size_t bytes);
  // A copy of device memory as the link's work so far leaves it. It is no result, so who reads it
  // does not sway where results are put.
  static BufferPtr copyOf(std::shared_ptr<Link> link, const void* data, std::size_t bytes);
  // Someone else's device memory, as the link's work so far leaves it. It is never written. The
  // buffer lets go of it when it is destroyed, and first waits for all readers.
  static BufferPtr borrow(std::shared_ptr<Link> link, std::shared_ptr<const void> data,
                          std::size_t bytes);

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Device& device() const { return link_->device(); }
  [[nodiscard]] bool isAligned(std::size_t offset, std::size_t alignment) const;

  [[nodiscard]] std::byte* resultTarget() const;
  void completeResult(const EventPtr& written);

  // Kernels can read pinned memory too, but other libraries take only the card's own.
  enum class Reach : std::uint8_t { DeviceOrPinned, DeviceOnly };
  // For work given to the reader's work queue from now on, which must be on the same device. The
  // reader then reports that work with `addReader`.
  const std::byte* readOnDevice(Link& reader, Reach reach = Reach::DeviceOrPinned);
  void addReader(const EventPtr& done);

  enum class Access : std::uint8_t { Read, Write };
  // Waits, and downloads if it must. To write, it also waits for readers and drops the device copy.
  std::byte* map(Access access);

 private:
  struct Copy {
    std::shared_ptr<Block> block;
    EventPtr written;

    void setWritten(const EventPtr& event);
  };

  Buffer(std::shared_ptr<Link> link, std::size_t bytes);
  static BufferPtr make(std::shared_ptr<Link> link, std::size_t bytes);

  [[nodiscard]] bool onCpu() const { return device().backend() == Backend::Cpu; }
  static bool isDirect(const Device& device, std::size_t bytes) {
    return device.backend() == Backend::Cpu || bytes <= kDirectBytes;
  }
  [[nodiscard]] bool direct() const { return isDirect(device(), size_); }
  Copy takeCopy(Place place, Queue& queue) const;
  Copy transfer(Copy& source, Place place, Queue& queue) const;
  void download();

  std::shared_ptr<Link> link_;
  std::size_t size_;
  std::mutex mutex_;
  std::shared_ptr<const void> borrowed_;  // before the copies, to outlive them
  Copy onDevice_;
  Copy onHost_;
  bool isResult_ = false;
  bool incomplete_ = false;  // work may be writing it, and no event says until when
  Link::Readers readers_{};
};

}  // namespace cudadsp
