#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <cstdint>

#include "gpucore/format/stream_format.h"

namespace cudadsp::gst {

// The time that `frames` of `format` last, rounded down. Exact for whole rates, up to 292 years.
GstClockTime durationOf(std::int64_t frames, const StreamFormat& format);
// For a spectrum, these are samples of its signal.
GstClockTime durationOfSamples(std::int64_t samples, const StreamFormat& format);
// The whole number of frames nearest to `duration`.
std::int64_t framesIn(GstClockTime duration, const StreamFormat& format);

// A sum that stays a valid time.
GstClockTime after(GstClockTime time, GstClockTime duration);

// Where a run lies in time. Every time comes from a count and the one anchor, so none drifts.
struct Timeline {
  GstSegment segment;  // always in time
  GstClockTime anchor = 0;
  GstClockTime elapsed = 0;  // from the run's first frame, in and out, to the anchor

  [[nodiscard]] GstClockTime timeAfter(GstClockTime duration) const {
    if (duration >= elapsed) return after(anchor, duration - elapsed);
    return anchor - std::min(anchor, elapsed - duration);
  }
  [[nodiscard]] GstClockTime timeOf(std::int64_t frame, const StreamFormat& format) const {
    return timeAfter(durationOf(frame, format));
  }
};

}  // namespace cudadsp::gst
