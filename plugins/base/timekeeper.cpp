#include "plugins/base/timekeeper.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace cudadsp::gst {
namespace {

// What GStreamer's audio sinks take for jitter, and for how long they put up with more.
constexpr GstClockTimeDiff kJitter = 40 * GST_MSECOND;
constexpr GstClockTime kPatience = GST_SECOND;
// Half of it, so that the output stays within the jitter while patience lasts.
constexpr GstClockTimeDiff kDrift = kJitter / 2;
// A filter rides out a step back of up to this much within a segment.
constexpr GstClockTimeDiff kLongestOverlap = GST_SECOND;
// The share of its duration that a buffer may give up.
constexpr GstClockTime kCatchUp = 32;

// Small enough that differences of differences fit.
GstClockTimeDiff toSigned(GstClockTime time) {
  return static_cast<GstClockTimeDiff>(std::min<GstClockTime>(time, G_MAXINT64 / 4));
}

GstClockTime notNegative(GstClockTimeDiff time) {
  return static_cast<GstClockTime>(std::max<GstClockTimeDiff>(time, 0));
}

// The position in `to` that has the running time of `position` in `from`.
GstClockTimeDiff translate(GstClockTime position, const GstSegment& from, const GstSegment& to) {
  const auto startOf = [](const GstSegment& segment) {
    return static_cast<long double>(segment.start) + segment.offset;
  };
  const long double runningTime = (position - startOf(from)) / from.rate + from.base;
  const long double translated = (runningTime - to.base) * to.rate + startOf(to);
  const auto most = static_cast<long double>(toSigned(GST_CLOCK_TIME_NONE));
  return static_cast<GstClockTimeDiff>(std::clamp(translated, -most, most));
}

}  // namespace

GstClockTime Timekeeper::reached(GstClockTime taken) const { return notNegative(counted(taken)); }

GstClockTime Timekeeper::runningTimeReached() const {
  const GstSegment& segment = timeline_.segment;
  const GstClockTime position = std::min(after(timeline_.anchor, tail_), segment.stop);
  const GstClockTime time = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, position);
  return GST_CLOCK_TIME_IS_VALID(time) ? time : segment.base;
}

void Timekeeper::startSegment(const GstSegment& segment, bool converted) {
  nextSegment_ = segment;
  converted_ = converted;
  holeEnd_.reset();
}

bool Timekeeper::onlyMovesStop(const GstSegment& segment) const {
  GstSegment moved = timeline_.segment;
  if (nextSegment_ || moved.stop == segment.stop) return false;
  moved.stop = segment.stop;
  return gst_segment_is_equal(&moved, &segment) != FALSE;
}

void Timekeeper::announceHole(GstClockTime start, GstClockTime duration) {
  if (!GST_CLOCK_TIME_IS_VALID(duration) || duration == 0) return;
  holeEnd_ = std::max(holeEnd_.value_or(0), after(start, duration));
}

GstClockTime Timekeeper::holeBefore(GstClockTime time, GstClockTime taken) const {
  return GST_CLOCK_TIME_IS_VALID(time) ? notNegative(toSigned(time) - counted(taken)) : 0;
}

GstClockTime Timekeeper::announcedHole(GstClockTime taken) const {
  return holeBefore(holeEnd_.value_or(GST_CLOCK_TIME_NONE), taken);
}

GstClockTimeDiff Timekeeper::counted(GstClockTime taken) const {
  const GstClockTime end = timeline_.timeAfter(taken);
  return nextSegment_ ? translate(end, timeline_.segment, *nextSegment_) : toSigned(end);
}

std::optional<GstClockTime> Timekeeper::timeOf(const Arrival& arrival) const {
  const bool misplaced = converted_ && arrival.time < segment().start;
  if (GST_CLOCK_TIME_IS_VALID(arrival.time) && !misplaced) return arrival.time;
  if (holeEnd_) return holeEnd_;
  return nextSegment_ ? std::optional(segment().start + segment().offset) : std::nullopt;
}

Placement Timekeeper::judge(const Arrival& arrival, const Progress& run) {
  const std::optional<GstClockTime> time = timeOf(arrival);
  if (!running_) {
    const GstClockTimeDiff ahead = time ? toSigned(*time) - counted(0) : 0;
    return {.time = time, .room = notNegative(ahead), .startsOver = ahead < -kJitter};
  }
  if (arrival.discont && !GST_CLOCK_TIME_IS_VALID(arrival.time)) {
    const GstClockTimeDiff ahead = time ? toSigned(*time) - counted(run.taken) : 0;
    return {.time = time,
            .room = time ? std::optional(notNegative(ahead)) : std::nullopt,
            .endsRun = true,
            .startsOver = ahead < -kJitter};
  }
  if (!time) return {.time = timeline_.timeAfter(run.taken), .room = 0};
  return judgeStamped(arrival, *time, run);
}

Placement Timekeeper::judgeStamped(const Arrival& arrival, GstClockTime time, const Progress& run) {
  const GstClockTimeDiff deviation = toSigned(time) - counted(run.taken);
  const GstClockTimeDiff step = deviation - std::exchange(deviation_, deviation);
  // Neither drift so far, nor a late buffer after early ones, is part of a hole.
  const GstClockTimeDiff hole = std::min(step, deviation);
  const GstClockTimeDiff halfFrame = toSigned(run.frame) / 2;
  const bool flagged = arrival.discont || nextSegment_;
  const bool followsGap = holeEnd_ && toSigned(time) + kRounding >= toSigned(*holeEnd_);
  // Offsets alone prove nothing, since each element counts them in its own way.
  const bool lost = arrival.skipped > 0 && std::abs(step - toSigned(arrival.skipped)) <= halfFrame;
  // Opus leaves out single packets without a flag, but its timestamps are otherwise exact.
  const GstClockTimeDiff lastBuffer = toSigned(run.taken - std::min(run.taken, lastTaken_));
  // RESYNC also marks where one of ours has caught up with a clock, which is by less than the
  // jitter.
  const GstClockTimeDiff shortest = std::max(lastBuffer, arrival.resync ? kJitter : 2 * kRounding);
  const bool skipsABuffer = stampsAreExact() && hole > shortest - kRounding;
  // Buffers that are stamped as they arrive can be far later than any sample is missing.
  const GstClockTimeDiff jitter = inexact_ > 1 && !stampsAreExact() ? toSigned(kPatience) : kJitter;
  const bool isHole = hole > (flagged || followsGap || lost || skipsABuffer ? halfFrame : jitter);
  if (!flagged && !isHole && !arrival.resync) ++(std::abs(step) <= kRounding ? exact_ : inexact_);

  Placement placement{.time = time, .room = notNegative(deviation), .moves = true};
  const bool ridesOut = run.memory && !nextSegment_;
  if (flagged && std::max(step, deviation) < -(ridesOut ? kLongestOverlap : kJitter)) {
    placement.endsRun = placement.startsOver = true;
    placement.room.reset();
  } else if (!run.memory) {
    placement.endsRun = flagged || isHole;
  } else {
    placement.endsRun = isHole && hole >= std::max(toSigned(*run.memory), kRounding);
  }
  placement.discont = arrival.discont || isHole;
  placement.resync = !placement.discont && (arrival.resync || deviation > kJitter);
  if (placement.endsRun || nextSegment_) return placement;

  if (placement.discont || placement.resync) {
    if (std::abs(deviation) <= halfFrame) placement.time = timeline_.timeAfter(run.taken);
    return placement;
  }
  // Timestamps that stand still tell nothing of a clock.
  const GstClockTimeDiff drift = driftAt(run.taken, step > -lastBuffer ? deviation : 0);
  if (drift == 0) {
    placement.moves = false;
    return placement;
  }
  placement.time = notNegative(counted(run.taken) + drift);
  placement.resync = drift > 0;
  placement.startsOver = drift < -kLongestOverlap;
  return placement;
}

// By how much to move the count, once it has stayed off to one side for long. Mostly 0.
GstClockTimeDiff Timekeeper::driftAt(GstClockTime taken, GstClockTimeDiff deviation) {
  // Catching up breaks nothing, and elements in a row would otherwise add up their patience.
  if (stampsAreExact() && deviation < -kDrift / 4) return deviation;
  if (std::abs(deviation) <= kDrift || (deviation < 0) != (leastDrift_ < 0)) driftingSince_.reset();
  if (std::abs(deviation) <= kDrift) return 0;
  if (!driftingSince_ || std::abs(deviation) < std::abs(leastDrift_)) leastDrift_ = deviation;
  driftingSince_ = driftingSince_.value_or(taken);
  return taken - *driftingSince_ < kPatience ? 0 : leastDrift_;
}

void Timekeeper::follow(const Placement& placement, GstClockTime taken) {
  if (!running_ || placement.moves) {
    timeline_.anchor = placement.time.value_or(after(timeline_.anchor, tail_));
    timeline_.elapsed = taken;
    deviation_ = 0;
    driftingSince_.reset();
  }
  if (nextSegment_) timeline_.segment = *nextSegment_;
  nextSegment_.reset();
  holeEnd_.reset();
  lastTaken_ = taken;
  running_ = true;
}

void Timekeeper::endRun(GstClockTime taken, GstClockTime tail) {
  timeline_.anchor = timeline_.timeAfter(taken);
  timeline_.elapsed = 0;
  tail_ = tail;
  running_ = false;
}

void Stamper::moveTo(const Timeline& timeline, bool startsOver) {
  // What lies before its segment is there to be clipped, not to be played later.
  const bool isFree = startsOver || timeline.anchor < timeline.segment.start;
  reached_ = isFree ? 0 : notNegative(translate(reached_, timeline_.segment, timeline.segment));
  timeline_ = timeline;
}

Stamper::Span Stamper::stamp(std::int64_t firstFrame, std::int64_t frames,
                             const StreamFormat& format) {
  const Span counted{timeline_.timeOf(firstFrame, format),
                     timeline_.timeOf(firstFrame + frames, format)};
  const GstClockTime duration = counted.end - counted.start;
  const GstClockTime start = std::max(counted.start, reached_);
  reached_ = std::max(counted.end, after(start, duration - duration / kCatchUp));
  return {start, reached_};
}

void stampBuffer(GstBuffer* buffer, Stamper::Span span, std::int64_t firstFrame,
                 std::int64_t frames) {
  buffer->pts = span.start;
  buffer->dts = GST_CLOCK_TIME_NONE;
  buffer->duration = span.end - span.start;
  buffer->offset = static_cast<guint64>(firstFrame);
  buffer->offset_end = static_cast<guint64>(firstFrame + frames);
}

}  // namespace cudadsp::gst
