#include "plugins/base/planes.h"

#include <gst/audio/audio.h>

#include <algorithm>

#include "plugins/common/memory.h"

namespace cudadsp::gst {

std::optional<std::vector<std::byte>> gatherPlanes(GstBuffer* buffer, const StoredFormat& format) {
  const int channels = format.stream.channels;
  const GstAudioMeta* meta = gst_buffer_get_audio_meta(buffer);
  if (meta == nullptr || meta->offsets == nullptr) return std::nullopt;
  if (meta->info.channels != channels) {
    throw FormatError("a buffer describes ", meta->info.channels, " planes, but the caps say ",
                      channels, " channels");
  }
  const std::span offsets(meta->offsets, static_cast<std::size_t>(channels));
  const std::size_t planeBytes = meta->samples * format.numberBytes();
  const std::size_t size = gst_buffer_get_size(buffer);
  bool dense = size == planeBytes * offsets.size();
  for (std::size_t plane = 0; plane < offsets.size(); ++plane) {
    if (offsets[plane] > size || planeBytes > size - offsets[plane]) {
      throw FormatError("plane ", plane, " reaches past the end of its buffer");
    }
    dense = dense && offsets[plane] == plane * planeBytes;
  }
  if (dense) return std::nullopt;

  const ReadMapping mapping(buffer);
  std::vector<std::byte> planes(planeBytes * offsets.size());
  auto next = planes.begin();
  for (const gsize offset : offsets) {
    next = std::copy_n(mapping.bytes().data() + offset, planeBytes, next);
  }
  return planes;
}

Owned<GstBuffer> framesOf(GstBuffer* buffer, const StoredFormat& format, std::int64_t first,
                          std::int64_t count) {
  const std::size_t frameBytes = format.frameBytes();
  if (!format.planar) {
    return Owned<GstBuffer>(gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY,
                                                   first * frameBytes, count * frameBytes));
  }
  const ReadMapping mapping(buffer);
  const std::size_t planeBytes = mapping.bytes().size() / format.stream.channels;
  const std::size_t partBytes = count * format.numberBytes();
  Owned<GstBuffer> part(gst_buffer_new_allocate(nullptr, count * frameBytes, nullptr));
  for (int plane = 0; plane < format.stream.channels; ++plane) {
    gst_buffer_fill(part.get(), plane * partBytes,
                    &mapping.bytes()[plane * planeBytes + first * format.numberBytes()], partBytes);
  }
  return part;
}

void describeDensePlanes(GstBuffer* buffer, const GstCaps* caps, std::int64_t frames) {
  GstAudioInfo info;
  if (gst_audio_info_from_caps(&info, caps) == FALSE) {
    throw FormatError("GStreamer cannot describe the planes of ", toString(caps));
  }
  gst_buffer_add_audio_meta(buffer, &info, static_cast<gsize>(frames), nullptr);
}

}  // namespace cudadsp::gst
