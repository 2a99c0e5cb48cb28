#include "gpucore/operators/slots/tracker.h"

#include <algorithm>
#include <cmath>

#include "gpucore/operators/channel_routes.h"

namespace cudadsp {
namespace {

using Kind = SlotChange::Kind;

// A filter keeps its state across a hole that may be the rounding of timestamps.
constexpr double kShortestHoleSeconds = 0.002;

// For a run so short that its two edges overlap, where the operator has applied one of them.
void takeOut(SlotEdges::Gains& gains, const SlotEdges::Gains& applied) {
  for (std::int64_t index = 0; index < std::ssize(gains.values); ++index) {
    const std::int64_t other = gains.first + index - applied.first;
    if (other >= 0 && other < std::ssize(applied.values) && applied.values[other] != 0) {
      gains.values[index] /= applied.values[other];
    }
  }
}

}  // namespace

SlotTracker::SlotTracker(const Operator& op, int slots, HeldNotes& notes)
    : slots_(slots),
      period_(periodInABatch(op, slots)),
      keepsState_(op.inputFormat().isSignal() || op.outputFormat().isSignal() ||
                  op.latency() + op.memoryFrames() > 0 || period_.input != period_.output),
      framesIn_(op.framesIn()),
      notes_(notes),
      mender_(slots) {}

void SlotTracker::setQuiet(const Operator& op, double seconds) {
  quietFrames_ = std::llround(seconds * framesPerSecond(op.outputFormat())) + 1;
}

std::int64_t SlotTracker::toOutput(std::int64_t frames) const {
  return static_cast<std::int64_t>((__int128_t{frames} * period_.output + period_.input - 1) /
                                   period_.input);
}

void SlotTracker::add(Queue& queue, Operator& op, const SlotChanges& changes) {
  for (const SlotChange& change : changes) coming_.emplace(change.frame, change);
  passReached(queue, op);
}

// The operator has to stand where a run begins or ends: to be reset, or to tell the run's length.
std::int64_t SlotTracker::nextStop(std::int64_t end) const {
  for (const auto& [frame, change] : coming_) {
    if (frame >= end || !keepsState_) break;
    if (change.kind != Kind::Note && change.kind != Kind::Drain && change.kind != Kind::Abandon)
      return frame;
  }
  return end;
}

void SlotTracker::process(Queue& queue, Operator& op, const Input& input, const Output& output) {
  if (op.framesIn() != framesIn_) {
    throw FormatError("the batch broke off in the middle of its streams: nothing between ",
                      "cudabatch and cudaunbatch may drop buffers or change their format");
  }
  const SampleView from = viewOf(input.data, input.type, op.inputFormat(), input.strides);
  const SampleView to =
      viewOf(output.data, op.outputFormat().type, op.outputFormat(), output.strides);
  const std::int64_t firstIn = op.framesIn();
  const std::int64_t firstOut = op.framesOut();
  framesIn_ += input.frames;
  while (op.framesIn() < framesIn_) {
    const std::int64_t made = op.framesOut() - firstOut;
    op.process({from.from(op.framesIn() - firstIn).data, nextStop(framesIn_) - op.framesIn(),
                input.type, input.strides},
               {to.from(made).data, output.frames - made, output.strides});
    passReached(queue, op);
  }
  mender_.apply(queue, op.outputFormat(), output, firstOut);
}

void SlotTracker::passReached(Queue& queue, Operator& op) {
  while (!coming_.empty() && coming_.begin()->first <= op.framesIn()) {
    SlotChange change = std::move(coming_.extract(coming_.begin()).mapped());
    Slot& slot = slots_.at(change.slot);
    const std::int64_t frame = change.frame;
    switch (change.kind) {
      case Kind::LeadIn:
        leadIn(op, std::move(change));
        break;
      case Kind::Begin:
      case Kind::Resume:
        begin(op, std::move(change));
        break;
      case Kind::Drain:
        slot.samples = change.samples;
        releaseNotes(change.slot);
        if (!op.outputFormat().isSignal()) pass(std::move(change), toOutput(frame));
        break;
      case Kind::End:
        end(queue, op, std::move(change));
        break;
      case Kind::Cut:
        cut(op, std::move(change));
        break;
      case Kind::Abandon:
        notes_.resume(change.slot, INT64_MIN / 2);
        releaseNotes(change.slot);
        pass(std::move(change), slot.lastChange);
        break;
      case Kind::ResetChannel:
        resetChannel(op, std::move(change));
        break;
      case Kind::Note:
        takeNote(std::move(change));
    }
  }
  notes_.releaseAll(op.framesOut(), [&](const SlotChange& note) { passNote(note); });
  drain_.reset();
}

void SlotTracker::reset(Operator& op, int slot) const {
  const int channels = op.inputFormat().channels / static_cast<int>(slots_.size());
  for (int channel = 0; channel < channels && op.framesIn() > 0; ++channel) {
    op.resetChannel(slot * channels + channel);
  }
}

void SlotTracker::leadIn(Operator& op, SlotChange change) {
  if (!takesLeadIn(op)) return;
  reset(op, change.slot);
  const double memory = static_cast<double>(op.memoryFrames()) / op.inputFormat().rate;
  slots_[change.slot].keepsState = std::exchange(change.holeIsJitter, false) ||
                                   change.holeSeconds < std::max(memory, kShortestHoleSeconds);
  const std::int64_t frame = change.frame;
  mender_.forgetFrom(change.slot, frame);
  pass(std::move(change), frame);
}

void SlotTracker::begin(Operator& op, SlotChange change) {
  // Thousands may resume at once. What they repeat outlasts the chain's memory of silence.
  const Slot& last = slots_[change.slot];
  if (!last.keepsState && (last.wasUsed || change.count == 0)) reset(op, change.slot);
  const std::int64_t first = toOutput(change.frame);
  Slot& slot = slots_[change.slot] = {.wasUsed = true,
                                      .running = true,
                                      .inputStart = change.frame - change.count,
                                      .outputStart = first - toOutput(change.count),
                                      .firstOutput = first};
  mender_.forgetFrom(change.slot, first);
  // At the start of its own run the operator sees to that itself.
  if (change.frame > 0) mender_.scale(change.slot, slot.outputStart, edgesOf(op).gainsAtStart());
  mender_.rotateFrom(change.slot, first, edgesOf(op).rotation(change.count));
  notes_.resume(change.slot, slot.outputStart);
  change.count = toOutput(change.count);
  pass(std::move(change), first);
}

std::int64_t SlotTracker::outputLength(const Operator& op, const SlotChange& end) const {
  const Slot& slot = slots_[end.slot];
  const StreamFormat& input = op.inputFormat();
  const StreamFormat& output = op.outputFormat();
  const std::int64_t taken = end.frame - slot.inputStart;
  if (slot.samples && output.isSignal()) {
    const __int128_t step = __int128_t{period_.input} * input.samplesPerFrame();
    return static_cast<std::int64_t>((__int128_t{*slot.samples} * period_.output + step - 1) /
                                     step);
  }
  if (taken == 0 || !keepsState_) return taken;
  // The run began in step with the operator, whose own run would now end just as this one does.
  const std::int64_t whole =
      std::max<std::int64_t>(op.framesOut() + op.drainFrames() - slot.outputStart, 0);
  const double most = std::round(end.longestSeconds * output.rate);
  if (!input.isSignal() || !output.isSignal() || most >= static_cast<double>(whole)) return whole;
  return std::min(whole, std::max(toOutput(taken), static_cast<std::int64_t>(most)));
}

void SlotTracker::end(Queue& queue, Operator& op, SlotChange change) {
  Slot& slot = slots_[change.slot];
  const std::int64_t taken = change.frame - slot.inputStart;
  const std::int64_t length = outputLength(op, change);
  releaseNotes(change.slot);
  if (op.inputFormat().isSignal() && !op.outputFormat().isSignal() && taken > 0) {
    pass({Kind::Drain, change.slot, 0, length, taken, INFINITY, change.note}, op.framesOut());
  }
  if (taken > 0) {
    SlotEdges::Gains gains = edgesOf(op).gainsAtEnd(taken);
    if (slot.inputStart == 0) takeOut(gains, edgesOf(op).gainsAtStart());
    mender_.scale(change.slot, slot.outputStart, gains);
    if (edgesOf(op).drainsOtherThanSilence()) replaceDrain(queue, op, change.slot);
  }
  mender_.silence(change.slot, slot.outputStart + length, quietFrames_);
  slot.running = false;
  pass(std::move(change), slot.outputStart + length);
}

void SlotTracker::replaceDrain(Queue& queue, Operator& op, int slot) {
  const std::int64_t frames = op.drainFrames();
  if (frames == 0) return;
  if (!drain_) {
    drain_.emplace(queue, frames * op.outputFormat().frameBytes());
    dynamic_cast<SlotEdges&>(op).previewDrain({drain_->data(), frames});
  }
  mender_.replace(queue, slot, op.framesOut(), op.outputFormat(), drain_->data(), frames);
}

void SlotTracker::cut(const Operator& op, SlotChange change) {
  const int index = change.slot;
  const std::int64_t frame = keepsState_ ? op.framesOut() : change.frame;
  slots_[index].running = false;
  releaseNotes(index, frame);
  notes_.suspend(index, slots_[index].outputStart);
  pass(std::move(change), frame);
  mender_.forgetFrom(index, made_.back().frame);
}

void SlotTracker::takeNote(SlotChange change) {
  const bool isRunning = slots_[change.slot].running;
  change.frame = isRunning ? toOutput(change.frame) : 0;
  isRunning || notes_.hasAny(change.slot) ? notes_.add(std::move(change)) : passNote(change);
}

void SlotTracker::releaseNotes(int slot, std::int64_t frame) {
  notes_.release(slot, frame, [&](const SlotChange& note) { passNote(note); });
}

void SlotTracker::passNote(const SlotChange& note) {
  pass(note, std::max(note.frame, slots_[note.slot].lastChange));
}

void SlotTracker::resetChannel(Operator& op, SlotChange change) {
  const auto slots = static_cast<int>(slots_.size());
  const int channel =
      change.slot * (op.inputFormat().channels / slots) + static_cast<int>(change.count);
  op.resetChannel(channel);
  const std::int64_t frame = keepsState_ ? op.framesOut() : change.frame;
  releaseNotes(change.slot, frame);
  for (const int output : outputChannelsOf(op, channel)) {
    change.count = output % (op.outputFormat().channels / slots);
    pass(change, frame);
  }
}

void SlotTracker::pass(SlotChange change, std::int64_t frame) {
  Slot& slot = slots_[change.slot];
  change.frame = std::max(frame, slot.firstOutput);
  slot.lastChange = std::max(slot.lastChange, change.frame);
  made_.push_back(std::move(change));
}

}  // namespace cudadsp
