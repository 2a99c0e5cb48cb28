#include "gpucore/operators/fir/fir_filter.h"

#include <cmath>
#include <utility>

#include "gpucore/operators/fir/fading_filter.h"
#include "gpucore/operators/fir/true_stereo.h"

namespace cudadsp {
namespace {

void validateOffset(const StreamFormat& input, double offset) {
  if (offset != 0 && input.kind != StreamKind::Iq) {
    throw SettingError("frequency-offset=", offset, ": only IQ can be tuned, so it must be 0");
  }
  if (std::isnan(offset) || std::abs(offset) > input.rate / 2) {
    throw SettingError("frequency-offset=", offset, ": must be within half the rate of the centre,",
                       " from ", -input.rate / 2, " to ", input.rate / 2, " Hz");
  }
}

StreamFormat outputFormatFor(const StreamFormat& input, const FirSettings& settings) {
  StreamFormat format = input;
  format.type = outputTypeFor(settings.outputFormat, format);
  if (settings.interpolation != settings.decimation) {
    format.rate = format.rate * settings.interpolation / settings.decimation;
  }
  if (format.kind == StreamKind::Audio && format.rate != std::floor(format.rate)) {
    throw SettingError("interpolation=", settings.interpolation,
                       " decimation=", settings.decimation, ": audio needs a whole rate, but ",
                       input.rate, " Hz would become ", format.rate, " Hz");
  }
  if (format.centerFrequency) *format.centerFrequency += settings.frequencyOffset;
  for (double& frequency : format.channelFrequencies) frequency += settings.frequencyOffset;
  return format;
}

}  // namespace

FirFilter::FirFilter(Queue& queue, const StreamFormat& input, const FirSettings& settings)
    : BypassingOperator(queue, input),
      interpolation_(settings.interpolation),
      decimation_(settings.decimation) {
  kResamplingRange.require("interpolation", interpolation_);
  kResamplingRange.require("decimation", decimation_);
  validateOffset(input, settings.frequencyOffset);
  setOutputFormat(outputFormatFor(input, settings));
  bypass(settings.bypassChannels, {interpolation_, decimation_});
  fir::Taps taps = fir::tapsFor(input, settings, bypasses());
  isTrueStereo_ = fir::isTrueStereo(taps.filter);
  filter_ = std::make_unique<fir::FadingFilter>(queue, input, outputFormat(), taps);
  for (std::string& warning : taps.warnings) warn(std::move(warning));
  setFrequencyOffset(settings.frequencyOffset);
}

FirFilter::~FirFilter() = default;

void FirFilter::setFrequencyOffset(double offset) {
  validateOffset(inputFormat(), offset);
  frequencyOffset_ = offset;
  filter_->setFrequency(-offset);
}

void FirFilter::retune(FirSettings settings) {
  settings.interpolation = interpolation_;
  settings.decimation = decimation_;
  fir::Taps taps = fir::tapsFor(inputFormat(), settings, bypasses());
  filter_->retune(taps);
  for (std::string& warning : taps.warnings) warn(std::move(warning));
}

bool FirFilter::filterWhole(const Input& input, const Output& output) {
  return !bypasses() && outputFormat().type == floatTypeFor(inputFormat().type) &&
         filter_->filterWhole(input, output);
}

std::int64_t FirFilter::outputFrames(std::int64_t inputFrames) const {
  return filter_->outputFrames(inputFrames);
}

std::int64_t FirFilter::latency() const { return filter_->latency(); }
std::int64_t FirFilter::memoryFrames() const { return filter_->stage().memoryFrames(); }
std::int64_t FirFilter::tailFrames() const { return filter_->stage().tailFrames(); }

void FirFilter::requireSlotsApart(int slots) const {
  if (!isTrueStereo_ || slots == 1) return;
  throw SettingError("taps: four columns on two channels are true stereo, which would mix the ",
                     "two streams of this batch");
}

double FirFilter::rotation(std::int64_t framesAgo) const {
  return filter_->stage().rotation(framesAgo);
}
std::int64_t FirFilter::runFrames() const { return filter_->runFrames(framesIn()); }

void FirFilter::filter(const Input& input, const SampleView& target, std::int64_t /*frames*/) {
  filter_->process(input, target);
}

void FirFilter::filterRest(const SampleView& target, std::int64_t frames) {
  filter_->drain(target, frames);
}

void FirFilter::resetFilter() { filter_->reset(); }
void FirFilter::resetFilterChannel(int channel) { filter_->resetChannel(channel); }

}  // namespace cudadsp
