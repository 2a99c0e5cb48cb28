#include "gpucore/operators/slots/tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gpucore/operators/channel_routes.h"

namespace cudadsp {
namespace {

using Kind = SlotChange::Kind;

constexpr std::int64_t kLongestPeriod = std::int64_t{1} << 31;

const SlotEdges& edgesOf(const Operator& op) {
  static const SlotEdges kPlain;
  const auto* own = dynamic_cast<const SlotEdges*>(&op);
  return own != nullptr ? *own : kPlain;
}

double framesPerSecond(const StreamFormat& format) {
  return format.rate / static_cast<double>(format.samplesPerFrame());
}

// The first convergent of its continued fraction that equals `ratio`, up to rounding.
std::optional<Period> asFraction(double ratio) {
  Period earlier{1, 0};
  Period latest{0, 1};
  long double rest = ratio;
  while (rest <= kLongestPeriod) {
    const auto whole = static_cast<std::int64_t>(rest);
    earlier = std::exchange(
        latest, {whole * latest.input + earlier.input, whole * latest.output + earlier.output});
    if (std::max(latest.input, latest.output) > kLongestPeriod) break;
    const double value = static_cast<double>(latest.output) / static_cast<double>(latest.input);
    if (std::abs(value - ratio) <= 1e-14 * ratio) return latest;
    rest = 1 / (rest - std::floor(rest));
  }
  return std::nullopt;
}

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

Period periodInABatch(const Operator& op, int slots) {
  const StreamFormat& input = op.inputFormat();
  const StreamFormat& output = op.outputFormat();
  if (input.channels % slots != 0 || output.channels % slots != 0) {
    throw SettingError("channels=", input.channels, " become channels=", output.channels,
                       ": in a batch, both must be multiples of its ", slots, " slots");
  }
  edgesOf(op).requireSlotsApart(slots);
  const bool hasPace = output.isSignal() || output.spectrum.average != 0;
  const auto period =
      hasPace ? asFraction(framesPerSecond(output) / framesPerSecond(input)) : std::nullopt;
  if (!period) {
    throw SettingError("with these settings the output's frames do not keep step with the ",
                       "input's, so streams cannot share a batch");
  }
  const std::int64_t times = std::lcm(period->input, edgesOf(op).startAlignment()) / period->input;
  return {period->input * times, period->output * times};
}

SlotTracker::SlotTracker(const Operator& op, int slots)
    : slots_(slots),
      period_(periodInABatch(op, slots)),
      keepsState_(op.inputFormat().isSignal() || op.outputFormat().isSignal() ||
                  op.latency() + op.memoryFrames() > 0 || period_.input != period_.output),
      mender_(slots) {}

void SlotTracker::setQuiet(const Operator& op, double seconds) {
  quietFrames_ = std::llround(seconds * framesPerSecond(op.outputFormat())) + 1;
}

std::int64_t SlotTracker::toOutput(std::int64_t frames) const {
  return static_cast<std::int64_t>((__int128_t{frames} * period_.output + period_.input - 1) /
                                   period_.input);
}

void SlotTracker::add(Operator& op, const SlotChanges& changes) {
  for (const SlotChange& change : changes) coming_.emplace(change.frame, change);
  passReached(op);
}

// The operator has to stand where a run begins or ends: to be reset, or to tell the run's length.
std::int64_t SlotTracker::nextStop(std::int64_t end) const {
  for (const auto& [frame, change] : coming_) {
    if (frame >= end || !keepsState_) break;
    if (change.kind != Kind::Note && change.kind != Kind::Drain) return frame;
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
    passReached(op);
  }
  mender_.apply(queue, op.outputFormat(), output, firstOut);
}

void SlotTracker::passReached(Operator& op) {
  while (!coming_.empty() && coming_.begin()->first <= op.framesIn()) {
    SlotChange change = std::move(coming_.extract(coming_.begin()).mapped());
    Slot& slot = slots_.at(change.slot);
    const std::int64_t frame = change.frame;
    switch (change.kind) {
      case Kind::Begin:
      case Kind::Resume:
        begin(op, std::move(change));
        break;
      case Kind::Drain:
        slot.samples = change.samples;
        if (!op.outputFormat().isSignal()) pass(std::move(change), toOutput(frame));
        break;
      case Kind::End:
        end(op, std::move(change));
        break;
      case Kind::Cut:
        slot.running = false;
        pass(std::move(change), keepsState_ ? op.framesOut() : frame);
        mender_.forgetFrom(made_.back().slot, made_.back().frame);
        break;
      case Kind::ResetChannel:
        resetChannel(op, std::move(change));
        break;
      case Kind::Note:
        pass(std::move(change), std::max(slot.running ? toOutput(frame) : 0, slot.lastChange));
    }
  }
}

void SlotTracker::begin(Operator& op, SlotChange change) {
  const int channels = op.inputFormat().channels / static_cast<int>(slots_.size());
  for (int channel = 0; channel < channels && op.framesIn() > 0; ++channel) {
    op.resetChannel(change.slot * channels + channel);
  }
  const std::int64_t first = toOutput(change.frame);
  Slot& slot = slots_[change.slot] = {.running = true,
                                      .inputStart = change.frame - change.count,
                                      .outputStart = first - toOutput(change.count),
                                      .firstOutput = first};
  mender_.forgetFrom(change.slot, first);
  // At the start of its own run the operator sees to that itself.
  if (change.frame > 0) mender_.scale(change.slot, slot.outputStart, edgesOf(op).gainsAtStart());
  mender_.rotateFrom(change.slot, first, edgesOf(op).rotation(change.count));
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

void SlotTracker::end(const Operator& op, SlotChange change) {
  Slot& slot = slots_[change.slot];
  const std::int64_t taken = change.frame - slot.inputStart;
  const std::int64_t length = outputLength(op, change);
  if (op.inputFormat().isSignal() && !op.outputFormat().isSignal() && taken > 0) {
    pass({Kind::Drain, change.slot, 0, length, taken, INFINITY, change.note}, op.framesOut());
  }
  if (taken > 0) {
    SlotEdges::Gains gains = edgesOf(op).gainsAtEnd(taken);
    if (slot.inputStart == 0) takeOut(gains, edgesOf(op).gainsAtStart());
    mender_.scale(change.slot, slot.outputStart, gains);
  }
  mender_.silence(change.slot, slot.outputStart + length, quietFrames_);
  slot.running = false;
  pass(std::move(change), slot.outputStart + length);
}

void SlotTracker::resetChannel(Operator& op, SlotChange change) {
  const auto slots = static_cast<int>(slots_.size());
  const int channel =
      change.slot * (op.inputFormat().channels / slots) + static_cast<int>(change.count);
  op.resetChannel(channel);
  for (const int output : outputChannelsOf(op, channel)) {
    change.count = output % (op.outputFormat().channels / slots);
    pass(change, keepsState_ ? op.framesOut() : change.frame);
  }
}

void SlotTracker::pass(SlotChange change, std::int64_t frame) {
  Slot& slot = slots_[change.slot];
  change.frame = std::max(frame, slot.firstOutput);
  slot.lastChange = std::max(slot.lastChange, change.frame);
  made_.push_back(std::move(change));
}

}  // namespace cudadsp
