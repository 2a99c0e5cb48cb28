#include "gpucore/operators/fir/polyphase_operator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gpucore/design/fir_design.h"
#include "gpucore/operators/fir/frames.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {
namespace {

// A count of frames times a factor may pass 64 bits.
using Wide = __int128_t;

// Whether each sample lies at a multiple of its size, which for IQ is that of two numbers. One of
// three bytes may lie anywhere.
bool isAligned(const SampleView& view) {
  const int numbers = view.lanesPerChannel();
  const int bytes = view.type == SampleType::S24 ? 1 : numbers * sampleBytes(view.type);
  return reinterpret_cast<std::uintptr_t>(view.data) % bytes == 0 &&
         view.frameStride % numbers == 0 && view.channelStride % numbers == 0;
}

}  // namespace

PolyphaseOperator::PolyphaseOperator(Queue& queue, const StreamFormat& input)
    : Operator(queue, input), history_(queue, 0), unconverted_(queue) {}

void PolyphaseOperator::install(const fir::Filter& filter, Ending ending,
                                std::unique_ptr<fir::Engine> engine, int tailTaps) {
  tapCount_ = filter.tapCount();
  tailTaps_ = tailTaps > 0 ? tailTaps : tapCount_;
  up_ = filter.up;
  down_ = filter.down;
  delay_ = filter.delay;
  type_ = filter.type;
  ending_ = ending;
  engine_ = std::move(engine);
  keptFrames_ = engine_->historyFrames();
  history_ = FrameFifo(queue(), static_cast<std::size_t>(filter.channels) * type_.bytes());
}

void PolyphaseOperator::keepWholePast() {
  constexpr std::int64_t kMostNumbers = 1 << 24;
  keptFrames_ = std::max(keptFrames_,
                         std::min(memoryFrames(), kMostNumbers / inputFormat().numbersPerFrame()));
}

void PolyphaseOperator::validateTaps(const std::vector<double>& taps, int columns) {
  if (taps.empty() || std::ssize(taps) / columns > kMaxTaps) {
    throw SettingError("taps: there are ", taps.size() / columns, ", but must be from 1 to ",
                       kMaxTaps);
  }
  const auto bad = std::ranges::find_if(taps, [](double tap) { return !std::isfinite(tap); });
  if (bad != taps.end()) {
    throw SettingError("taps: number ", bad - taps.begin() + 1, " is ", *bad, ": must be finite");
  }
}

bool PolyphaseOperator::amplifiesRounding(std::span<const double> taps, int decimation) {
  constexpr double kMostPowerGain = 4;
  return std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0) >
         kMostPowerGain * decimation;
}

std::int64_t PolyphaseOperator::totalFrames(std::int64_t inputFrames) const {
  if (inputFrames == 0) return 0;
  const Wide length = Wide{inputFrames - 1} * up_ + (ending_ == Ending::WithTail ? tailTaps_ : up_);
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
  const bool waits = ending_ == Ending::WithTail && tailTaps_ < up_;
  return std::max((delay_ + up_ - 1) / up_, waits ? 1 : 0);
}

fir::Signal PolyphaseOperator::signalOf(const Input& input) const {
  return {.samples = viewOf(input.data, input.type, inputFormat(), input.strides),
          .channels = inputFormat().channels,
          .frames = input.frames,
          .mixer = oscillator_.mixer(),
          .tally = queue().tally()};
}

void PolyphaseOperator::onProcess(const Input& input, const Output& output) {
  // With fewer taps than `up`, the next output may be one that only waited for a further frame.
  const bool needsInput = output.frames > 0 && positionOf(framesOut(), framesIn()) >= 0;
  if (needsInput && engine_->readsInputOf(input.type) && input.frames >= keptFrames_ &&
      isAligned(signalOf(input).samples)) {
    processInPlace(input, output);
  } else {
    processThroughHistory(input, output);
  }
}

// The engine reads the input where it lies, and only its end is kept.
void PolyphaseOperator::processInPlace(const Input& input, const Output& output) {
  fir::Signal signal = signalOf(input);
  if (!counts_) signal.tally = nullptr;
  signal.earlierFrames = static_cast<int>(history_.frames());
  signal.earlierEnd = history_.at(history_.frames());
  run(signal, framesIn(), framesOut(), output);
  history_.clear();
  const std::int64_t lastCounted = positionOf(framesOut() + output.frames - 1, framesIn()) / up_;
  remember(input, input.frames - keptFrames_, lastCounted + 1);
}

std::int64_t PolyphaseOperator::framesBefore(std::int64_t origin) const {
  return std::max<std::int64_t>(down_ - 1 - positionOf(0, origin), 0) / down_;
}

bool PolyphaseOperator::runAmidZeros(const Input& input, std::int64_t origin,
                                     const Output& output) {
  fir::Signal signal = signalOf(input);
  if (input.frames == 0 || !engine_->takesAnyLayout() || !engine_->readsInputOf(input.type) ||
      !isAligned(signal.samples)) {
    return false;
  }
  signal.tally = nullptr;
  run(signal, origin, framesBefore(origin), output);
  engine_->reset();
  return true;
}

// In slices, which bound the history and keep it in the cache.
void PolyphaseOperator::processThroughHistory(const Input& input, const Output& output) {
  const std::int64_t sliceNumbers = queue().device().backend() == Backend::Cpu ? 1 << 18 : 1 << 23;
  const std::int64_t sliceFrames =
      std::max(sliceNumbers / inputFormat().numbersPerFrame(), keptFrames_);
  const SampleView source = signalOf(input).samples;
  const SampleView target =
      viewOf(output.data, outputFormat().type, outputFormat(), output.strides);
  std::int64_t made = 0;
  for (std::int64_t taken = 0; taken < input.frames;) {
    const std::int64_t frames = std::min(input.frames - taken, sliceFrames);
    remember(fir::inputAt(source.from(taken), frames), 0, 0);
    taken += frames;
    const std::int64_t ready = outputFrames(taken);
    runOnHistory(framesIn() + taken, framesOut() + made,
                 fir::outputAt(target.from(made), ready - made));
    made = ready;
    history_.drop(std::max<std::int64_t>(history_.frames() - keptFrames_, 0));
  }
}

// Adds the frames from `first` on to the history, and moves the oscillator past all of them.
void PolyphaseOperator::remember(const Input& input, std::int64_t first,
                                 std::int64_t firstCounted) {
  const fir::Intake intake{signalOf(input), first, counts_ ? firstCounted : input.frames, type_,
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
  const StreamFormat& format = outputFormat();
  const SampleView target = viewOf(output.data, format.type, format, output.strides);
  const bool holdsValues = target.type == type_.stored() && target.isTimeMajor() &&
                           target.frameStride == format.numbersPerFrame();
  if (output.frames == 0 || (isAligned(target) && holdsValues)) {
    engine_->run(step);
  } else if (isAligned(target) && engine_->writesOutputOf(target.type)) {
    step.storedOutput = target;
    engine_->run(step);
  } else {
    const SampleView values =
        fir::scratchFrames(unconverted_, type_.stored(), format, output.frames);
    step.output = values.data;
    engine_->run(step);
    fir::storeFrames(queue(), values, target, format, output.frames);
  }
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
