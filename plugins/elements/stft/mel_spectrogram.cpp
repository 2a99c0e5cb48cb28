#include <algorithm>
#include <type_traits>

#include "gpucore/operators/stft/stft.h"
#include "plugins/base/element.h"
#include "plugins/elements/stft/mel_properties.h"
#include "plugins/elements/stft/properties.h"

namespace cudadsp::gst {
namespace {

using namespace mel;

void movePresetDefaults(Settings& settings);

constexpr ChoiceProperty<MelPreset> kPreset{
    .name = "preset",
    .blurb = "A model's features, as defaults for the other properties; one that is set wins",
    .typeName = "MelPreset",
    .names = kMelPresetNames,
    .initial = MelPreset::None,
    .moveDefaults = movePresetDefaults};

// As stft::tieFramingProperties. `output` has values of its own, and so is left out.
template <class Tie>
void tieMelProperties(StftSettings& stft, MelAxis& axis, Tie tie) {
  tie(kModelRate, stft.modelRate);
  tie(kWindowAlign, stft.windowAlign);
  tie(kSnipEdges, stft.snipEdges);
  tie(kExactPad, stft.exactPad);
  tie(kInputScale, stft.inputScale);
  tie(kPreemphasis, stft.preemphasis);
  tie(kPreemphasisScope, stft.preemphasisScope);
  tie(kBands, stft.bands);
  tie(kMinFrequency, axis.minFrequency);
  tie(kMaxFrequency, axis.maxFrequency);
  tie(kMelScale, axis.scale);
  tie(kMelNorm, axis.norm);
  tie(kMelInput, stft.melInput);
  tie(kPowerOffset, stft.powerOffset);
  tie(kLogFloor, stft.logFloor);
  tie(kLogOffset, stft.logOffset);
  tie(kMfcc, stft.mfcc);
  tie(kLifter, stft.lifter);
  tie(kUseEnergy, stft.useEnergy);
}

void movePresetDefaults(Settings& settings) {
  StftSettings preset = melPreset(settings[kPreset], settings[kMfcc]);
  MelAxis axis = preset.mel.value_or(MelAxis{});
  // A window from a file brings its own length.
  if (!settings[stft::kWindowLocation].empty()) preset.window.length = 0;
  const auto setDefault = [&]<class Field>(const auto& property, Field field) {
    using Stored = std::conditional_t<std::is_enum_v<Field>, int, Field>;
    settings.setDefault(property.name, static_cast<Stored>(field));
  };
  stft::tieFramingProperties(preset, setDefault);
  tieMelProperties(preset, axis, setDefault);
  setDefault(kOutput,
             static_cast<int>(std::ranges::find(kOutputs, preset.output) - kOutputs.begin()));
}

StftSettings melSettings(const Settings& settings) {
  StftSettings stft = stft::framingSettings(settings);
  tieMelProperties(stft, stft.mel.emplace(),
                   [&](const auto& property, auto& field) { field = settings[property]; });
  stft.output = kOutputs.at(static_cast<std::size_t>(settings[kOutput]));
  return stft;
}

IdleRules idleRules(const Run& run) {
  using namespace stft;
  const Settings& settings = run.settings;
  const SpectrumFormat& made = run.op.outputFormat().spectrum;
  const bool pads = settings[kCenter] || !settings[kSnipEdges] || settings[kExactPad];
  return withFramingRules(
      settings,
      {{{kCenter, kExactPad}, !settings[kSnipEdges], "with snip-edges=false"},
       {{kExactPad}, settings[kCenter], "with center=true"},
       {{kPadMode}, !pads, "with center=false"},
       {{kWindowAlign},
        windowLength(made.window, made.fftSize) == made.fftSize,
        "on a window as long as fft-size"},
       {{kPreemphasisScope}, settings[kPreemphasis] == 0, "with preemphasis=0"},
       {{kPowerOffset}, settings[kMelInput] == MelInput::Power, "with mel-input=power"},
       {{kLogFloor, kLogOffset}, settings[kOutput] == MelOutput::Power, "with output=power"},
       {{kLifter, kUseEnergy}, settings[kMfcc] == 0, "without mfcc"}});
}

class MelSpectrogramElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override { melSettings(settings).validate(); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<Stft>(setup.queue, setup.input, melSettings(setup.settings));
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings, idleRules(run));
  }

  [[nodiscard]] int wantedRate(const Settings& settings) const override {
    return settings[kModelRate];
  }

  [[nodiscard]] bool prefersMono(const Settings& settings) const override {
    return settings[kPreset] != MelPreset::None;
  }
};

}  // namespace

ElementInfo melSpectrogramElement() {
  return {
      .name = "cudamelspectrogram",
      .typeName = "MelSpectrogram",
      .title = "Mel spectrogram",
      .classification = "Filter/Analyzer/Audio",
      .description = "Turns audio into mel bands or MFCCs, as librosa and speech models do",
      .inputs = {StreamKind::Audio},
      .outputs = {StreamKind::Spectrum},
      .properties = stft::withFramingProperties(
          {kPreset,      kModelRate,        kWindowAlign, kSnipEdges,    kExactPad,     kInputScale,
           kPreemphasis, kPreemphasisScope, kBands,       kMinFrequency, kMaxFrequency, kMelScale,
           kMelNorm,     kMelInput,         kPowerOffset, kOutput,       kLogFloor,     kLogOffset,
           kMfcc,        kLifter,           kUseEnergy}),
      .create = createElement<MelSpectrogramElement>};
}

}  // namespace cudadsp::gst
