#include <array>
#include <limits>

#include "gpucore/operators/stft/stft.h"
#include "plugins/base/element.h"
#include "plugins/elements/stft/properties.h"

namespace cudadsp::gst {
namespace {

enum class MelOutput : std::uint8_t { Power, Log10, Db };
constexpr std::array kMelOutputNames{"power", "log10", "db"};
constexpr std::array kMelOutputs{SpectrumOutput::Power, SpectrumOutput::Log10, SpectrumOutput::Db};
constexpr Range<double> kAudioFrequencies{0, std::numeric_limits<int>::max()};

constexpr IntProperty kBands{.name = "bands",
                             .blurb = "How many mel bands there are",
                             .unit = "bands",
                             .range = kMelBandRange,
                             .initial = 80};

constexpr RealProperty kMinFrequency{.name = "min-frequency",
                                     .blurb = "Where the lowest band begins",
                                     .unit = "Hz",
                                     .range = kAudioFrequencies,
                                     .initial = 0};

constexpr RealProperty kMaxFrequency{.name = "max-frequency",
                                     .blurb = "Where the highest band ends; 0 is half the rate",
                                     .unit = "Hz",
                                     .range = kAudioFrequencies,
                                     .initial = 0};

constexpr ChoiceProperty<MelScale> kMelScale{
    .name = "mel-scale",
    .blurb = "The formula from hertz to mels; slaney is librosa's and Whisper's",
    .typeName = "MelScale",
    .names = kMelScaleNames,
    .initial = MelScale::Slaney};

constexpr ChoiceProperty<MelNorm> kMelNorm{
    .name = "mel-norm",
    .blurb = "slaney gives all bands the same area, none the same height",
    .typeName = "MelNorm",
    .names = kMelNormNames,
    .initial = MelNorm::Slaney};

constexpr ChoiceProperty<MelOutput> kOutput{
    .name = "output",
    .blurb = "Each band's power, or its logarithm with a floor at a power of 1e-10",
    .typeName = "MelOutput",
    .names = kMelOutputNames,
    .initial = MelOutput::Power};

StftSettings melSettings(const Settings& settings) {
  StftSettings stft = stft::framingSettings(settings);
  stft.output = kMelOutputs.at(static_cast<std::size_t>(settings[kOutput]));
  stft.bands = settings[kBands];
  stft.mel = {settings[kMinFrequency], settings[kMaxFrequency], settings[kMelScale],
              settings[kMelNorm]};
  return stft;
}

class MelSpectrogramElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override { melSettings(settings).validate(); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<Stft>(setup.queue, setup.input, melSettings(setup.settings));
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings, stft::withFramingRules(run.settings, {}));
  }
};

}  // namespace

ElementInfo melSpectrogramElement() {
  return {.name = "cudamelspectrogram",
          .typeName = "MelSpectrogram",
          .title = "Mel spectrogram",
          .classification = "Filter/Analyzer/Audio",
          .description = "Turns audio into mel bands, as librosa and Whisper do",
          .inputs = {StreamKind::Audio},
          .outputs = {StreamKind::Spectrum},
          .properties = stft::withFramingProperties(
              {kBands, kMinFrequency, kMaxFrequency, kMelScale, kMelNorm, kOutput}),
          .create = createElement<MelSpectrogramElement>};
}

}  // namespace cudadsp::gst
