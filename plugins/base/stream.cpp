// The part of Stream that takes buffers, and begins and ends runs.
#include "plugins/base/stream.h"

#include <algorithm>
#include <utility>

#include "plugins/base/neighbours.h"
#include "plugins/base/planes.h"
#include "plugins/common/memory.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

bool hasFlag(const GstBuffer* buffer, GstBufferFlags flag) {
  return GST_BUFFER_FLAG_IS_SET(buffer, flag);
}

}  // namespace

Stream::Stream(GstElement* owner, GstPad* sinkPad, GstPad* srcPad, Element& element,
               SharedState& shared)
    : owner_(owner),
      sinkPad_(sinkPad),
      element_(element),
      shared_(shared),
      outlet_(element.makeOutlet(srcPad, shared)),
      processor_(owner, srcPad, element, shared, *this) {
  shared_.prerollWanted = true;
}

GstFlowReturn Stream::chain(GstBuffer* buffer) {
  if (failed_) return GST_FLOW_ERROR;
  if (!processor_.hasOperator() && !nextInput_)
    throw FormatError("data came without caps: put caps or a parser before the element");
  flow_ = GST_FLOW_OK;
  discont_ |= hasFlag(buffer, GST_BUFFER_FLAG_DISCONT);
  if (gst_buffer_get_size(buffer) == 0) return flow_;
  groupIsDone_ = false;

  // Only the first buffer can move an element: later there is state to lose.
  const Buffer* onDevice = everRan_ ? nullptr : sliceBehind(buffer).buffer;
  if (onDevice != nullptr && processor_.followDeviceOf(*onDevice) && !nextInput_) {
    nextInput_ = processor_.runner().input();
  }
  if (nextInput_ && !time_.isRunning()) install(processor_.prepareFor(*nextInput_));

  const Placement placement = judge(buffer);
  room_ = placement.room;
  if (placement.endsRun || nextInput_) endRun(Ending::Break);
  passWaitingEvents();
  if (nextInput_) install(processor_.prepareFor(*nextInput_));
  syncControllers(placement);
  applyChanges();
  room_.reset();
  if (!std::exchange(knowsPipeline_, true)) decideOnGathering();
  if (mayPassUntouched(buffer)) return passUntouched(buffer);
  follow(placement);
  processor_.announce();

  Runner& runner = processor_.runner();
  const std::int64_t taken = runner.framesTaken();
  const std::int64_t made = runner.op().framesOut();
  feed(buffer);
  // A sink needs a buffer to pause on, and the other branches will soon let no more through.
  if (processor_.gathering() == Gathering::InGrowingBlocks && pipelineIsPausing(owner_))
    flushBlock();
  if (runner.op().framesOut() == made && processor_.gathering() != Gathering::AtOnce) {
    const GstClockTime duration = durationOf(runner.framesTaken() - taken, input());
    warnOfStarvedMixer(duration, gst_buffer_get_size(buffer));
    if (outlet_->holdsBackLong(duration, gst_buffer_get_size(buffer))) outlet_->pushPrerollGap();
  }
  endRunIfComplete();
  return flow_;
}

// A buffer without a time, or with a part of a frame, still needs stamping and rejoining.
bool Stream::mayPassUntouched(GstBuffer* buffer) const {
  const Runner& runner = processor_.runner();
  return element_.changesNothing(processor_.op()) && runner.output() == runner.input() &&
         !slots_.isInABatch() && !time_.isRunning() && segmentWasInTime_ &&
         GST_BUFFER_PTS_IS_VALID(buffer) &&
         gst_buffer_get_size(buffer) % runner.input().frameBytes() == 0;
}

GstFlowReturn Stream::passUntouched(GstBuffer* buffer) {
  const std::size_t frames = gst_buffer_get_size(buffer) / processor_.runner().input().frameBytes();
  shared_.framesIn += frames;
  return outlet_->pushUntouched(buffer, static_cast<std::int64_t>(frames));
}

// Upstream may have no buffer left whose flow would tell of it.
void Stream::reportIfFatal(GstFlowReturn flow) {
  if (flow < GST_FLOW_EOS && flow != GST_FLOW_ERROR && markFailed())
    GST_ELEMENT_FLOW_ERROR(owner_, flow);
}

Placement Stream::judge(const GstBuffer* buffer) {
  if (everRan_ && element_.fillsHoles(processor_.settings())) {
    const GstClockTime taken = progress().taken;
    const GstClockTime hole = time_.holeBefore(buffer->pts, taken);
    if (hole > 0 && hole <= kLongestFill) {
      fillHole(hasLiveSource(sinkPad_) ? hole : std::min(hole, time_.announcedHole(taken)));
    }
  }
  Arrival arrival{.time = buffer->pts,
                  .discont = std::exchange(discont_, false),
                  .resync = hasFlag(buffer, GST_BUFFER_FLAG_RESYNC)};
  if (const guint64 expected = std::exchange(nextOffset_, buffer->offset_end);
      buffer->offset > expected && buffer->offset <= G_MAXINT64) {
    arrival.skipped = durationOf(static_cast<std::int64_t>(buffer->offset - expected), input());
  }
  const Placement placement = time_.judge(arrival, progress());
  return time_.isRunning() ? slots_.overrule(placement) : placement;
}

void Stream::syncControllers(const Placement& placement) {
  if (gst_object_has_active_control_bindings(&owner_->object) == FALSE) return;
  const GstClockTime position = placement.moves || !time_.isRunning()
                                    ? placement.time.value_or(time_.timeline().anchor)
                                    : time_.timeline().timeAfter(progress().taken);
  const GstClockTime time = gst_segment_to_stream_time(&time_.segment(), GST_FORMAT_TIME, position);
  if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(&owner_->object, time);
}

void Stream::follow(const Placement& placement) {
  const bool begins = !time_.isRunning();
  const GstClockTime taken = progress().taken;
  time_.follow(placement, taken);
  runStopsOnRequest_ = stopsOnRequest_;
  if (!begins && !placement.moves) return;
  Placement flags = placement;
  if (begins) flags.resync = false;
  outlet_->place(outputFrameAt(taken), time_.timeline(), flags);
  everRan_ = true;
}

void Stream::feed(GstBuffer* buffer) {
  Owned<GstBuffer> rest;
  if (bytesToSkip_ > 0) {
    const std::size_t skipped = std::min(bytesToSkip_, gst_buffer_get_size(buffer));
    bytesToSkip_ -= skipped;
    rest.reset(gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, skipped, -1));
    buffer = rest.get();
  }
  Runner& runner = processor_.runner();
  const StoredFormat& format = runner.input();
  const auto gathered = format.planar ? gatherPlanes(buffer, format) : std::nullopt;
  const std::size_t size = gathered ? gathered->size() : gst_buffer_get_size(buffer);
  const BufferSlice slice = sliceBehind(buffer);
  if (processor_.hasFixatedOutput() && isFilter() && runner.op().latency() > 0) {
    // One more at each end, where a buffer may be cut inside a frame.
    const std::int64_t frames = runner.op().latency() + runner.op().memoryFrames() + 2;
    recent_.add(buffer, size, static_cast<std::size_t>(frames) * format.frameBytes());
  }
  const bool gathers = processor_.gathers() && runner.suitsGathering(size);
  if (hasFlag(buffer, GST_BUFFER_FLAG_GAP) && size % format.frameBytes() == 0) {
    runner.pushSilence(static_cast<std::int64_t>(size / format.frameBytes()));
  } else if (gathered) {
    gathers ? runner.gather(*gathered) : runner.push(*gathered);
  } else if (gathers && (slice.buffer == nullptr || processor_.hasProposed(buffer))) {
    runner.gather(ReadMapping(buffer).bytes());
  } else if (slice.buffer != nullptr) {
    runner.push(*slice.buffer, slice.offset, slice.size);
  } else {
    runner.push(ReadMapping(buffer).bytes());
  }
}

void Stream::warnOfStarvedMixer(GstClockTime duration, std::size_t bytes) {
  const GstClockTime latency = shared_.latency;
  if (duration == 0 || latency <= latencyChecked_) return;
  latencyChecked_ = latency;
  const auto mixer = findStarvedMixer(sinkPad_, outlet_->pad(), latency, {duration, bytes});
  if (!mixer) return;
  postWarning(owner_,
              concat("the latency of ", latency / GST_MSECOND, " ms is more than the other ",
                     "branch into ", *mixer, " can hold, which stalls the pipeline: give that ",
                     "branch a queue max-size-time=0 max-size-buffers=0 max-size-bytes=0"));
}

bool Stream::isFilter() const {
  return processor_.hasOperator() && input().isSignal() &&
         processor_.op().outputFormat().isSignal();
}

Progress Stream::progress() const {
  if (!time_.isRunning()) return {};
  Progress progress{durationOf(processor_.runner().framesTaken(), input()), durationOf(1, input())};
  // The rest of a frame that is cut does not follow a break.
  if (isFilter() && !processor_.runner().holdsPartOfAFrame()) {
    progress.memory = durationOf(processor_.op().memoryFrames(), input());
  }
  return progress;
}

// The first output frame that does not begin before that much input has gone by.
std::int64_t Stream::outputFrameAt(GstClockTime taken) const {
  const StreamFormat& output = processor_.op().outputFormat();
  if (taken == 0 || durationOf(1LL << 20, output) == 0) return 0;  // its frames have no pace
  const std::int64_t nearest = framesIn(taken, output);
  return durationOf(nearest, output) < taken ? nearest + 1 : nearest;
}

bool Stream::holdsSamples() const {
  return time_.isRunning() && outputFrameAt(progress().taken) > processor_.op().framesOut();
}

void Stream::fillHole(GstClockTime length) {
  const std::int64_t frames = framesIn(length, input());
  if (frames == 0 || nextInput_ || time_.awaitsDataInNewSegment()) return;
  if (!time_.isRunning()) follow({});
  processor_.runner().pushSilence(frames);
}

void Stream::endRunIfComplete() {
  if (length_ && processor_.runner().framesTaken() >= length_->frames) endRun(Ending::Last);
}

void Stream::endRun(Ending ending) {
  if (const std::size_t left = drainRun(ending).size(); left > 0) {
    postWarning(owner_,
                concat("the stream ended inside a frame: its last ", left, " bytes were dropped"));
  }
}

// Returns the bytes of an incomplete last frame.
std::vector<std::byte> Stream::drainRun(Ending ending) {
  if (!time_.isRunning()) return {};
  Runner& runner = processor_.runner();
  Operator& op = runner.op();
  const StreamFormat& output = op.outputFormat();
  const GstClockTime taken =
      length_ ? durationOfSamples(length_->samples, input()) : progress().taken;
  const GstClockTime end = time_.timeline().timeAfter(taken);
  std::optional<GstClockTime> room = room_;
  if (time_.awaitsDataInNewSegment() ? runStopsOnRequest_ : stopsOnRequest_) {
    const GstClockTime stop = time_.timeline().segment.stop;
    room = std::min(room.value_or(GST_CLOCK_TIME_NONE), stop - std::min(stop, end));
  }
  if (!failed_) {
    flushBlock();
    if (input().isSignal() && output.kind == StreamKind::Spectrum && op.framesIn() > 0) {
      const std::int64_t left = op.drainFrames();
      outlet_->send(
          SignalLength{op.framesIn(), op.framesOut() + left, left, time_.timeline().timeAfter(0)}
              .toEvent());
    }
    element_.beforeDrain(run());
    // A sink would otherwise wait out the whole of an average that has only begun.
    if (!output.isSignal() && (ending == Ending::Break || output.spectrum.average != 1)) {
      outlet_->cutDurationsAt(end);
    }
    // A tail must not push back the signal that follows it.
    runner.drain(isFilter() && room
                     ? std::max(outputFrameAt(taken), framesIn(after(taken, *room), output))
                     : INT64_MAX);
  }
  pushMade();
  const GstClockTime made = isFilter() ? durationOf(op.framesOut(), output) : taken;
  time_.endRun(taken, op.tailFrames() > 0 ? made - std::min(made, taken) : 0);
  outlet_->endRun(end);
  length_.reset();
  recent_ = {};
  return runner.reset();
}

// After the last run of an operator, which may have kept its output until now.
void Stream::endStream() {
  if (!isWorking() || processor_.op().drainFrames() == 0) return;
  processor_.runner().drain();
  pushMade();
  processor_.runner().reset();
  outlet_->endRun(time_.timeline().anchor);
}

void Stream::beforeProcess(std::int64_t inputFrames) {
  element_.beforeProcess(run(), inputFrames);
  shared_.framesIn += static_cast<std::uint64_t>(inputFrames);
}

void Stream::pushMade() {
  Made made = std::exchange(made_, {});
  if (made.buffer && goesOn(flow_))
    flow_ = outlet_->push(std::move(made.buffer), made.first, made.frames);
}

void Stream::flushBlock() {
  processor_.runner().flushBlock();
  pushMade();
}

bool Stream::deliver(BufferPtr output, std::int64_t frames) {
  processor_.announce();
  pushMade();
  slots_.sendChanges(*outlet_);
  // Without output, no push would tell of a flush.
  if (!output && outlet_->isFlushing()) flow_ = GST_FLOW_FLUSHING;
  if (!output || outputRefused_ || !goesOn(flow_)) return goesOn(flow_);
  made_ = {processor_.wrap(std::move(output)), processor_.op().framesOut() - frames, frames};
  slots_.describe(made_.buffer.get(), frames, processor_.op().outputFormat());
  // A file job keeps one step back, so that its sink need not wait for the card.
  if (!processor_.gathers() || shared_.prerollWanted || frames >= mostOutputFrames()) pushMade();
  return goesOn(flow_);
}

}  // namespace cudadsp::gst
