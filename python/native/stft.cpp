#include "gpucore/operators/stft/stft.h"

#include "gpucore/operators/istft.h"
#include "gpucore/operators/stft/presets.h"
#include "python/native/recipes.h"

namespace cudadsp::python {
namespace {

using SettingsClass = nb::class_<StftSettings>;

StftSettings& whole(StftSettings& settings) { return settings; }
WindowSpec& windowOf(StftSettings& settings) { return settings.window; }
MelAxis& melOf(StftSettings& settings) {
  return settings.mel ? *settings.mel : settings.mel.emplace();
}

template <class Part, class Value>
void bindField(SettingsClass& settings, const char* name, Part& (*partOf)(StftSettings&),
               Value Part::* field) {
  settings.def_prop_rw(
      name, [=](StftSettings& self) { return partOf(self).*field; },
      [=](StftSettings& self, Value value) { partOf(self).*field = value; });
}

template <class Part, class Enum, std::size_t Count>
void bindField(SettingsClass& settings, const char* name, Part& (*partOf)(StftSettings&),
               Enum Part::* field, const std::array<const char*, Count>& names) {
  settings.def_prop_rw(
      name,
      [=, &names](StftSettings& self) {
        return names.at(static_cast<std::size_t>(partOf(self).*field));
      },
      [=, &names](StftSettings& self, nb::handle value) {
        partOf(self).*field = enumNamed<Enum>(names, name, value);
      });
}

// Under the names of the elements' properties.
void bindSettings(nb::module_& module) {
  using Settings = StftSettings;
  SettingsClass settings(module, "StftSettings");
  settings.def(nb::init()).def("set_window", [](Settings& self, const nb::bytes& values) {
    self.window = {.values = numbersIn<double>(values)};
  });
  bindField(settings, "fft_size", whole, &Settings::fftSize);
  bindField(settings, "hop", whole, &Settings::hop);
  bindField(settings, "window", windowOf, &WindowSpec::kind, kWindowNames);
  bindField(settings, "window_length", windowOf, &WindowSpec::length);
  bindField(settings, "window_symmetric", windowOf, &WindowSpec::symmetric);
  bindField(settings, "kaiser_beta", windowOf, &WindowSpec::kaiserBeta);
  bindField(settings, "window_align", whole, &Settings::windowAlign, kWindowAlignNames);
  bindField(settings, "center", whole, &Settings::center);
  bindField(settings, "pad_mode", whole, &Settings::padMode, kPadModeNames);
  bindField(settings, "snip_edges", whole, &Settings::snipEdges);
  bindField(settings, "exact_pad", whole, &Settings::exactPad);
  bindField(settings, "detrend", whole, &Settings::detrend, kDetrendNames);
  bindField(settings, "output", whole, &Settings::output, kSpectrumOutputNames);
  bindField(settings, "average", whole, &Settings::average);
  bindField(settings, "bands", whole, &Settings::bands);
  bindField(settings, "min_frequency", melOf, &MelAxis::minFrequency);
  bindField(settings, "max_frequency", melOf, &MelAxis::maxFrequency);
  bindField(settings, "mel_scale", melOf, &MelAxis::scale, kMelScaleNames);
  bindField(settings, "mel_norm", melOf, &MelAxis::norm, kMelNormNames);
  bindField(settings, "input_scale", whole, &Settings::inputScale);
  bindField(settings, "preemphasis", whole, &Settings::preemphasis);
  bindField(settings, "preemphasis_scope", whole, &Settings::preemphasisScope,
            kPreemphasisScopeNames);
  bindField(settings, "mel_input", whole, &Settings::melInput, kMelInputNames);
  bindField(settings, "power_offset", whole, &Settings::powerOffset);
  bindField(settings, "log_floor", whole, &Settings::logFloor);
  bindField(settings, "log_offset", whole, &Settings::logOffset);
  bindField(settings, "lifter", whole, &Settings::lifter);
  bindField(settings, "use_energy", whole, &Settings::useEnergy);
  bindField(settings, "model_rate", whole, &Settings::modelRate);
}

void transformWhole(Operator& op, const WholeSignals& signals) {
  auto& stft = static_cast<Stft&>(op);
  if (stft.averagePlanes(signals.input, signals.output)) return;
  if (signals.lengths.empty() && !stft.gainsByClips(signals.input)) {
    return processAndDrain(op, signals);
  }
  stft.transformClips(signals.input, signals.output, signals.lengths);
}

Recipe forward(const StftSettings& settings, double rate) {
  return {.input = {.rate = rate},
          .make =
              [settings](Queue& queue, const StreamFormat& input) {
                return std::make_unique<Stft>(queue, input, settings);
              },
          .runWhole = transformWhole};
}

Recipe inverse(const StftSettings& settings, bool complex) {
  const StreamFormat spectra =
      settings.outputFor({.kind = complex ? StreamKind::Iq : StreamKind::Audio, .rate = 1});
  return {.input = spectra, .make = [](Queue& queue, const StreamFormat& input) {
            return std::make_unique<Istft>(queue, input);
          }};
}

}  // namespace

void bindStft(nb::module_& module) {
  bindSettings(module);
  module.attr("LARGEST_FFT") = kStftSizeRange.highest;
  module.def(
      "mel_preset",
      [](nb::handle name, int mfcc) {
        return melPreset(enumNamed<MelPreset>(kMelPresetNames, "preset", name), mfcc);
      },
      anyName(), nb::arg());
  module.def("stft", forward);
  module.def("istft", inverse);
}

}  // namespace cudadsp::python
