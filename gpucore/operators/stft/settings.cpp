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

void validateMel(const StftSettings& settings) {
  using enum SpectrumOutput;
  kMelBandRange.require("bands", settings.bands);
  kInputScaleRange.require("input-scale", settings.inputScale);
  kPreemphasisRange.require("preemphasis", settings.preemphasis);
  kOffsetRange.require("power-offset", settings.powerOffset);
  kLogFloorRange.require("log-floor", settings.logFloor);
  kOffsetRange.require("log-offset", settings.logOffset);
  kMfccRange.require("mfcc", settings.mfcc);
  kLifterRange.require("lifter", settings.lifter);
  kModelRateRange.require("model-rate", settings.modelRate);
  const SpectrumOutput output = settings.output;
  if (output != Power && output != Log10 && output != Db && output != Ln) {
    throw SettingError("output=", nameOf(output), ": must be power, log10, db or ln for mel bands");
  }
  if (settings.mfcc > settings.bands) {
    throw SettingError("mfcc=", settings.mfcc, ": must be no more than bands=", settings.bands);
  }
  if (settings.mfcc > 0 && output == Power) {
    throw SettingError("output=power: mfcc=", settings.mfcc, " needs log10, db or ln");
  }
  if (settings.average != 1 && (settings.mfcc > 0 || settings.logOffset != 0)) {
    throw SettingError("average=", settings.average, ": must be 1 with mfcc or log-offset");
  }
}

RunPadding paddingOf(const StftSettings& settings, const StreamFormat& input) {
  const PadMode mode = settings.padMode;
  const bool zeros = mode == PadMode::Auto ? input.kind == StreamKind::Iq : mode == PadMode::Zeros;
  const PadFill fill = zeros                        ? PadFill::Zeros
                       : mode == PadMode::Symmetric ? PadFill::Symmetric
                                                    : PadFill::Reflect;
  const int size = settings.sliceSize();
  const int hop = settings.hopSamples();
  // So much that the count of slices is the signal's length in hops, rounded to the nearest.
  if (!settings.snipEdges) return {size / 2 - hop / 2, size - size / 2 - hop % 2, fill};
  if (settings.center) return {size / 2, size / 2, fill};
  return settings.exactPad ? RunPadding{(size - hop) / 2, (size - hop) / 2, fill} : RunPadding{};
}

Steps<double> stepsOf(const StftSettings& settings) {
  Steps<double> steps;
  steps.detrend = settings.detrend == Detrend::Constant;
  steps.spanSize = windowLength(settings.window, settings.fftSize);
  steps.spanFirst = (settings.sliceSize() - steps.spanSize) / 2;
  if (!settings.mel) return steps;
  if (settings.preemphasis != 0) {
    const bool ofSignal = settings.preemphasisScope == PreemphasisScope::Signal;
    steps.emphasis = ofSignal ? Emphasis::OfSignal : Emphasis::OfSlice;
    steps.leak = 1 - settings.preemphasis;
  }
  steps.energy = settings.useEnergy && settings.mfcc > 0;
  steps.energyGain = settings.inputScale * settings.inputScale;
  steps.magnitudes = settings.melInput == MelInput::Magnitude;
  steps.powerOffset = settings.powerOffset;
  steps.logOffset = settings.logOffset;
  return steps;
}

std::vector<double> windowOf(const StftSettings& settings) {
  std::vector<double> window = makeWindow(settings.window, settings.sliceSize());
  window.resize(settings.fftSize);
  if (settings.mel) {
    for (double& value : window) value *= settings.inputScale;
  }
  return window;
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
  if (output == SpectrumOutput::Complex && (sliceSize() != fftSize || !snipEdges || exactPad)) {
    throw SettingError("output=complex: needs window-align=center, snip-edges=true and ",
                       "exact-pad=false, so that it can be inverted");
  }
  if (exactPad && snipEdges && !center && hopSamples() > sliceSize()) {
    throw SettingError("hop=", hop, ": with exact-pad=true it must be no more than the frame's ",
                       sliceSize(), " samples");
  }
  if (mel) {
    validateMel(*this);
  } else if (output == SpectrumOutput::Mfcc) {
    throw SettingError("output=mfcc: set mfcc on mel bands instead");
  }
}

void StftSettings::validate(const StreamFormat& input) const {
  validate();
  if (input.kind != StreamKind::Audio && (mel || input.kind != StreamKind::Iq)) {
    throw FormatError(mel ? "mel bands need audio" : "an STFT needs audio or IQ", " as input");
  }
  if (mel && modelRate != 0 && input.rate != modelRate) {
    throw SettingError("model-rate=", modelRate,
                       ": these features are for audio at that rate, not at ",
                       static_cast<int>(input.rate), " Hz; resample it first, with cudaresample");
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

int StftSettings::sliceSize() const {
  return windowAlign == WindowAlign::Start ? windowLength(window, fftSize) : fftSize;
}

bool StftSettings::averagesWholeRun() const {
  return average == 0 || average == kWholeRun ||
         std::int64_t{hopSamples()} * average > kMostFrameStep;
}

std::int64_t StftSettings::groupFrames() const {
  constexpr std::int64_t kNeverReached = std::int64_t{1} << 52;
  return averagesWholeRun() ? kNeverReached : average;
}

Framing StftSettings::framing(const StreamFormat& input) const {
  return {.size = sliceSize(),
          .hop = hopSamples(),
          .padding = paddingOf(*this, input),
          .history = stepsOf(*this).emphasis == Emphasis::OfSignal ? 1 : 0};
}

Readout<double> StftSettings::readout() const {
  constexpr double kBelsPerOctave = std::numbers::ln2 / std::numbers::ln10;
  const double decibels = mel && melInput == MelInput::Magnitude ? 20 : 10;
  switch (output) {
    case SpectrumOutput::Complex:
      return {BinForm::Complex};
    case SpectrumOutput::Magnitude:
      return {BinForm::Magnitude};
    case SpectrumOutput::Dbfs:
      return {BinForm::Logarithm, 10 * kBelsPerOctave, kDbfsFloor};
    case SpectrumOutput::Log10:
      return {BinForm::Logarithm, kBelsPerOctave, std::log10(logFloor)};
    case SpectrumOutput::Db:
      return {BinForm::Logarithm, decibels * kBelsPerOctave, decibels * std::log10(logFloor)};
    case SpectrumOutput::Ln:
      return {BinForm::Logarithm, std::numbers::ln2, std::log(logFloor)};
    case SpectrumOutput::Mfcc:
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
                          .type = input.type,
                          .hop = hopSamples(),
                          .averaged = average != 1,
                          .window = windowOf(*this),
                          .shift = shift && iq,
                          .readout = average != 1 ? Readout<double>{BinForm::Power} : readout(),
                          .zerosAfter = fftSize - sliceSize(),
                          .steps = stepsOf(*this)};
  if (output == SpectrumOutput::Dbfs || output == SpectrumOutput::Psd) {
    calibrate(output, input.rate, spec);
  }
  spec.bands = std::move(bank);
  if (mel && mfcc > 0) spec.cepstrum = makeCepstralBasis(bands, mfcc, lifter);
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
                     .center = center && snipEdges,
                     .average = averagesWholeRun() ? kWholeRun : average,
                     .mel = mel};
  if (!mel) return format;
  format.spectrum.bins = mfcc > 0 ? mfcc : bands;
  if (mfcc > 0) {
    format.spectrum.output = SpectrumOutput::Mfcc;
  } else if (output == SpectrumOutput::Power && melInput == MelInput::Magnitude) {
    format.spectrum.output = SpectrumOutput::Magnitude;
  }
  return format;
}

}  // namespace cudadsp
