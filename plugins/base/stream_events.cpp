// The part of Stream that takes events, and keeps each in its place among the output.
#include <algorithm>
#include <utility>

#include "gpucore/operators/channel_routes.h"
#include "plugins/base/negotiation.h"
#include "plugins/base/neighbours.h"
#include "plugins/base/segments.h"
#include "plugins/base/stream.h"
#include "plugins/common/caps_fields.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/messages.h"
#include "plugins/common/reset_channel_event.h"

namespace cudadsp::gst {
namespace {

bool clockHasPassed(GstElement* element, const GstSegment& segment, GstClockTime position) {
  const GstClockTime now = gst_element_get_current_running_time(element);
  return GST_CLOCK_TIME_IS_VALID(now) &&
         now >= gst_segment_to_running_time(&segment, GST_FORMAT_TIME, position);
}

}  // namespace

bool Stream::handle(Owned<GstEvent> event) {
  flow_ = GST_FLOW_OK;
  // So that events keep their places, as they would among small buffers.
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_FLUSH_STOP) release();
  const bool accepted = take(std::move(event));
  reportIfFatal(flow_);
  return accepted;
}

void Stream::release() {
  flow_ = GST_FLOW_OK;
  if (isWorking() && processor_.gathers()) flushBlock();
}

void Stream::answer(Survey& survey) {
  if (failed_ || (!processor_.hasOperator() && !nextInput_)) return;
  try {
    if (nextInput_) install(processor_.prepareFor(*nextInput_));
    applyChanges();
    slots_.answer(survey, processor_.op(), shared_.latency, outlet_->pad());
  } catch (const std::exception&) {
    markFailed();
    throw;
  }
}

bool Stream::take(Owned<GstEvent> event) {
  if (time_.isRunning() && isRepeated(sinkPad_, event.get())) return true;
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_STOP:
      return flush(std::move(event));
    case GST_EVENT_STREAM_START:
      if (!isFilter()) endRun(Ending::Break);
      break;
    case GST_EVENT_CAPS:
      takeCaps(event.get());
      break;
    case GST_EVENT_SEGMENT:
      takeSegment(event.get());
      break;
    case GST_EVENT_GAP:
      return takeGap(std::move(event));
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_EOS:
      return takeEnd(std::move(event));
    default:
      if (gst_event_has_name(event.get(), kEndRunEvent) != FALSE) return takeEnd(std::move(event));
      if (!isWorking()) break;
      if (slots_.take(event.get(), processor_.link()->work(), processor_.op())) {
        slots_.sendChanges(*outlet_);
        return true;
      }
      if (gst_event_has_name(event.get(), kResetChannelEvent) != FALSE) {
        resetChannel(event.get());
        return true;
      }
      if (const auto length = SignalLength::fromEvent(event.get());
          length && !takeLength(*length)) {
        return true;
      }
  }
  return enqueue(std::move(event));
}

// An event that may begin something new waits while the run has output left that belongs before it.
bool Stream::enqueue(Owned<GstEvent> event) {
  const bool mayBreak = beginsSomething(event.get()) || nextInput_;
  const bool hasMore = holdsSamples() || (time_.isRunning() && processor_.op().tailFrames() > 0);
  if (!hasMore) passWaitingEvents();
  if (waiting_.empty() && !(mayBreak && hasMore)) return pass(std::move(event));
  waiting_.push_back(std::move(event));
  return true;
}

void Stream::passWaitingEvents() {
  while (!waiting_.empty()) {
    Owned<GstEvent> event = std::move(waiting_.front());
    waiting_.pop_front();
    if (holdsSamples()) outlet_->holdEventsUntil(outputFrameAt(progress().taken));
    pass(std::move(event));
  }
}

bool Stream::pass(Owned<GstEvent> event) {
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_CAPS:
      if (nextInput_) endRun(Ending::Break);
      try {
        if (nextInput_) install(processor_.prepareFor(*nextInput_));
      } catch (const DeviceError&) {
        throw;
      } catch (const Error& error) {
        // Demuxers send caps that are only a guess. If data follows these, it tries again.
        GST_INFO_OBJECT(owner_, "no operator for these caps: %s", error.what());
      }
      return true;
    case GST_EVENT_SEGMENT:
      segment_ = std::move(event);
      segmentIsSent_ = false;
      if (outlet_->hasCaps() && !nextInput_) pushSegment();
      return true;
    case GST_EVENT_GAP:
      return passGap(std::move(event));
    default:
      if (isWorking()) element_.observeSerialized(run(), event.get());
      return outlet_->pushEvent(std::move(event));
  }
}

void Stream::takeCaps(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  const StoredFormat format = parseCaps(caps);
  nextInput_.reset();
  if (isWorking() && format == processor_.runner().input()) return;
  if (!isFilter() || failed_) endRun(Ending::Break);
  nextInput_ = format;
  failed_ = outputRefused_ = false;
}

void Stream::takeSegment(GstEvent* event) {
  const GstSegment* given = nullptr;
  gst_event_parse_segment(event, &given);
  requireForward(*given);
  const bool isInTime = given->format == GST_FORMAT_TIME;
  const bool isUpdate = isInTime && time_.isRunning() && time_.onlyMovesStop(*given);
  if (!isUpdate && (!isFilter() || !isInTime || !segmentWasInTime_)) endRun(Ending::Break);
  stopsOnRequest_ = isInTime && shared_.seeks.stopsOnRequest(event, sinkPad_);
  segmentWasInTime_ = isInTime;
  knowsPipeline_ = false;
  if (isUpdate) {
    time_.moveStop(given->stop);
    return;
  }
  bytesToSkip_ = 0;
  if (isInTime) time_.startSegment(*given);
}

// Sends the latest segment if it has not gone yet, or if its stop leaves too little room.
void Stream::pushSegment() {
  if (!segment_) return;
  const GstSegment* given = nullptr;
  gst_event_parse_segment(segment_.get(), &given);
  GstSegment segment = *given;
  const bool extends = given->format == GST_FORMAT_TIME && !stopsOnRequest_ && !nextInput_ &&
                       GST_CLOCK_TIME_IS_VALID(given->stop);
  const GstClockTime overhang = extends ? overhangOf(processor_.op()) : 0;
  if (std::exchange(segmentIsSent_, true) && overhang <= overhang_) return;
  overhang_ = overhang;
  if (given->format != GST_FORMAT_TIME) {
    const StoredFormat& format = nextInput_ ? *nextInput_ : processor_.runner().input();
    const TimedSegment timed =
        inTime(*given, format.stream, format.frameBytes(), time_.runningTimeReached());
    if (!format.planar) bytesToSkip_ = timed.bytesBefore;
    segment = timed.segment;
    segment.stop = GST_CLOCK_TIME_NONE;
    time_.startSegment(segment, true);
  } else if (overhang == 0) {
    outlet_->pushEvent(Owned<GstEvent>(gst_event_ref(segment_.get())));
    return;
  } else {
    segment.stop = after(segment.stop, overhang);
  }
  outlet_->pushEvent(withSeqnumOf(segment_.get(), gst_event_new_segment(&segment)));
}

bool Stream::takeGap(Owned<GstEvent> event) {
  GstClockTime start = 0;
  GstClockTime duration = 0;
  gst_event_parse_gap(event.get(), &start, &duration);
  if (time_.isRunning() && time_.awaitsDataInNewSegment() && duration != 0) {
    // Like a buffer, it tells whether the run goes on in the new segment.
    Placement placement = time_.judge({.time = start}, progress());
    room_ = placement.room;
    if (placement.endsRun || nextInput_) endRun(Ending::Break);
    room_.reset();
    passWaitingEvents();
    placement.time = time_.reached(progress().taken);
    if (time_.isRunning()) follow(placement);
  }
  time_.announceHole(start, duration);
  const Progress run = progress();
  const GstClockTime hole = time_.announcedHole(run.taken);
  const GstClockTime memory = run.memory.value_or(0);
  if (isWorking() && hole > 0 && element_.fillsHoles(processor_.settings()) &&
      hasLiveSource(sinkPad_)) {
    passWaitingEvents();
    if (!everRan_ || time_.awaitsDataInNewSegment()) follow({.time = start});
    applyChanges();
    fillHole(time_.announcedHole(progress().taken));
    if (shared_.prerollWanted) outlet_->pushPrerollGap();
    return true;
  }
  // Data that the clock has passed would be late, so in a live stream it can no longer overlap.
  const GstClockTime forgotten = time_.timeline().timeAfter(after(run.taken, memory));
  const bool isCertain = hole > memory && time_.isRunning() &&
                         clockHasPassed(owner_, time_.timeline().segment, forgotten) &&
                         hasLiveSource(sinkPad_);
  if (isCertain || groupIsDone_) endRun(Ending::Break);

  // A mixer that sees the GAP first has no use for the samples before it. But a long wait for them
  // could stall a demuxer.
  if (holdsSamples() && hole > 0 && hole <= std::max(memory, kLongHold)) {
    waiting_.push_back(std::move(event));
    if (shared_.prerollWanted) outlet_->pushPrerollGap();
    return true;
  }
  const auto begins = [](const Owned<GstEvent>& held) { return beginsSomething(held.get()); };
  const bool capsWait = nextInput_ && time_.isRunning();
  if (capsWait || std::ranges::any_of(waiting_, begins) || !outlet_->releaseEvents()) {
    if (duration == 0) {
      outlet_->pushPrerollGap();
      return true;
    }
    endRun(Ending::Break);
  }
  for (Owned<GstEvent>& earlier : std::exchange(waiting_, {})) pass(std::move(earlier));
  return passGap(std::move(event));
}

bool Stream::passGap(Owned<GstEvent> event) {
  if (nextInput_ && !outlet_->hasCaps()) {
    const Owned<GstCaps> downstream = downstreamCaps(outlet_->pad());
    outlet_->setCaps(standInCaps(nextInput_->stream, downstream.get()));
  }
  if (outlet_->hasCaps()) pushSegment();
  GstClockTime start = 0;
  GstClockTime duration = 0;
  gst_event_parse_gap(event.get(), &start, &duration);
  // A tail may have filled the start of the hole.
  const GstClockTime reached = outlet_->reached();
  if (!time_.isRunning() && !time_.awaitsDataInNewSegment() && reached > start &&
      GST_CLOCK_TIME_IS_VALID(duration)) {
    const GstClockTime end = std::max(after(start, duration), reached);
    event = withSeqnumOf(event.get(), gst_event_new_gap(reached, end - reached));
  }
  return outlet_->pushEvent(std::move(event));
}

bool Stream::takeEnd(Owned<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  // These two come between the rounds of a loop and the tracks of a playlist as well.
  const bool mayGoOn = isFilter() && !failed_ &&
                       ((type == GST_EVENT_SEGMENT_DONE && segmentWasInTime_) ||
                        (type == GST_EVENT_STREAM_GROUP_DONE && followsAJoin(sinkPad_)));
  groupIsDone_ |= type == GST_EVENT_STREAM_GROUP_DONE;
  if (mayGoOn) {
    flushBlock();
    return enqueue(std::move(event));
  }
  if (isWorking() && everRan_ && element_.fillsHoles(processor_.settings())) {
    fillHole(std::min(time_.announcedHole(progress().taken), kLongestFill));
  }
  endRun(type == GST_EVENT_EOS || type == GST_EVENT_STREAM_GROUP_DONE ? Ending::Last
                                                                      : Ending::Break);
  slots_.endRun();
  passWaitingEvents();
  if (type == GST_EVENT_EOS) endStream();
  if (type == GST_EVENT_SEGMENT_DONE && !segmentWasInTime_) {
    const auto end = static_cast<gint64>(time_.timeline().anchor);
    event = withSeqnumOf(event.get(), gst_event_new_segment_done(GST_FORMAT_TIME, end));
  }
  return pass(std::move(event));
}

// Returns whether the event means something downstream too.
bool Stream::takeLength(const SignalLength& length) {
  Runner& runner = processor_.runner();
  flushBlock();
  // Frames that were lost on the way take their share of the signal with them.
  const std::int64_t frames = runner.framesTaken() + length.framesLeft;
  const std::int64_t lost = (length.frames - frames) * input().samplesPerFrame();
  length_ = {.samples = std::max<std::int64_t>(length.samples - lost, 0), .frames = frames};
  runner.op().setSignalLength(length_->samples);
  if (length.framesLeft == 0 && !time_.isRunning()) {
    follow(time_.judge({.time = length.start}, progress()));
  }
  endRunIfComplete();
  return runner.op().outputFormat().kind == StreamKind::Spectrum;
}

// Sends the event on for each output channel that the input channel becomes.
void Stream::resetChannel(GstEvent* event) {
  const int channel = CapsFields(gst_event_get_structure(event)).integer(kResetChannelField);
  flushBlock();
  processor_.op().resetChannel(channel);
  for (const int output : outputChannelsOf(processor_.op(), channel)) {
    Owned<GstEvent> onward(gst_event_copy(event));
    gst_structure_set(gst_event_writable_structure(onward.get()), kResetChannelField, G_TYPE_INT,
                      output, nullptr);
    outlet_->pushEvent(std::move(onward));
  }
}

bool Stream::flush(Owned<GstEvent> event) {
  failed_ = outputRefused_ = groupIsDone_ = discont_ = stopsOnRequest_ = false;
  made_ = {};
  recent_ = {};
  length_.reset();
  segment_.reset();
  time_ = {};
  slots_.endRun();
  shared_.seeks.noteFlush();
  shared_.prerollWanted = true;
  if (processor_.hasOperator()) processor_.runner().reset();
  const bool accepted = gst_pad_push_event(outlet_->pad(), event.release()) != FALSE;
  outlet_->flush();
  std::erase_if(waiting_, [](const Owned<GstEvent>& held) { return !outlastsFlush(held.get()); });
  passWaitingEvents();
  return accepted;
}

}  // namespace cudadsp::gst
