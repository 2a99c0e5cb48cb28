#include "gpucore/operators/fir/fir_filter.h"

#include <tuple>

#include "gpucore/files/sound_file.h"
#include "gpucore/format/channel_list.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"
#include "plugins/common/retune_event.h"
#include "plugins/elements/fir/taps_properties.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kLiveTaps{
    kTaps.name, "The filter's taps: a list, or a column for each channel", Change::Live};
constexpr TextProperty kLiveLocation{
    kTapsLocation.name, "A text, .npy or sound file of the filter's taps", Change::Live};
constexpr TextProperty kDelays{
    "delays", "Each channel's delay in samples, which may be fractional or negative", Change::Live};
constexpr TextProperty kBypassChannels{
    "bypass-channels", "Channels that pass unfiltered, counted from 0: \"0,4-7,384\""};
constexpr ChoiceProperty<FilterType> kType{
    "type",
    "The filter to design with a Kaiser window",
    "FirType",
    std::span(kFilterTypeNames).first(static_cast<std::size_t>(FilterType::Bandstop) + 1),
    FilterType::None,
    Change::Live};
constexpr RealProperty kCutoff{"cutoff", "Where the gain is a half, or the lower edge of a band",
                               "Hz",     kCutoffRange,
                               0,        Change::Live};
constexpr RealProperty kCutoffHigh{"cutoff-high", "The upper edge of a band", "Hz", kCutoffRange, 0,
                                   Change::Live};
constexpr RealProperty kTransition{
    "transition",
    "The width from pass to stop, of a design or of the resampling filter; 0 is automatic",
    "Hz",
    kCutoffRange,
    0,
    Change::Live};
constexpr RealProperty kAttenuation{
    "attenuation",
    "The depth of the stopband; if set, also that of the resampling filter",
    "dB",
    kFirAttenuationRange,
    kDefaultFirAttenuation,
    Change::Live};
constexpr RealProperty kFrequencyOffset{"frequency-offset",
                                        "The frequency of an IQ signal that is first moved to 0",
                                        "Hz",
                                        kFrequencyOffsetRange,
                                        0,
                                        Change::Live};
constexpr IntProperty kInterpolation{"interpolation", "Multiplies the rate", "ratio",
                                     kResamplingRange, 1};
constexpr IntProperty kDecimation{"decimation", "Divides the rate", "ratio", kResamplingRange, 1};

FirDesign designOf(const Settings& settings) {
  return {settings[kType], settings[kCutoff], settings[kCutoffHigh], settings[kTransition],
          settings.isSet(kAttenuation.name) ? std::optional(settings[kAttenuation]) : std::nullopt};
}

// While playing, the source of taps that was set last wins.
std::string_view sourceOf(const Settings& settings) {
  return sourceOfTaps(settings, settings.source(kType.name, settings[kType] != FilterType::None));
}

void readTaps(const Settings& settings, std::string_view source, FirSettings& fir) {
  Matrix taps;
  if (source == kTaps.name) {
    taps = parseMatrix(kTaps.name, settings[kTaps]);
  } else if (isSoundFile(settings[kTapsLocation])) {
    Sound sound = readSoundFile(settings[kTapsLocation]);
    taps = std::move(sound.samples);
    fir.tapsRate = sound.rate;
  } else {
    taps = readMatrix(settings[kTapsLocation]);
  }
  if (taps.planes > 1) throw SettingError(source, ": taps are [tap][channel], but have three axes");
  // One row of numbers is a list, as one column is.
  if (taps.rows() > 1 || fir.tapsRate != 0) fir.tapColumns = static_cast<int>(taps.columns);
  fir.taps = std::move(taps.values);
  fir.imaginaryTaps = std::move(taps.imaginary);
}

FirSettings firSettingsOf(const Settings& settings) {
  FirSettings fir{
      .interpolation = settings[kInterpolation],
      .decimation = settings[kDecimation],
      .frequencyOffset = settings[kFrequencyOffset],
      .outputFormat = settings[kOutputFormat],
      .bypassChannels = parseChannelList(kBypassChannels.name, settings[kBypassChannels])};
  if (!settings[kDelays].empty()) fir.delays = parseNumberList(kDelays.name, settings[kDelays]);
  const std::string_view source = sourceOf(settings);
  if (source == kTaps.name || source == kTapsLocation.name) {
    readTaps(settings, source, fir);
  } else {
    fir.design = designOf(settings);
  }
  return fir;
}

// A filter that knows the properties that its taps came from, and fades when they change.
class ConfiguredFilter final : public FirFilter {
 public:
  explicit ConfiguredFilter(const Setup& setup)
      : FirFilter(setup.queue, setup.input, firSettingsOf(setup.settings)),
        recipe_(recipeOf(setup.settings)) {}

  void follow(const Settings& settings) {
    Recipe recipe = recipeOf(settings);
    if (recipe == recipe_) return;
    retune(firSettingsOf(settings));
    recipe_ = std::move(recipe);
  }

 private:
  using Recipe = std::tuple<std::string_view, std::string, std::uint64_t, std::string, FirDesign>;

  // A file is read each time that it is named, since it may have changed.
  static Recipe recipeOf(const Settings& settings) {
    return {sourceOf(settings), settings[kTaps], settings.setOrder(kTapsLocation.name),
            settings[kDelays], designOf(settings)};
  }

  Recipe recipe_;
};

IdleRules idleRules(const Settings& settings) {
  const FilterType type = settings[kType];
  const bool given = hasTaps(settings) && sourceOf(settings) != kType.name;
  const bool resamples = settings[kInterpolation] != settings[kDecimation];
  return {{{kCutoff, kCutoffHigh, kTransition, kAttenuation}, given, "with given taps"},
          {{kCutoff, kCutoffHigh}, type == FilterType::None, "without a type"},
          {{kTransition, kAttenuation},
           type == FilterType::None && !resamples,
           "without a type or a change of rate"},
          {{kCutoffHigh}, !isBand(type), "without type=bandpass or bandstop"},
          {{kBypassChannels},
           !given && type == FilterType::None && !resamples && settings[kDelays].empty() &&
               settings[kFrequencyOffset] == 0,
           "while nothing is filtered"}};
}

class FirFilterElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    requireOneListOfTaps(settings);
    if (settings[kType] != FilterType::None && hasTaps(settings)) {
      throw SettingError(settings[kTaps].empty() ? kTapsLocation.name : kTaps.name, " and type=",
                         kFilterTypeNames.at(static_cast<std::size_t>(settings[kType])),
                         " are both set: a filter has one source of taps");
    }
    designOf(settings).validate();
    parseChannelList(kBypassChannels.name, settings[kBypassChannels]);
    input_ = {};
    announced_ = false;
    mustAnnounce_ = false;
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<ConfiguredFilter>(setup);
  }

  void retune(const Run& run) override {
    ConfiguredFilter& filter = filterOf(run);
    const double before = filter.frequencyOffset();
    filter.setFrequencyOffset(run.settings[kFrequencyOffset]);
    mustAnnounce_ |= filter.frequencyOffset() != before;
    filter.follow(run.settings);  // last, so that refused taps do not hold up the tuning
  }

  // A tuner upstream moves this one's centre too.
  void observeSerialized(const Run& run, GstEvent* event) override {
    if (const auto center = retunedCenterFrequency(event)) {
      input_ = run.op.inputFormat();
      inputCenter_ = center;
      mustAnnounce_ = true;
    }
  }

  // The event is sticky, so a new run, which may have new caps, replaces the last one.
  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override {
    if (!mustAnnounce_ && !(announced_ && run.op.framesIn() == 0)) return;
    if (run.op.inputFormat() != input_) {
      input_ = run.op.inputFormat();
      inputCenter_ = input_.centerFrequency;
    }
    const double offset = filterOf(run).frequencyOffset();
    pushEvent(makeRetuneEvent(offset, inputCenter_ ? *inputCenter_ + offset : inputCenter_));
    announced_ = true;
    mustAnnounce_ = false;
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings, idleRules(run.settings));
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& settings) const override {
    std::vector<const char*> fields{"format", "channels", "channel-mask"};
    if (settings[kInterpolation] == settings[kDecimation]) fields.push_back("rate");
    return fields;
  }

 private:
  static ConfiguredFilter& filterOf(const Run& run) {
    return static_cast<ConfiguredFilter&>(run.op);
  }

  StreamFormat input_;  // the one to which inputCenter_ belongs
  std::optional<double> inputCenter_;
  bool announced_ = false;
  bool mustAnnounce_ = false;
};

}  // namespace

ElementInfo firFilterElement() {
  return {"cudafirfilter",
          "FirFilter",
          "FIR filter, tuner and resampler",
          "Filter/Effect/Converter/Audio",
          "Tunes, filters and resamples audio or IQ, on CUDA or the CPU",
          {StreamKind::Audio, StreamKind::Iq},
          {StreamKind::Audio, StreamKind::Iq},
          {kLiveTaps, kLiveLocation, kType, kCutoff, kCutoffHigh, kTransition, kAttenuation,
           kFrequencyOffset, kInterpolation, kDecimation, kDelays, kBypassChannels, kOutputFormat},
          createElement<FirFilterElement>};
}

}  // namespace cudadsp::gst
