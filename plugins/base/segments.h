// What becomes of upstream's segments on their way through an element.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <mutex>

#include "gpucore/format/stream_format.h"

namespace cudadsp::gst {

// Throws a FormatError for a segment that plays in reverse.
void requireForward(const GstSegment& segment);

// A segment in bytes or frames, as from a file, made into one in time from its first whole frame.
struct TimedSegment {
  GstSegment segment;
  std::int64_t firstFrame = 0;
  std::size_t bytesBefore = 0;  // the end of a frame that is cut
};
TimedSegment inTime(const GstSegment& given, const StreamFormat& format, std::size_t frameBytes,
                    GstClockTime runningTime);

// A segment's stop is either where a seek asked the output to end, or just where a container's
// track does. Sinks cut at both, but a filter's tail and a last frame belong behind the second.
class SeekWatch {
 public:
  // On any thread, before the seek goes upstream.
  void noteSeek(GstEvent* seek);
  void noteFlush() { flushed_ = true; }
  // For each segment in time, on the streaming thread.
  bool stopsOnRequest(GstEvent* segment, GstPad* sinkPad);

 private:
  std::mutex mutex_;
  guint32 seqnum_ = GST_SEQNUM_INVALID;  // of the latest seek
  bool seekStops_ = false;
  bool flushed_ = false;  // since the last segment
};

}  // namespace cudadsp::gst
