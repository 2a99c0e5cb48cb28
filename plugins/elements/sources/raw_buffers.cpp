#include "plugins/elements/sources/raw_buffers.h"

#include <memory>
#include "plugins/base/negotiation.h"

namespace cudadsp::gst {

Owned<GstBuffer> decodedBuffer(GstAllocator* allocator, const RawLayout& layout,
                               std::int64_t frames,
                               const std::function<void(std::span<std::byte> raw)>& fill) {
  const auto count = static_cast<std::size_t>(frames);
  const std::size_t bytes = count * layout.stream.frameBytes();
  Owned<GstBuffer> buffer(gst_buffer_new_allocate(allocator, bytes, nullptr));
  GstMapInfo info{};
  if (!buffer || gst_buffer_map(buffer.get(), &info, GST_MAP_WRITE) == FALSE) {
    throw DeviceError("there is no memory for a buffer of ", bytes, " bytes");
  }
  const auto unmap = [mapped = buffer.get()](GstMapInfo* map) { gst_buffer_unmap(mapped, map); };
  const std::unique_ptr<GstMapInfo, decltype(unmap)> mapping(&info, unmap);
  const std::span all = std::as_writable_bytes(std::span(info.data, bytes));
  fill(all.last(count * layout.rawFrameBytes()));
  layout.decode(all);
  return buffer;
}

void requireAccepted(GstPad* srcPad, const StreamFormat& format) {
  if (gst_pad_peer_query_accept_caps(srcPad, makeCaps({format}).get()) != FALSE) return;
  agreeOnOutput(format, format.type, {format}, downstreamCaps(srcPad).get());
}

}  // namespace cudadsp::gst
