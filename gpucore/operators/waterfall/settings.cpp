#include "gpucore/operators/waterfall/settings.h"

#include <cmath>

namespace cudadsp::waterfall {
namespace {

// Whether `bins` is what a transform of that size gives, with one side or two.
bool binsFitTheTransform(const SpectrumFormat& spectrum) {
  if (spectrum.mel) return spectrum.shape.empty();
  int last = spectrum.fftSize;
  if (!spectrum.shape.empty()) {
    last = spectrum.axes.empty() ? spectrum.shape.back() : spectrum.shape[spectrum.axes.back()];
  }
  return spectrum.bins == spectrum.fftSize ||
         (!spectrum.iqSignal && spectrum.bins == spectrum.fftSize / last * (last / 2 + 1));
}

// What 0 Hz of the channel stands for.
double centerOf(const StreamFormat& input, int channel) {
  return input.spectrum.iqSignal && input.centerFrequency
             ? *input.centerFrequency + input.offsetOf(channel)
             : 0;
}

}  // namespace

Panels WaterfallSettings::panelsIn(const Rectangle& room) const {
  if (!trace) return {.plot = room};
  const auto [x, y, width, height] = room;
  if (orientation == Orientation::Horizontal) {
    const int share = width / 4;
    return {{x, y, width - share, height}, {x + width - share, y, share, height}};
  }
  const int share = height / 3;
  return {{x, y + share, width, height - share}, {x, y, width, share}};
}

std::optional<FrequencyAxis> WaterfallSettings::axisFor(const StreamFormat& input) const {
  const double center = centerOf(input, channel);
  const auto fitsOnlyAsOffset = [&](const std::optional<double>& limit) {
    return !limit || (std::abs(*limit) <= input.rate && std::abs(*limit - center) > input.rate / 2);
  };
  FrequencyLimits offsets = frequencies;
  if (!fitsOnlyAsOffset(offsets.lowest) || !fitsOnlyAsOffset(offsets.highest)) {
    if (offsets.lowest) *offsets.lowest -= center;
    if (offsets.highest) *offsets.highest -= center;
  }
  FrequencyAxis axis(input, frequencyScale);
  if (frequencies != FrequencyLimits{} && !axis.zoom(offsets)) return std::nullopt;
  return axis;
}

StreamFormat WaterfallSettings::outputFormat() const {
  return {.kind = StreamKind::Video, .type = SampleType::S32, .video = video};
}

void WaterfallSettings::validate(const StreamFormat& input) const {
  input.validate();
  if (input.kind != StreamKind::Spectrum) throw FormatError("a waterfall draws spectra only");
  if (input.spectrum.output == SpectrumOutput::Mfcc) {
    throw FormatError("output=mfcc: a waterfall draws frequencies, not cepstral coefficients");
  }
  if (!binsFitTheTransform(input.spectrum)) {
    throw FormatError("bins=", input.spectrum.bins, ": no transform of ",
                      input.spectrum.iqSignal ? "an IQ" : "a real",
                      " signal with fft-size=", input.spectrum.fftSize, " has that many");
  }
  if (channel < 0 || channel >= input.channels) {
    throw SettingError("channel=", channel, ": must be from 0 to ", input.channels - 1,
                       ", the stream's last channel");
  }
  if (!axisFor(input)) {
    const FrequencyAxis band(input, frequencyScale);
    const double center = centerOf(input, channel);
    const auto [lowest, highest] = frequencies;
    throw SettingError(lowest ? concat("min-frequency=", *lowest) : "",
                       lowest && highest ? ", " : "",
                       highest ? concat("max-frequency=", *highest) : "",
                       ": must leave some of the band, which runs from ", center + band.lowest(),
                       " to ", center + band.highest(), " Hz");
  }
  kScrollStepRange.require("scroll-step", scrollStep);
  outputFormat().validate();
  if (std::int64_t{video.width} * video.height > kMostPixels) {
    throw FormatError("width=", video.width, ", height=", video.height,
                      ": a picture may have up to ", kMostPixels, " pixels");
  }
}

}  // namespace cudadsp::waterfall
