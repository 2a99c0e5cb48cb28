#include <algorithm>

#include "gpucore/operators/istft/inverse_fft.h"
#include "gpucore/operators/stft/forward_fft.h"
#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"

namespace cudadsp::gst {
namespace {

constexpr IntProperty kSize{"size",
                            "Length of a block. The inverse reads it from the caps unless set",
                            "samples", kFftSizeRange, FftSettings::kDefaultSize};
constexpr FlagProperty kInverse{"inverse", "Turn a complex spectrum back into its signal", false};
constexpr ChoiceProperty<FftNorm> kNorm{"norm", "Which direction is scaled, as in NumPy", "FftNorm",
                                        kFftNormNames, FftNorm::Backward};
constexpr FlagProperty kOnesided{"onesided", "Leave out the negative frequencies of real input",
                                 true};
constexpr FlagProperty kShift{"shift", "Negative frequencies come first along two-sided axes",
                              false};
constexpr TextProperty kShape{"shape",
                              "A block as a row-major array, such as 128x1024, in place of size"};
constexpr TextProperty kAxes{"axes",
                             "The axes of shape to transform, such as 0,2. Empty means all"};
constexpr IntProperty kMaxBins{"max-bins", "The inverse uses only this many bins. 0 means all",
                               "bins", FftSettings::kMaxBinsRange, 0};

FftSettings fftSettings(const Settings& settings) {
  const auto ifSet = [&settings](const auto& property) {
    return settings.isSet(property.name) ? std::optional(settings[property]) : std::nullopt;
  };
  return {.inverse = settings[kInverse],
          .size = ifSet(kSize),
          .shape = parseWholeNumbers(kShape.name, settings[kShape]),
          .axes = parseWholeNumbers(kAxes.name, settings[kAxes]),
          .norm = ifSet(kNorm),
          .shift = ifSet(kShift),
          .onesided = settings[kOnesided],
          .maxBins = settings[kMaxBins]};
}

// Whether the only axis that is transformed has no negative frequencies.
bool hasOneSideOnly(const SpectrumFormat& spectrum, const FftSettings& fft) {
  const std::size_t rank = std::max({spectrum.shape.size(), fft.shape.size(), std::size_t{1}});
  const std::vector<int>& axes = fft.axes.empty() ? spectrum.axes : fft.axes;
  return spectrum.bins < spectrum.fftSize && (axes.empty() ? rank : axes.size()) == 1;
}

class FftElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override { fftSettings(settings).validate(); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const FftSettings fft = fftSettings(setup.settings);
    if (fft.inverse) return std::make_unique<InverseFft>(setup.queue, setup.input, fft);
    return std::make_unique<ForwardFft>(setup.queue, setup.input, fft);
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    const FftSettings fft = fftSettings(run.settings);
    const SpectrumFormat& spectrum =
        (fft.inverse ? run.op.inputFormat() : run.op.outputFormat()).spectrum;
    return idleAmong(
        run.settings,
        {{{kSize}, !fft.shape.empty(), "with shape"},
         {{kOnesided}, fft.inverse, "with inverse=true, where the caps decide"},
         {{kOnesided}, spectrum.iqSignal && fft.onesided, "on IQ, which is always two-sided"},
         {{kShift}, hasOneSideOnly(spectrum, fft), "on a one-sided spectrum"}});
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& settings) const override {
    const bool mayResample =
        settings[kInverse] && (settings.isSet(kSize.name) || !settings[kShape].empty());
    if (mayResample) return {"format", "channels", "channel-mask"};
    return Element::keptFields(settings);
  }
};

}  // namespace

ElementInfo fftElement() {
  const std::vector kinds{StreamKind::Audio, StreamKind::Iq, StreamKind::Spectrum};
  return {.name = "cudafft",
          .typeName = "Fft",
          .title = "Fourier transform",
          .classification = "Filter/Converter/Audio",
          .description = "Transforms blocks of audio or IQ into spectra, or back, along any axes",
          .inputs = kinds,
          .outputs = kinds,
          .properties = {kSize, kInverse, kNorm, kOnesided, kShift, kShape, kAxes, kMaxBins},
          .create = createElement<FftElement>};
}

}  // namespace cudadsp::gst
