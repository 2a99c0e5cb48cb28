#include "plugins/base/segments.h"

#include <algorithm>
#include <utility>

#include "plugins/base/timeline.h"

namespace cudadsp::gst {

void requireForward(const GstSegment& segment) {
  if (segment.rate > 0) return;
  throw FormatError("the segment has rate=", segment.rate, ": a stream cannot play in reverse");
}

TimedSegment inTime(const GstSegment& given, const StreamFormat& format, std::size_t frameBytes,
                    GstClockTime runningTime) {
  const guint64 unit = given.format == GST_FORMAT_BYTES ? frameBytes : 1;
  const auto timeOf = [&](guint64 offset) {
    if (offset > G_MAXINT64) return GST_CLOCK_TIME_NONE;
    return durationOf(static_cast<std::int64_t>(offset / unit), format);
  };
  const guint64 first = std::min<guint64>(given.start + given.offset, G_MAXINT64 - unit);
  const guint64 before = (unit - first % unit) % unit;
  GstSegment time;
  gst_segment_init(&time, GST_FORMAT_TIME);
  time.flags = given.flags;
  time.rate = given.rate;
  time.base = runningTime;
  time.start = time.time = time.position = timeOf(first + before);
  time.stop = std::max(time.start, timeOf(given.stop));
  time.duration = timeOf(given.duration);
  return {time, static_cast<std::int64_t>((first + before) / unit), before};
}

void SeekWatch::noteSeek(GstEvent* seek) {
  GstSeekType stopType = GST_SEEK_TYPE_NONE;
  gint64 stop = -1;
  gst_event_parse_seek(seek, nullptr, nullptr, nullptr, nullptr, nullptr, &stopType, &stop);
  const std::scoped_lock lock(mutex_);
  seqnum_ = gst_event_get_seqnum(seek);
  if (stopType != GST_SEEK_TYPE_NONE)
    seekStops_ = stopType == GST_SEEK_TYPE_SET ? stop >= 0 : stop < 0;
}

bool SeekWatch::stopsOnRequest(GstEvent* segment, GstPad* sinkPad) {
  const GstSegment* given = nullptr;
  gst_event_parse_segment(segment, &given);
  const bool followsSeek =
      std::exchange(flushed_, false) || (given->flags & GST_SEGMENT_FLAG_SEGMENT);
  if (!GST_CLOCK_TIME_IS_VALID(given->stop)) return false;
  if (const std::scoped_lock lock(mutex_); gst_event_get_seqnum(segment) == seqnum_) {
    return seekStops_;
  }
  if (!followsSeek) return false;
  // The seek did not pass this way, so all that tells is whether the media goes on.
  gint64 duration = -1;
  return gst_pad_peer_query_duration(sinkPad, GST_FORMAT_TIME, &duration) == FALSE ||
         gst_segment_to_stream_time(given, GST_FORMAT_TIME, given->stop) <
             static_cast<GstClockTime>(duration);
}

}  // namespace cudadsp::gst
