// Seeking in time, over an upstream that knows only bytes.
#pragma once

#include <gst/gst.h>

#include "gpucore/files/raw_samples.h"

namespace cudadsp::gst {

bool canSeekInBytes(GstPad* sinkPad);
bool seekInBytes(GstPad* sinkPad, const RawLayout& layout, GstEvent* seek);

// For a duration, seeking or convert query.
bool answerFromBytes(GstPad* sinkPad, const RawLayout& layout, GstQuery* query);

}  // namespace cudadsp::gst
