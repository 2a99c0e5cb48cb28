#include "gpucore/operators/stft/settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gpucore/format/whole_run.h"

namespace cudadsp {
namespace {

const char* nameOf(SpectrumOutput output) {
  return kSpectrumOutputNames.at(static_cast<std::size_t>(output));
}

void validateWindow(const WindowSpec& window, int fftSize) {
  validateWindowFit(window, fftSize);
  kKaiserBetaRange.require("kaiser-beta", window.kaiserBeta);
  if (!window.values.empty() && window.length != 0 && window.length != std::ssize(window.values)) {
    throw SettingError("window-length=", window.length, ": must be 0 or ", window.values.size(),
                       ", the count of values in window-location");
  }
}

// Scaling the window scales every bin, at no cost for each frame.
void calibrate(SpectrumOutput output, double rate, SliceTransformSpec& spec) {
  const bool density = output == SpectrumOutput::Psd;
  long double sum = 0;
  long double squares = 0;
  for (const long double value : spec.window) {
    sum += value;
    squares += value * value;
  }
  // A sum that only rounding keeps from 0 is no measure of anything.
  if (squares == 0 || (!density && sum * sum < 1e-24 * squares)) {
    throw SettingError("output=", nameOf(output), ": the window's values must not add up to 0");
  }
  // The inner bins of a real signal stand for their negative twins too.
  const double twins = spec.iq ? 1 : density ? std::numbers::sqrt2 : 2;
  const long double gain = twins / (density ? std::sqrt(squares * rate) : sum);
  for (double& value : spec.window) value = static_cast<double>(value * gain);
  spec.edgeGain = 1 / twins;
}

}  // namespace

void StftSettings::validate() const {
  kStftSizeRange.require("fft-size", fftSize);
  kHopRange.require("hop", hop);
  kAverageRange.require("average", average);
  validateWindow(window, fftSize);
  if (average != 1 && output == SpectrumOutput::Complex) {
    throw SettingError("average=", average,
                       ": must be 1 with output=complex, because frames are averaged in power");
  }
  if (!mel) return;
  kMelBandRange.require("bands", bands);
  if (output != SpectrumOutput::Power && output != SpectrumOutput::Log10 &&
      output != SpectrumOutput::Db) {
    throw SettingError("output=", nameOf(output), ": must be power, log10 or db for mel bands");
  }
}

void StftSettings::validate(const StreamFormat& input) const {
  validate();
  if (input.kind != StreamKind::Audio && (mel || input.kind != StreamKind::Iq)) {
    throw FormatError(mel ? "mel bands need audio" : "an STFT needs audio or IQ", " as input");
  }
  const auto requireRoom = [&input](const char* setting, std::int64_t count) {
    if (count * input.channels <= kMostStftFrameItems) return;
    throw SettingError(setting, "=", count, ": times ", input.channels,
                       " channels must be at most ", kMostStftFrameItems);
  };
  requireRoom("fft-size", fftSize);
  if (mel) requireRoom("bands", bands);
}

int StftSettings::hopSamples() const { return hop != 0 ? hop : std::max(fftSize / 4, 1); }

bool StftSettings::averagesWholeRun() const {
  return average == 0 || average == kWholeRun ||
         std::int64_t{hopSamples()} * average > kMostFrameStep;
}

std::int64_t StftSettings::groupFrames() const {
  constexpr std::int64_t kNeverReached = std::int64_t{1} << 52;
  return averagesWholeRun() ? kNeverReached : average;
}

Framing StftSettings::framing(const StreamFormat& input) const {
  const bool reflects =
      padMode == PadMode::Auto ? input.kind != StreamKind::Iq : padMode == PadMode::Reflect;
  const Edges centered = reflects ? Edges::CenterReflect : Edges::CenterWithZeros;
  return {fftSize, hopSamples(), center ? centered : Edges::WholeSlices};
}

Readout<double> StftSettings::readout() const {
  constexpr double kBelsPerOctave = std::numbers::ln2 / std::numbers::ln10;
  switch (output) {
    case SpectrumOutput::Complex:
      return {BinForm::Complex};
    case SpectrumOutput::Magnitude:
      return {BinForm::Magnitude};
    case SpectrumOutput::Dbfs:
      return {BinForm::Logarithm, 10 * kBelsPerOctave, kDbfsFloor};
    case SpectrumOutput::Log10:
      return {BinForm::Logarithm, kBelsPerOctave, std::log10(kLogPowerFloor)};
    case SpectrumOutput::Db:
      return {BinForm::Logarithm, 10 * kBelsPerOctave, 10 * std::log10(kLogPowerFloor)};
    case SpectrumOutput::Power:
    case SpectrumOutput::Psd:
      break;
  }
  return {BinForm::Power};
}

SliceTransformSpec StftSettings::transformFor(const StreamFormat& input) const {
  const bool iq = input.kind == StreamKind::Iq;
  // First, because it may refuse, and a long window takes a while.
  auto bank = mel ? makeMelBank(*mel, bands, fftSize, input.rate) : std::vector<MelBand>();
  SliceTransformSpec spec{.precision = precisionFor(input.type),
                          .iq = iq,
                          .channels = input.channels,
                          .window = makeWindow(window, fftSize),
                          .shift = shift && iq,
                          .readout = average != 1 ? Readout<double>{BinForm::Power} : readout()};
  if (output == SpectrumOutput::Dbfs || output == SpectrumOutput::Psd) {
    calibrate(output, input.rate, spec);
  }
  spec.bands = std::move(bank);
  return spec;
}

StreamFormat StftSettings::outputFor(const StreamFormat& input) const {
  const bool iq = input.kind == StreamKind::Iq;
  StreamFormat format = input;
  format.kind = StreamKind::Spectrum;
  format.type = floatType(precisionFor(input.type));
  format.spectrum = {.bins = iq ? fftSize : fftSize / 2 + 1,
                     .fftSize = fftSize,
                     .hop = hopSamples(),
                     .iqSignal = iq,
                     .output = output,
                     .shift = shift && iq,
                     .window = window,
                     .center = center,
                     .average = averagesWholeRun() ? kWholeRun : average,
                     .mel = mel};
  if (mel) format.spectrum.bins = bands;
  return format;
}

}  // namespace cudadsp
