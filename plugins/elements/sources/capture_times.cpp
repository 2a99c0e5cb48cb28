#include "plugins/elements/sources/capture_times.h"

#include <algorithm>

#include "plugins/base/positions.h"
#include "plugins/base/timeline.h"

namespace cudadsp::gst {

CaptureTimes::CaptureTimes(const SigmfRecording& recording)
    : frameBytes_(recording.layout.rawFrameBytes()) {
  for (const SigmfRecording::Capture& capture : recording.captures) {
    if (!stretches_.empty() && stretches_.back().stream.rate == capture.rate) continue;
    const GstClockTime start = stretches_.empty() ? 0 : timeOf(capture.firstFrame);
    stretches_.push_back({capture.firstFrame, start, recording.streamOf(capture)});
  }
}

GstClockTime CaptureTimes::timeOf(std::int64_t frame) const {
  const Stretch& stretch = *std::prev(std::ranges::upper_bound(
      stretches_.begin() + 1, stretches_.end(), frame, {}, &Stretch::firstFrame));
  return after(stretch.start, durationOf(frame - stretch.firstFrame, stretch.stream));
}

std::int64_t CaptureTimes::frameAt(GstClockTime time) const {
  const Stretch& stretch =
      *std::prev(std::ranges::upper_bound(stretches_, time, {}, &Stretch::start));
  const std::int64_t frames = framesIn(time - stretch.start, stretch.stream);
  return stretch.firstFrame + std::min(frames, G_MAXINT64 - stretch.firstFrame);
}

bool CaptureTimes::answerConvertQuery(GstQuery* query) const {
  GstFormat from = GST_FORMAT_UNDEFINED;
  GstFormat to = GST_FORMAT_UNDEFINED;
  gint64 value = 0;
  gst_query_parse_convert(query, &from, &value, &to, nullptr);
  const Units units{stretches_.front().stream, frameBytes_};
  if (from == to || value < 0) return units.answerConvertQuery(query);
  const std::optional<gint64> frame = from == GST_FORMAT_TIME
                                          ? frameAt(static_cast<GstClockTime>(value))
                                          : units.convert(from, value, GST_FORMAT_DEFAULT);
  if (!frame) return false;
  const std::optional<gint64> result = to == GST_FORMAT_TIME
                                           ? static_cast<gint64>(timeOf(*frame))
                                           : units.convert(GST_FORMAT_DEFAULT, *frame, to);
  if (result) gst_query_set_convert(query, from, value, to, *result);
  return result.has_value();
}

}  // namespace cudadsp::gst
