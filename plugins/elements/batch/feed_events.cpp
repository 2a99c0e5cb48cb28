// The part of Feed that takes events, and keeps each in its place among the frames.
#include <utility>

#include "plugins/base/pads.h"
#include "plugins/base/segments.h"
#include "plugins/common/caps_fields.h"
#include "plugins/common/reset_channel_event.h"
#include "plugins/elements/batch/feed.h"

namespace cudadsp::gst::batch {

void Feed::handle(Parcel& parcel) {
  switch (parcel.kind) {
    case Parcel::Kind::Join:
      ticket_ = parcel.ticket;
      flushes_ = 0;
      waiting_.clear();
      forgetTimes();
      break;
    case Parcel::Kind::Flush:
      takeFlush();
      break;
    case Parcel::Kind::Stop:
    case Parcel::Kind::Leave:
      endRunForGood(false);
      passWaitingEvents();
      if (!std::exchange(hasEnded_, true) && hasSent_) pass(Owned<GstEvent>(gst_event_new_eos()));
      if (parcel.kind == Parcel::Kind::Leave) ticket_.reset();
      break;
    default:
      takeEvent(parcel);
  }
}

void Feed::forgetTimes() {
  time_ = {};
  shift_ = 0;
  leadIn_ = 0;
  hasEnded_ = hasSent_ = wasMissed_ = stopsOnRequest_ = false;
  segmentIsInTime_ = true;
}

void Feed::takeFlush() {
  if (isPlaced_) cut();
  if (time_.isRunning()) addChange(SlotChange::Kind::Abandon);
  forgetRun();
  const bool hadSent = hasSent_;
  forgetTimes();
  hasSent_ = hadSent;
  ++flushes_;
  std::erase_if(waiting_, [](const Owned<GstEvent>& held) { return !outlastsFlush(held.get()); });
  passWaitingEvents();
}

void Feed::takeEvent(Parcel& parcel) {
  GstEvent* event = parcel.event.get();
  const GstEventType type = GST_EVENT_TYPE(event);
  const bool isFilter = plan_->chain.most.isFilter;
  const bool ends = parcel.ends == Parcel::Ends::AnyRun ||
                    (parcel.ends == Parcel::Ends::ATransformsRun && !isFilter);
  if (ends || (type == GST_EVENT_STREAM_START && !isFilter)) {
    endRun(type != GST_EVENT_EOS && type != GST_EVENT_STREAM_GROUP_DONE);
    if (parcel.ends == Parcel::Ends::AnyRun && type != GST_EVENT_GAP) leadIn_ = 0;
    passWaitingEvents();
  }
  if (type == GST_EVENT_EOS && std::exchange(hasEnded_, true)) return;
  if (type == GST_EVENT_STREAM_START) hasEnded_ = false;
  // No data follows it, and a pad must not get a segment before its caps.
  if (type == GST_EVENT_SEGMENT && !plan_->hasFormat()) return;
  if (type == GST_EVENT_SEGMENT) takeSegment(parcel);
  if (type == GST_EVENT_SEGMENT_DONE && !segmentIsInTime_) {
    const auto end = static_cast<gint64>(time_.reached(progress().taken));
    parcel.event = withSeqnumOf(event, gst_event_new_segment_done(GST_FORMAT_TIME, end));
  } else if (type == GST_EVENT_GAP) {
    GstClockTime start = 0;
    GstClockTime duration = 0;
    gst_event_parse_gap(event, &start, &duration);
    time_.announceHole(after(start, shift_), duration);
  } else if (type == GST_EVENT_CUSTOM_DOWNSTREAM) {
    if (const auto length = SignalLength::fromEvent(event)) return takeLength(*length);
    if (gst_event_has_name(event, kResetChannelEvent) != FALSE) {
      lastReset_ = taken_;
      if (!isPlaced_) return;
      addChange(SlotChange::Kind::ResetChannel).count =
          CapsFields(gst_event_get_structure(event)).integer(kResetChannelField);
      return;
    }
  }
  if (waiting_.empty() && !(time_.isRunning() && beginsSomething(parcel.event.get()))) {
    return pass(std::move(parcel.event));
  }
  waiting_.push_back(std::move(parcel.event));
}

// Leaves in the parcel the segment that is to go on.
void Feed::takeSegment(Parcel& parcel) {
  GstSegment segment;
  gst_event_copy_segment(parcel.event.get(), &segment);
  const bool isInTime = segment.format == GST_FORMAT_TIME;
  const bool isUpdate = isInTime && time_.isRunning() && time_.onlyMovesStop(segment);
  if (!isUpdate && (!plan_->chain.most.isFilter || !isInTime || !segmentIsInTime_)) {
    endRun(true);
    passWaitingEvents();
  }
  if (!isInTime || !segmentIsInTime_) leadIn_ = 0;
  segmentIsInTime_ = isInTime;
  stopsOnRequest_ = parcel.stopsOnRequest;
  if (!isInTime) {
    segment =
        inTime(segment, format(), plan_->format.frameBytes(), time_.runningTimeReached()).segment;
    segment.stop = GST_CLOCK_TIME_NONE;
  }
  isUpdate ? time_.moveStop(segment.stop) : time_.startSegment(segment, !isInTime);
  if (!stopsOnRequest_ && GST_CLOCK_TIME_IS_VALID(segment.stop)) {
    segment.stop = after(segment.stop, plan_->chain.most.overhang);
  }
  parcel.event = withSeqnumOf(parcel.event.get(), gst_event_new_segment(&segment));
}

void Feed::takeLength(const SignalLength& length) {
  if (!isPlaced_ || format().isSignal()) return;
  // Frames that were lost on the way take their share of the signal with them.
  const std::int64_t frames = taken_ + length.framesLeft;
  lastFrames_ = frames;
  const std::int64_t lost = (length.frames - frames) * format().samplesPerFrame();
  SlotChange& change = addChange(SlotChange::Kind::Drain);
  change.count = frames;
  change.samples = std::max<std::int64_t>(length.samples - lost, 0);
}

void Feed::pass(Owned<GstEvent> event) {
  hasSent_ = true;
  addNotice(addChange(SlotChange::Kind::Note), Notice::Kind::Event).event = std::move(event);
}

void Feed::passWaitingEvents() {
  for (Owned<GstEvent>& event : waiting_) pass(std::move(event));
  waiting_.clear();
}

}  // namespace cudadsp::gst::batch
