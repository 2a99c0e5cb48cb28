#include "gpucore/operators/demodulator.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/sos_filter.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/demod/demodulation.h"

namespace cudadsp {
namespace {

using std::numbers::pi;

StreamFormat audioFormatFor(const StreamFormat& input, DemodMode mode) {
  if (input.kind != StreamKind::Iq) throw FormatError("a demodulator takes IQ");
  if (input.rate != std::floor(input.rate)) {
    throw FormatError("the input has rate=", input.rate, ", but audio needs a whole rate: ",
                      "resample it first, with cudafirfilter's interpolation and decimation");
  }
  const int channels = input.channels * (mode == DemodMode::Iq ? 2 : 1);
  if (channels > kChannelRange.highest) {
    throw SettingError("mode=iq: ", input.channels, " channels would become ", channels,
                       "; the limit is ", kChannelRange.highest);
  }
  return {StreamKind::Audio, floatTypeFor(input.type), channels, input.rate};
}

// An RC low-pass with a time constant of `samples`. The pole is the circuit's own. Alone it would
// leave 15 kHz 1.4 dB too loud at 48 kHz, so a zero makes the gain exact at a quarter of the rate.
Biquad deemphasisSection(double samples) {
  const double pole = std::exp(-1 / samples);
  const double gainAtZero = 1 - pole;  // b0 + b1
  const double powerAtQuarter = (1 + pole * pole) / (1 + std::pow(samples * pi / 2, 2));
  const double difference = std::sqrt(2 * powerAtQuarter - gainAtZero * gainAtZero);  // b0 - b1
  return {.b0 = (gainAtZero + difference) / 2, .b1 = (gainAtZero - difference) / 2, .a1 = -pole};
}

}  // namespace

Demodulator::Demodulator(Queue& queue, const StreamFormat& input, const DemodSettings& settings)
    : Operator(queue, input),
      settings_(settings),
      previous_(queue),
      last_(queue),
      emphasized_(queue) {
  kDeviationRange.require("deviation", settings.deviation);
  kDeemphasisRange.require("deemphasis", settings.deemphasis);
  setOutputFormat(audioFormatFor(input, settings.mode));
  if (settings.mode != DemodMode::Fm) return;
  previous_.reserve(2 * outputFormat().frameBytes());
  last_.reserve(2 * outputFormat().frameBytes());
  if (settings.deemphasis > 0) {
    deemphasis_ = std::make_unique<SosFilter>(
        queue, outputFormat(), Sos{deemphasisSection(settings.deemphasis * 1e-6 * input.rate)});
  }
  Demodulator::onReset();
}

void Demodulator::onProcess(const Input& input, const Output& output) {
  const int channels = inputFormat().channels;
  const SampleType real = outputFormat().type;
  const std::int64_t samples = input.frames * channels;
  if (settings_.mode == DemodMode::Iq) {
    countNonFinite(queue(), {input.data, input.type, true, samples});
    convertSamples(queue(), {input.data, input.type, output.data, real, 2 * samples});
    return;
  }
  if (deemphasis_) emphasized_.reserve(input.frames * outputFormat().frameBytes());
  void* target = deemphasis_ ? emphasized_.data() : output.data;
  visitReal(precisionFor(real), [&]<class Real>(Real) {
    using Job = kernels::demod::Demodulation<Real>;
    forEach(queue(), samples,
            Job{.input = input.data,
                .type = input.type,
                .samples = samples,
                .channels = channels,
                .frequency = settings_.mode == DemodMode::Fm,
                // Non-finite samples keep their places, so the de-emphasis counts them.
                .counts = !deemphasis_,
                .gain = static_cast<Real>(inputFormat().rate / (2 * pi * settings_.deviation)),
                .previous = previous_.as<typename Job::Iq>(),
                .last = last_.as<typename Job::Iq>(),
                .output = static_cast<Real*>(target)});
  });
  std::swap(previous_, last_);
  if (deemphasis_) deemphasis_->process({target, input.frames, real}, output);
}

void Demodulator::onReset() {
  queue().clear(previous_.data(), previous_.capacity());
  if (deemphasis_) deemphasis_->reset();
}

void Demodulator::onResetChannel(int channel) {
  if (settings_.mode != DemodMode::Fm) return;
  const std::size_t valueBytes = std::size_t{2} * sampleBytes(outputFormat().type);
  queue().clear(previous_.data() + channel * valueBytes, valueBytes);
  if (deemphasis_) deemphasis_->resetChannel(channel);
}

}  // namespace cudadsp
