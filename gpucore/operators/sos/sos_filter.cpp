#include "gpucore/operators/sos_filter.h"

#include <algorithm>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

constexpr std::int64_t kShortestBlock = 64;

StreamFormat outputFormatFor(StreamFormat format, const SosSettings& settings) {
  format.type = outputTypeFor(settings.outputFormat, format);
  return format;
}

}  // namespace

SosFilter::SosFilter(Queue& queue, const StreamFormat& input, const Sos& sos,
                     const SosSettings& settings)
    : Operator(queue, input),
      padding_(settings.padding),
      runner_(queue, std::make_shared<const Cascade>(planCascade(sos, settings.goalFor(input))),
              settings, input),
      heldType_(exactFloatFor(input.type)),
      held_(queue, input.numbersPerFrame() * sampleBytes(heldType_)),
      final_(queue, outputFormatFor(input, settings).frameBytes()) {
  checkLookAhead(*cascade());
  setOutputFormat(outputFormatFor(input, settings));
}

void SosFilter::retune(SosTuning tuning) {
  if (tuning.cascade->goal != cascade()->goal) {
    throw SettingError("the new coefficients were prepared for a filter with other settings");
  }
  checkLookAhead(*tuning.cascade);
  runner_.retune(std::move(tuning));
}

void SosFilter::checkLookAhead(const Cascade& cascade) const {
  const std::int64_t frames = lookAheadOf(cascade, padding_);
  const std::int64_t most = kMaxLookAheadNumbers / inputFormat().numbersPerFrame();
  if (frames <= most) return;
  throw SettingError("zero-phase=true: this filter takes ", frames, " samples to settle, and with ",
                     inputFormat().channels, " channels the look-ahead must be at most ", most);
}

// As long as the look-ahead, so that at worst half of the work is on frames that do not come out.
std::int64_t SosFilter::blockFrames() const {
  return cascade()->goal.zeroPhase ? std::max(runner_.lookAhead(), kShortestBlock) : 1;
}

std::int64_t SosFilter::outputFrames(std::int64_t inputFrames) const {
  const std::int64_t ready =
      std::max<std::int64_t>(held_.frames() + inputFrames - runner_.lookAhead(), 0);
  return ready - ready % blockFrames();
}

std::int64_t SosFilter::latency() const { return runner_.lookAhead() + blockFrames() - 1; }

void SosFilter::onProcess(const Input& input, const Output& output) {
  const SampleView in = viewOf(input.data, input.type, inputFormat());
  const SampleView out = viewOf(output.data, outputFormat().type, inputFormat());
  const std::int64_t waiting = held_.frames();
  if (output.frames <= waiting) {
    hold(in, input.frames);
    if (output.frames > 0) runHeld(output.frames, false, out);
    return;
  }
  // What is held borrows its look-ahead from the input, and most of the input is read in place.
  if (waiting > 0) {
    hold(in, runner_.lookAhead());
    runHeld(waiting, false, out);
    held_.clear();
  }
  const std::int64_t direct = output.frames - waiting;
  runner_.run({in, direct, input.frames - direct}, out.from(waiting));
  hold(in.from(direct), input.frames - direct);
}

void SosFilter::onDrain(const Output& output) {
  // All at once, because the padding mirrors frames that an earlier piece would have let go.
  if (const std::int64_t frames = held_.frames(); frames > 0) {
    runHeld(frames, true, viewOf(final_.extend(frames), outputFormat().type, inputFormat()));
  }
  queue().copy(output.data, final_.at(0), output.frames * outputFormat().frameBytes());
  final_.drop(output.frames);
}

void SosFilter::onReset() {
  runner_.reset();
  held_.clear();
  final_.clear();
}

void SosFilter::onResetChannel(int channel) {
  runner_.resetChannel(channel);
  if (held_.frames() == 0) return;
  const StreamFormat& format = inputFormat();
  clearChannel(queue(), held_.at(0), held_.frames(), format.channels, channel,
               format.numbersPerFrame() / format.channels * sampleBytes(heldType_));
}

void SosFilter::hold(const SampleView& input, std::int64_t frames) {
  if (frames == 0) return;
  convertSamples(queue(), {input.data, input.type, held_.extend(frames), heldType_,
                           frames * inputFormat().numbersPerFrame()});
}

void SosFilter::runHeld(std::int64_t frames, bool endsSignal, const SampleView& output) {
  runner_.run(
      {viewOf(held_.at(0), heldType_, inputFormat()), frames, held_.frames() - frames, endsSignal},
      output);
  held_.drop(frames);
}

}  // namespace cudadsp
