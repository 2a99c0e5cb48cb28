#include "gpucore/operators/waterfall/settings.h"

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

}  // namespace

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
  kScrollStepRange.require("scroll-step", scrollStep);
  outputFormat().validate();
  if (std::int64_t{video.width} * video.height > kMostPixels) {
    throw FormatError("width=", video.width, ", height=", video.height,
                      ": a picture may have up to ", kMostPixels, " pixels");
  }
}

}  // namespace cudadsp::waterfall
