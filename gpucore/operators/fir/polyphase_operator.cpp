#include "gpucore/operators/fir/polyphase_operator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gpucore/design/fir_design.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {
namespace {

// A count of frames times a factor may pass 64 bits.
using Wide = __int128_t;

bool isMultiple(const void* address, int bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

}  // namespace

PolyphaseOperator::PolyphaseOperator(Queue& queue, const StreamFormat& input)
    : Operator(queue, input), history_(queue, 0), unconverted_(queue) {}

void PolyphaseOperator::install(const fir::Filter& filter, Ending ending,
                                std::unique_ptr<fir::Engine> engine) {
  tapCount_ = filter.tapCount();
  up_ = filter.up;
  down_ = filter.down;
  delay_ = filter.delay;
  type_ = filter.type;
  ending_ = ending;
  engine_ = std::move(engine);
  history_ = FrameFifo(queue(), static_cast<std::size_t>(filter.channels) * type_.bytes());
}

void PolyphaseOperator::validateTaps(const std::vector<double>& taps) {
  if (taps.empty() || std::ssize(taps) > kMaxTaps) {
    throw SettingError("taps: there are ", taps.size(), ", but must be from 1 to ", kMaxTaps);
  }
  const auto bad = std::ranges::find_if(taps, [](double tap) { return !std::isfinite(tap); });
  if (bad != taps.end()) {
    throw SettingError("taps: number ", bad - taps.begin() + 1, " is ", *bad, ": must be finite");
  }
}

bool PolyphaseOperator::amplifiesRounding(const std::vector<double>& taps, int decimation) {
  constexpr double kMostPowerGain = 4;
  return std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0) >
         kMostPowerGain * decimation;
}

std::int64_t PolyphaseOperator::totalFrames(std::int64_t inputFrames) const {
  if (inputFrames == 0) return 0;
  const Wide length = Wide{inputFrames - 1} * up_ + (ending_ == Ending::WithTail ? tapCount_ : up_);
  return static_cast<std::int64_t>((length + down_ - 1) / down_);
}

std::int64_t PolyphaseOperator::readyFrames(std::int64_t inputFrames) const {
  const Wide known = std::max<Wide>(Wide{inputFrames} * up_ - delay_, 0);
  return std::min(static_cast<std::int64_t>((known + down_ - 1) / down_), totalFrames(inputFrames));
}

std::int64_t PolyphaseOperator::positionOf(std::int64_t output, std::int64_t origin) const {
  return static_cast<std::int64_t>(delay_ + Wide{output} * down_ - Wide{origin} * up_);
}

std::int64_t PolyphaseOperator::outputFrames(std::int64_t inputFrames) const {
  return readyFrames(framesIn() + inputFrames) - framesOut();
}

std::int64_t PolyphaseOperator::latency() const {
  // With fewer taps than `up`, the zeros after them count only once another sample follows.
  if (ending_ == Ending::WithTail) return tapCount_ < up_ ? 1 : 0;
  return (delay_ + up_ - 1) / up_;
}

fir::Signal PolyphaseOperator::signalOf(const Input& input) const {
  return {.samples = viewOf(input.data, input.type, inputFormat()),
          .channels = inputFormat().channels,
          .frames = input.frames,
          .mixer = oscillator_.mixer(),
          .tally = queue().tally()};
}

void PolyphaseOperator::onProcess(const Input& input, const Output& output) {
  if (engine_->readsInputOf(input.type) && input.frames >= engine_->historyFrames() &&
      output.frames > 0 && isMultiple(input.data, type_.numbers() * sampleBytes(input.type))) {
    processInPlace(input, output);
  } else {
    processThroughHistory(input, output);
  }
}

// The engine reads the input where it lies, and only its end is kept.
void PolyphaseOperator::processInPlace(const Input& input, const Output& output) {
  fir::Signal signal = signalOf(input);
  signal.earlierFrames = static_cast<int>(history_.frames());
  signal.earlierEnd = history_.at(history_.frames());
  run(signal, framesIn(), framesOut(), output);
  history_.clear();
  const std::int64_t lastCounted = positionOf(framesOut() + output.frames - 1, framesIn()) / up_;
  remember(input, input.frames - engine_->historyFrames(), lastCounted + 1);
}

// In slices, which bound the history and keep it in the cache.
void PolyphaseOperator::processThroughHistory(Input input, Output output) {
  const std::int64_t numbers = inputFormat().numbersPerFrame();
  const std::int64_t sliceNumbers = queue().device().backend() == Backend::Cpu ? 1 << 18 : 1 << 23;
  const std::int64_t kept = engine_->historyFrames();
  const std::int64_t sliceFrames = std::max(sliceNumbers / numbers, kept);
  std::int64_t taken = framesIn();
  std::int64_t made = framesOut();
  while (input.frames > 0) {
    const std::int64_t frames = std::min(input.frames, sliceFrames);
    remember({input.data, frames, input.type}, 0, 0);
    taken += frames;
    output.frames = readyFrames(taken) - made;
    runOnHistory(taken, made, output);
    made += output.frames;
    history_.drop(std::max<std::int64_t>(history_.frames() - kept, 0));
    input.data =
        static_cast<const std::byte*>(input.data) + frames * numbers * sampleBytes(input.type);
    input.frames -= frames;
    output.data =
        static_cast<std::byte*>(output.data) + output.frames * outputFormat().frameBytes();
  }
}

// Adds the frames from `first` on to the history, and moves the oscillator past all of them.
void PolyphaseOperator::remember(const Input& input, std::int64_t first,
                                 std::int64_t firstCounted) {
  const fir::Intake intake{signalOf(input), first, firstCounted, type_,
                           history_.extend(input.frames - first)};
  CUDADSP_DISPATCH(takeIn, queue(), intake);
  oscillator_.advance(input.frames);
}

void PolyphaseOperator::runOnHistory(std::int64_t endFrame, std::int64_t firstOutput,
                                     const Output& output) {
  run({.samples = viewOf(history_.at(0), type_.stored(), inputFormat()),
       .channels = inputFormat().channels,
       .frames = history_.frames()},
      endFrame - history_.frames(), firstOutput, output);
}

void PolyphaseOperator::run(const fir::Signal& signal, std::int64_t origin,
                            std::int64_t firstOutput, const Output& output) {
  fir::Step step{signal,        origin,     firstOutput, positionOf(firstOutput, origin),
                 output.frames, output.data};
  const SampleType stored = outputFormat().type;
  if (output.frames == 0 || (stored == type_.stored() && isMultiple(output.data, type_.bytes()))) {
    engine_->run(step);
    return;
  }
  const std::int64_t numbers = output.frames * outputFormat().numbersPerFrame();
  unconverted_.reserve(numbers * realBytes(type_.precision));
  step.output = unconverted_.data();
  engine_->run(step);
  convertSamples(queue(), {step.output, type_.stored(), output.data, stored, numbers});
}

void PolyphaseOperator::onDrain(const Output& output) {
  runOnHistory(framesIn(), framesOut(), output);
}

void PolyphaseOperator::onReset() {
  history_.clear();
  oscillator_.rewind();
  engine_->reset();
}

void PolyphaseOperator::onResetChannel(int channel) {
  clearChannel(queue(), history_.at(0), history_.frames(), inputFormat().channels, channel,
               type_.bytes());
  engine_->resetChannel(channel);
}

}  // namespace cudadsp
