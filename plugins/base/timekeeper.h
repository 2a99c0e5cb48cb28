// The rules for time: where a stream goes on, where it has a hole, and where a run ends. They see
// only numbers, so they can be tested without a pipeline.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "plugins/base/timeline.h"

namespace cudadsp::gst {

// Matroska and others round timestamps to the millisecond.
inline constexpr GstClockTimeDiff kRounding = 2 * GST_MSECOND;

// What upstream says about a buffer.
struct Arrival {
  GstClockTime time = GST_CLOCK_TIME_NONE;
  bool discont = false;
  bool resync = false;
  // How long the frames last that the buffer's offset shows to be missing before it.
  GstClockTime skipped = 0;
};

// The run that a buffer arrives in.
struct Progress {
  GstClockTime taken = 0;  // how long its input has lasted
  GstClockTime frame = 0;  // how long one input frame lasts
  // How long a filter remembers. A transform has none, and ends its run at every break.
  std::optional<GstClockTime> memory;
};

struct Placement {
  // Of the buffer, in the latest segment. None puts it after the last run's output.
  std::optional<GstClockTime> time;
  // The free time between the input so far and the buffer. None if nothing limits a tail.
  std::optional<GstClockTime> room;
  bool endsRun = false;
  bool moves = false;       // timestamps are counted from `time` anew
  bool startsOver = false;  // upstream went back in time, and the output has to go with it
  bool discont = false;
  bool resync = false;
};

// Timestamps come from a count of samples, so that jitter does not reach them. This decides when
// the count gives way to upstream's timestamps.
class Timekeeper {
 public:
  Timekeeper() { gst_segment_init(&timeline_.segment, GST_FORMAT_TIME); }

  // Of the latest input. Between runs, its anchor is where the last one's input ended.
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] const GstSegment& segment() const {
    return nextSegment_ ? *nextSegment_ : timeline_.segment;
  }
  [[nodiscard]] bool awaitsDataInNewSegment() const { return nextSegment_.has_value(); }
  [[nodiscard]] bool isRunning() const { return running_; }
  // Where that much input ends, in the latest segment.
  [[nodiscard]] GstClockTime reached(GstClockTime taken) const;
  // The running time at which the last run's output ended.
  [[nodiscard]] GstClockTime runningTimeReached() const;

  // `converted` is for one that came in bytes, whose source stamps its first buffer 0.
  void startSegment(const GstSegment& segment, bool converted = false);
  // Whether `segment` only moves the stop of the present one, which breaks nothing.
  [[nodiscard]] bool onlyMovesStop(const GstSegment& segment) const;
  void moveStop(GstClockTime stop) { timeline_.segment.stop = stop; }
  // A GAP event proves nothing yet, since data may still overlap it.
  void announceHole(GstClockTime start, GstClockTime duration);
  // From the end of the input so far to `time`, or to the end of what GAP events have announced.
  [[nodiscard]] GstClockTime holeBefore(GstClockTime time, GstClockTime taken) const;
  [[nodiscard]] GstClockTime announcedHole(GstClockTime taken) const;

  // Each buffer is judged once, and then followed. A run that it ends is ended in between.
  Placement judge(const Arrival& arrival, const Progress& run);
  void follow(const Placement& placement, GstClockTime taken);
  void endRun(GstClockTime taken, GstClockTime tail = 0);

 private:
  // A decoder's first timestamps may be off, so a few exceptions count for nothing.
  [[nodiscard]] bool stampsAreExact() const { return exact_ > 16 * inexact_; }
  [[nodiscard]] GstClockTimeDiff counted(GstClockTime taken) const;
  [[nodiscard]] std::optional<GstClockTime> timeOf(const Arrival& arrival) const;
  Placement judgeStamped(const Arrival& arrival, GstClockTime time, const Progress& run);
  GstClockTimeDiff driftAt(GstClockTime taken, GstClockTimeDiff deviation);

  Timeline timeline_;
  std::optional<GstSegment> nextSegment_;  // in which no data has come yet
  bool converted_ = false;
  bool running_ = false;
  GstClockTime lastTaken_ = 0;  // before the last buffer
  GstClockTime tail_ = 0;       // of the last run
  std::optional<GstClockTime> holeEnd_;
  std::int64_t exact_ = 0;  // buffers that began where the last one ended
  std::int64_t inexact_ = 0;
  GstClockTimeDiff deviation_ = 0;  // of the last timestamp from the count
  std::optional<GstClockTime> driftingSince_;
  GstClockTimeDiff leastDrift_ = 0;  // since then, which leaves jitter out
};

// Stamps output so that it never steps back. Where the timeline has moved back, as it does for a
// source whose clock runs fast, buffers are stamped a little short until they have caught up.
class Stamper {
 public:
  struct Span {
    GstClockTime start;
    GstClockTime end;
  };

  Stamper() { gst_segment_init(&timeline_.segment, GST_FORMAT_TIME); }

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  // The earliest time for further output.
  [[nodiscard]] GstClockTime reached() const { return reached_; }

  void moveTo(const Timeline& timeline, bool startsOver);
  Span stamp(std::int64_t firstFrame, std::int64_t frames, const StreamFormat& format);
  // Output that pads the signal does not hold back what follows `time`.
  void yieldFrom(GstClockTime time) { reached_ = std::min(reached_, time); }

 private:
  Timeline timeline_;
  GstClockTime reached_ = 0;
};

void stampBuffer(GstBuffer* buffer, Stamper::Span span, std::int64_t firstFrame,
                 std::int64_t frames);

}  // namespace cudadsp::gst
