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

SosFilter::SosFilter(Queue& queue, const StreamFormat& input, SosSet filters,
                     const SosSettings& settings)
    : Operator(queue, input),
      running_(queue, planFilters(std::move(filters), settings.goalFor(input), input), settings,
               input),
      pendingType_(exactFloatFor(input.type)),
      pending_(queue, input.numbersPerFrame() * sampleBytes(pendingType_)),
      final_(queue, outputFormatFor(input, settings).frameBytes()),
      rearranged_(queue) {
  checkLookAhead(*cascade());
  setOutputFormat(outputFormatFor(input, settings));
}

void SosFilter::retune(SosTuning tuning) {
  if (tuning.cascade->goal != cascade()->goal) {
    throw SettingError("the new coefficients were prepared for a filter with other settings");
  }
  tuning.cascade->given.requireChannels(inputFormat().channels);
  checkLookAhead(*tuning.cascade);
  running_.retune(std::move(tuning));
}

void SosFilter::checkLookAhead(const CascadeSet& cascade) const {
  const std::int64_t frames = lookAheadOf(cascade, running_.settings());
  const std::int64_t most = kMaxLookAheadNumbers / inputFormat().numbersPerFrame();
  if (frames <= most) return;
  throw SettingError("zero-phase=true: this filter takes ", frames, " samples to settle, and with ",
                     inputFormat().channels, " channels the look-ahead must be at most ", most);
}

// As long as the look-ahead, so that at worst half of the work is on frames that do not come out.
std::int64_t SosFilter::blockFrames() const {
  return cascade()->goal.zeroPhase ? std::max(running_.lookAhead(), kShortestBlock) : 1;
}

std::int64_t SosFilter::outputFrames(std::int64_t inputFrames) const {
  const std::int64_t ready =
      std::max<std::int64_t>(pending_.frames() + inputFrames - running_.lookAhead(), 0);
  return ready - ready % blockFrames();
}

std::int64_t SosFilter::latency() const { return running_.lookAhead() + blockFrames() - 1; }

void SosFilter::onProcess(const Input& input, const Output& output) {
  const SampleView in = viewOf(input.data, input.type, inputFormat(), input.strides);
  const SampleView out = outputView(output);
  const std::int64_t waiting = pending_.frames();
  if (output.frames <= waiting) {
    keep(in, input.frames);
    if (output.frames > 0) runPending(output.frames, false, out);
    return;
  }
  // What is pending borrows its look-ahead from the input, and most of the input is read in place.
  if (waiting > 0) {
    keep(in, running_.lookAhead());
    runPending(waiting, false, out);
    pending_.clear();
  }
  const std::int64_t direct = output.frames - waiting;
  run({in, direct, input.frames - direct}, out.from(waiting));
  keep(in.from(direct), input.frames - direct);
}

void SosFilter::onDrain(const Output& output) {
  // All at once, because the padding mirrors frames that an earlier piece would have let go.
  if (const std::int64_t frames = pending_.frames(); frames > 0) {
    runPending(frames, true, outputView({final_.extend(frames)}));
  }
  copyFrames(queue(), outputView({final_.at(0)}), outputView(output), outputFormat(),
             output.frames);
  final_.drop(output.frames);
}

void SosFilter::onReset() {
  running_.reset();
  pending_.clear();
  final_.clear();
}

void SosFilter::onResetChannel(int channel) {
  running_.resetChannel(channel);
  if (pending_.frames() == 0) return;
  const StreamFormat& format = inputFormat();
  clearChannel(queue(), pending_.at(0), pending_.frames(), format.channels, channel,
               format.numbersPerFrame() / format.channels * sampleBytes(pendingType_));
}

SampleView SosFilter::outputView(const Output& output) const {
  return viewOf(output.data, outputFormat().type, outputFormat(), output.strides);
}

SampleView SosFilter::rearranged(const SampleView& input, std::int64_t frames,
                                 const SampleView& model) {
  const auto lanes = static_cast<int>(inputFormat().numbersPerFrame());
  const SampleView copy = scratchView(rearranged_, model, lanes, frames, input.type);
  copyFrames(queue(), input, copy, inputFormat(), frames);
  return copy;
}

void SosFilter::keep(SampleView input, std::int64_t frames) {
  if (frames == 0) return;
  const SampleView dense = viewOf(pending_.extend(frames), pendingType_, inputFormat());
  if (!input.isTimeMajor() || input.frameStride != dense.frameStride) {
    input = rearranged(input, frames, dense);
  }
  convertSamples(queue(),
                 {input.data, input.type, dense.data, dense.type, frames * dense.frameStride});
}

void SosFilter::run(SosSpan span, const SampleView& output) {
  if (span.input.isTimeMajor() != output.isTimeMajor()) {
    span.input = rearranged(span.input, span.frames + span.following, output);
  }
  running_.run(span, output);
}

void SosFilter::runPending(std::int64_t frames, bool endsSignal, const SampleView& output) {
  run({viewOf(pending_.at(0), pendingType_, inputFormat()), frames, pending_.frames() - frames,
       endsSignal},
      output);
  pending_.drop(frames);
}

}  // namespace cudadsp
