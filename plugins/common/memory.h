// GstMemory around the core's buffers. It travels under plain caps: an element of ours finds the
// buffer behind it, and any other maps it like system memory.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <span>

#include "gpucore/runtime/buffer.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// What it allocates itself is pinned memory, for upstream elements to fill. A map that fails is
// an error of `owner`, if there is one and it still exists.
Owned<GstAllocator> makeAllocator(std::shared_ptr<Link> link, GstElement* owner = nullptr);

Owned<GstBuffer> wrapBuffer(GstAllocator* allocator, BufferPtr buffer);

struct BufferSlice {
  Buffer* buffer = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
};

// Null unless all of `buffer` is one memory of ours.
BufferSlice sliceBehind(GstBuffer* buffer);

class ReadMapping {
 public:
  // Throws a DeviceError if the data cannot be had.
  explicit ReadMapping(GstBuffer* buffer);
  ReadMapping(const ReadMapping&) = delete;
  ReadMapping& operator=(const ReadMapping&) = delete;
  ~ReadMapping() { gst_buffer_unmap(buffer_, &info_); }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(info_.data, info_.size));
  }

 private:
  GstBuffer* buffer_;
  GstMapInfo info_{};
};

}  // namespace cudadsp::gst
