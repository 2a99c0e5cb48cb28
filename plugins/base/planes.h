// Non-interleaved audio, whose planes a GstAudioMeta may place anywhere in the buffer.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "plugins/common/caps.h"

namespace cudadsp::gst {

// A dense copy of the planes, or nothing if the buffer is just those already.
std::optional<std::vector<std::byte>> gatherPlanes(GstBuffer* buffer, const StoredFormat& format);

// A buffer of some of the frames of `buffer`, whose planes are dense.
Owned<GstBuffer> framesOf(GstBuffer* buffer, const StoredFormat& format, std::int64_t first,
                          std::int64_t count);

void describeDensePlanes(GstBuffer* buffer, const GstCaps* caps, std::int64_t frames);

}  // namespace cudadsp::gst
