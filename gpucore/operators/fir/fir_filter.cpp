#include "gpucore/operators/fir/fir_filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cudadsp {
namespace {

constexpr std::int64_t kMostTapsOverChannels = std::int64_t{1} << 28;

void requireBoundedState(const fir::Filter& filter) {
  const std::int64_t size = std::int64_t{filter.channels} * std::max(filter.tapCount(), filter.up);
  if (size <= kMostTapsOverChannels) return;
  throw SettingError(filter.tapCount(), " taps with interpolation=", filter.up, " on ",
                     filter.channels, " channels: the larger of the two, times the channels, must ",
                     "be at most ", kMostTapsOverChannels);
}

}  // namespace

FirFilter::FirFilter(Queue& queue, const StreamFormat& input, const FirSettings& settings)
    : PolyphaseOperator(queue, input) {
  if (input.kind != StreamKind::Audio && input.kind != StreamKind::Iq) {
    throw FormatError("a FIR filter takes audio or IQ");
  }
  kResamplingRange.require("interpolation", settings.interpolation);
  kResamplingRange.require("decimation", settings.decimation);
  const bool given = !settings.taps.empty();
  const bool designed = settings.design.type != FilterType::None;
  if (given && designed) throw SettingError("taps and type: a filter has one source of taps");
  setFrequencyOffset(settings.frequencyOffset);
  setOutputFormat(outputFormatFor(settings));

  fir::Filter filter = given
                           ? fir::Filter{settings.taps, settings.interpolation, settings.decimation}
                           : designedFilter(settings);
  validateTaps(filter.taps);
  // A plain interpolator has a high gain too, but its input has no stopband to lie in.
  const bool needsDouble = ((given || designed) && amplifiesRounding(filter.taps, filter.down)) ||
                           filter.down > fir::kLongestFloatSum * filter.up;
  filter.type = {needsDouble ? Precision::Double : precisionFor(input.type), input.isComplex()};
  filter.channels = input.channels;
  requireBoundedState(filter);
  install(filter, given ? Ending::WithTail : Ending::WithInput,
          fir::makeFilterEngine(queue, filter));
}

void FirFilter::setFrequencyOffset(double offset) {
  const StreamFormat& input = inputFormat();
  if (offset != 0 && input.kind != StreamKind::Iq) {
    throw SettingError("frequency-offset=", offset, ": only IQ can be tuned, so it must be 0");
  }
  if (std::isnan(offset) || std::abs(offset) > input.rate / 2) {
    throw SettingError("frequency-offset=", offset, ": must be within half the rate of the centre,",
                       " from ", -input.rate / 2, " to ", input.rate / 2, " Hz");
  }
  frequencyOffset_ = offset;
  oscillator().setFrequency(-offset, input.rate);
}

StreamFormat FirFilter::outputFormatFor(const FirSettings& settings) const {
  StreamFormat format = inputFormat();
  format.type = outputTypeFor(settings.outputFormat, format);
  if (settings.interpolation != settings.decimation) {
    format.rate = format.rate * settings.interpolation / settings.decimation;
  }
  if (format.kind == StreamKind::Audio && format.rate != std::floor(format.rate)) {
    throw SettingError("interpolation=", settings.interpolation,
                       " decimation=", settings.decimation, ": audio needs a whole rate, but ",
                       inputFormat().rate, " Hz would become ", format.rate, " Hz");
  }
  if (format.centerFrequency) *format.centerFrequency += settings.frequencyOffset;
  return format;
}

fir::Filter FirFilter::designedFilter(const FirSettings& settings) {
  const int common = std::gcd(settings.interpolation, settings.decimation);
  fir::Filter filter{{1}, settings.interpolation / common, settings.decimation / common};
  const FirDesign& design = settings.design;
  const bool typed = design.type != FilterType::None;
  const bool shaped = filter.up != filter.down && (design.attenuation || design.transition != 0);
  if (typed || shaped) {
    const double rate = inputFormat().rate;
    DesignedFir designed = (typed ? designFir : designAntiAliasingFilter)(
        design, rate * filter.up, std::min(rate, outputFormat().rate) / 2);
    for (std::string& warning : designed.warnings) warn(std::move(warning));
    filter.taps = std::move(designed.taps);
  } else if (filter.up != filter.down) {
    filter.taps = designResamplingFilter(std::max(filter.up, filter.down));
  }
  for (double& tap : filter.taps) tap *= filter.up;
  filter.delay = filter.tapCount() / 2;
  return filter;
}

}  // namespace cudadsp
