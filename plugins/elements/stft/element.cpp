#include "gpucore/operators/stft/stft.h"

#include <array>
#include <climits>
#include <optional>
#include <span>

#include "gpucore/operators/stft/metered.h"
#include "plugins/base/element.h"
#include "plugins/common/caps.h"
#include "plugins/common/retune_event.h"
#include "plugins/elements/stft/properties.h"
#include "plugins/elements/stft/spectrum_message.h"

namespace cudadsp::gst {
namespace {

constexpr ChoiceProperty<SpectrumOutput> kOutput{
    .name = "output",
    .blurb = "What a bin holds; a full-scale tone reads 0 in dbfs, and psd is a density per hertz",
    .typeName = "StftOutput",
    .names = std::span(kSpectrumOutputNames).first<static_cast<int>(SpectrumOutput::Psd) + 1>(),
    .initial = SpectrumOutput::Complex};

constexpr IntProperty kAverage{.name = "average",
                               .blurb = "How many frames become one, in power; 0 is the whole run",
                               .unit = "frames",
                               .range = kAverageRange,
                               .initial = 1};

constexpr ChoiceProperty<AverageMode> kAverageMode{.name = "average-mode",
                                                   .blurb = "How those frames become one",
                                                   .typeName = "AverageMode",
                                                   .names = kAverageModeNames,
                                                   .initial = AverageMode::Mean};

constexpr FlagProperty kShift{
    .name = "shift", .blurb = "Put the negative frequencies of IQ first", .initial = false};

// These are the stock spectrum element's.
constexpr FlagProperty kPostMessages{
    .name = "post-messages",
    .blurb =
        "Post a spectrum message for each interval; if never set, bands or threshold implies it",
    .initial = false,
    .change = Change::Live};

constexpr CountProperty kInterval{.name = "interval",
                                  .blurb = "The time that each message covers",
                                  .unit = "nanoseconds",
                                  .change = Change::Live,
                                  .initial = MeterSettings{}.interval};

constexpr FlagProperty kMultiChannel{.name = "multi-channel",
                                     .blurb = "Messages hold each channel, not the mean of all",
                                     .initial = false,
                                     .change = Change::Live};

constexpr FlagProperty kMessageMagnitude{.name = "message-magnitude",
                                         .blurb = "Messages have a magnitude field",
                                         .initial = true,
                                         .change = Change::Live};

constexpr FlagProperty kMessagePhase{.name = "message-phase",
                                     .blurb = "Messages have a phase field",
                                     .initial = false,
                                     .change = Change::Live};

constexpr IntProperty kThreshold{.name = "threshold",
                                 .blurb = "The lowest level in messages",
                                 .unit = "dBFS",
                                 .range = {INT_MIN, 0},
                                 .initial = static_cast<int>(kDbfsFloor),
                                 .change = Change::Live};

constexpr IntProperty kBands{
    .name = "bands",
    .blurb = "Another way to set fft-size: by the count of bins; 0 leaves it alone",
    .unit = "bins",
    .range = {0, kStftSizeRange.highest / 2 + 1},
    .initial = 0};

bool bandsSetTheSize(const Settings& settings) {
  return lastSet({settings.source(kBands.name, settings[kBands] != 0),
                  settings.source(stft::kFftSize.name, true)}) == kBands.name;
}

StftSettings stftSettings(const Settings& settings, bool iq) {
  StftSettings stft = stft::framingSettings(settings);
  stft.output = settings[kOutput];
  stft.average = settings[kAverage];
  stft.averageMode = settings[kAverageMode];
  stft.shift = settings[kShift];
  const int bands = settings[kBands];
  if (bands == 1) throw SettingError("bands=1: must be 0, or 2 or more");
  if (bandsSetTheSize(settings)) stft.fftSize = iq ? bands : 2 * (bands - 1);
  return stft;
}

// The stock element posts unless it is told not to, and its settings give its applications away.
bool postsMessages(const Settings& settings) {
  if (settings.isSet(kPostMessages.name)) return settings[kPostMessages];
  return settings[kBands] != kBands.initial || settings[kThreshold] != kThreshold.initial;
}

std::optional<MeterSettings> meterSettings(const Settings& settings) {
  const MeterSettings meter{settings[kInterval], settings[kMultiChannel], settings[kMessagePhase]};
  meter.validate();
  return postsMessages(settings) ? std::optional(meter) : std::nullopt;
}

// The stock element passes audio on, so an application written for it may play what comes out.
bool passesAudioOn(const Setup& setup) {
  const Owned<GstCaps> spectra = templateCaps(std::array{StreamKind::Spectrum});
  if (gst_caps_can_intersect(setup.downstream, spectra.get()) != FALSE) return false;
  if (postsMessages(setup.settings) || setup.settings.isSet(kPostMessages.name)) return true;
  throw FormatError(
      "the next element takes no application/x-spectrum; to measure audio and pass it on "
      "unchanged, set post-messages=true");
}

IdleRules idleRules(const Run& run) {
  using namespace stft;
  const Settings& settings = run.settings;
  const bool passesOn = run.op.outputFormat().kind != StreamKind::Spectrum;
  const bool posts = postsMessages(settings);
  return withFramingRules(
      settings,
      {{{kOutput, kAverage, kAverageMode, kCenter, kPadMode},
        passesOn,
        "while audio passes through, because the next element takes no spectrum"},
       {{kFftSize, kBands, kHop, kWindow, kWindowSymmetric, kKaiserBeta, kWindowLength,
         kWindowLocation, kDetrend},
        passesOn && !posts,
        "while audio passes through with post-messages=false"},
       {{kInterval, kMultiChannel, kMessageMagnitude, kMessagePhase, kThreshold},
        !posts,
        "without post-messages=true"},
       {{kThreshold}, !settings[kMessageMagnitude], "with message-magnitude=false"},
       {{kPadMode}, !settings[kCenter], "with center=false"},
       {{kAverageMode}, settings[kAverage] == 1, "with average=1"},
       {{kShift},
        run.op.inputFormat().kind != StreamKind::Iq,
        "on audio, which has no negative frequencies"},
       {{kFftSize}, bandsSetTheSize(settings), "because bands was set after it"},
       {{kBands}, !bandsSetTheSize(settings), "on the size, because fft-size was set after it"}});
}

class StftElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    stftSettings(settings, false).validate();
    tunedInput_ = {};
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const StftSettings stft = stftSettings(setup.settings, setup.input.kind == StreamKind::Iq);
    auto inner =
        passesAudioOn(setup) ? nullptr : std::make_unique<Stft>(setup.queue, setup.input, stft);
    auto metered = std::make_unique<Metered>(setup.queue, setup.input, stft, std::move(inner),
                                             [this](const Levels& levels) { post(levels); });
    metered->setMeter(meterSettings(setup.settings));
    return metered;
  }

  void retune(const Run& run) override {
    static_cast<Metered&>(run.op).setMeter(meterSettings(run.settings));
  }

  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override {
    run_.emplace(run);
    followCaps(run.op.inputFormat());
  }

  void observeSerialized(const Run& run, GstEvent* event) override {
    followCaps(run.op.inputFormat());
    const std::optional<double> frequency = retunedCenterFrequency(event);
    if (frequency && tunedInput_.kind == StreamKind::Iq) centerFrequency_ = frequency;
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings, idleRules(run));
  }

 private:
  void followCaps(const StreamFormat& input) {
    if (input == tunedInput_) return;
    tunedInput_ = input;
    centerFrequency_ = input.centerFrequency;
  }

  void post(const Levels& levels) const {
    if (!run_) return;
    const auto& [op, timeline, settings] = *run_;
    const SpectrumMessageStyle style{
        settings[kInterval],         settings[kMultiChannel],
        settings[kMessageMagnitude], static_cast<float>(settings[kThreshold]),
        op.inputFormat().rate,       centerFrequency_};
    Owned<GstStructure> structure = makeSpectrumStructure(
        levels, style, timeline.segment, timeline.timeOf(levels.firstSample, op.inputFormat()));
    gst_element_post_message(
        owner(), gst_message_new_element(GST_OBJECT_CAST(owner()), structure.release()));
  }

  std::optional<Run> run_;   // valid while the operator processes, which is when levels come
  StreamFormat tunedInput_;  // the one to which centerFrequency_ belongs
  std::optional<double> centerFrequency_;
};

}  // namespace

ElementInfo stftElement() {
  return {.name = "cudastft",
          .typeName = "Stft",
          .title = "Short-time Fourier transform",
          .classification = "Filter/Analyzer/Audio",
          .description = "Turns audio or IQ into spectra of overlapping, windowed frames",
          .inputs = {StreamKind::Audio, StreamKind::Iq},
          .outputs = {StreamKind::Spectrum, StreamKind::Audio},
          .properties = stft::withFramingProperties(
              {kOutput, kAverage, kAverageMode, kShift, kPostMessages, kInterval, kMultiChannel,
               kMessageMagnitude, kMessagePhase, kThreshold, kBands}),
          .create = createElement<StftElement>};
}

}  // namespace cudadsp::gst
