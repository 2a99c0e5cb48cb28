// Positions in time, frames (GST_FORMAT_DEFAULT) and bytes.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <optional>

#include "gpucore/format/stream_format.h"

namespace cudadsp::gst {

struct Units {
  const StreamFormat& stream;
  std::size_t frameBytes;

  // By way of whole frames. -1 stays -1.
  [[nodiscard]] std::optional<gint64> convert(GstFormat from, gint64 value, GstFormat to) const;
  [[nodiscard]] bool answerConvertQuery(GstQuery* query) const;
};

// Upstream would count in the element's input frames, and downstream means those of its output.
// These two go by way of time, and leave what counts no frames to the pad's default.
bool answerInOutputFrames(GstPad* srcPad, GstObject* parent, GstQuery* query);
bool seekInOutputFrames(GstPad* srcPad, GstObject* parent, GstEvent* seek);

bool seeksBackwards(GstEvent* event);

}  // namespace cudadsp::gst
