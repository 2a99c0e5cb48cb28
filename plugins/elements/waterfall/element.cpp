#include "gpucore/operators/waterfall/waterfall.h"

#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"
#include "plugins/common/retune_event.h"
#include "plugins/elements/waterfall/axes.h"
#include "plugins/elements/waterfall/picture_outlet.h"
#include "plugins/elements/waterfall/preroll.h"
#include "plugins/elements/waterfall/video_choice.h"

namespace cudadsp::gst {
namespace {

using namespace waterfall;

constexpr ChoiceProperty<Mode> kMode{
    .name = "mode",
    .blurb = "A moving picture of the recent past, or one picture of the whole stream at its end",
    .typeName = "WaterfallMode",
    .names = kModeNames,
    .initial = Mode::Scroll};
constexpr ChoiceProperty<Orientation> kOrientation{.name = "orientation",
                                                   .blurb = "The direction of the time axis",
                                                   .typeName = "WaterfallOrientation",
                                                   .names = kOrientationNames,
                                                   .initial = Orientation::Vertical};
constexpr ChoiceProperty<FrequencyScale> kFrequencyScale{
    .name = "frequency-scale",
    .blurb = "The spacing of frequencies; linear gives each bin or mel band the same room",
    .typeName = "FrequencyScale",
    .names = kFrequencyScaleNames,
    .initial = FrequencyScale::Linear};
constexpr ChoiceProperty<Colormap> kColormap{.name = "colormap",
                                             .blurb = "The colours, from quiet to loud",
                                             .typeName = "Colormap",
                                             .names = kColormapNames,
                                             .initial = Colormap::Inferno,
                                             .change = Change::Live};
constexpr RealProperty kMinDb{
    .name = "min-db",
    .blurb = "The level of the darkest colour; -500 follows the noise floor",
    .unit = "dB",
    .range = kDbRange,
    .initial = kDbRange.lowest,
    .change = Change::Live};
constexpr RealProperty kMaxDb{.name = "max-db",
                              .blurb = "The level of the lightest colour; 500 follows the peak",
                              .unit = "dB",
                              .range = kDbRange,
                              .initial = kDbRange.highest,
                              .change = Change::Live};
constexpr IntProperty kChannel{.name = "channel",
                               .blurb = "The channel to draw",
                               .unit = "index",
                               .range = {0, kChannelRange.highest - 1},
                               .initial = 0};
constexpr IntProperty kScrollStep{.name = "scroll-step",
                                  .blurb = "How far each picture scrolls",
                                  .unit = "pixels",
                                  .range = kScrollStepRange,
                                  .initial = 1};
constexpr Range<double> kFrequencyRange{-1e12, 1e12};
constexpr RealProperty kMinFrequency{.name = "min-frequency",
                                     .blurb = "The lowest frequency to draw, as the labels read",
                                     .unit = "Hz",
                                     .range = kFrequencyRange,
                                     .initial = kFrequencyRange.lowest};
constexpr RealProperty kMaxFrequency{.name = "max-frequency",
                                     .blurb = "The highest frequency to draw, as the labels read",
                                     .unit = "Hz",
                                     .range = kFrequencyRange,
                                     .initial = kFrequencyRange.highest};
constexpr FlagProperty kTrace{
    .name = "trace",
    .blurb = "Draw the present spectrum, its mean and its peak hold above the waterfall",
    .initial = false};
constexpr FlagProperty kAxes{
    .name = "axes", .blurb = "Label frequency, time and level", .initial = true};
constexpr TextProperty kTitle{.name = "title", .blurb = "Plain text to write above the plot"};

// Nothing for the default, which is automatic.
std::optional<double> limitOf(const Settings& settings, const RealProperty& property) {
  const double value = settings[property];
  return value == property.initial ? std::nullopt : std::optional(value);
}

Colours coloursOf(const Settings& settings) {
  return {settings[kColormap], {limitOf(settings, kMinDb), limitOf(settings, kMaxDb)}};
}

Waterfall& waterfallOf(const Run& run) { return static_cast<Waterfall&>(run.op); }

class WaterfallElement final : public Element {
 public:
  using Element::Element;

  void getReady(const Settings& settings, GstPad* srcPad) override {
    if (settings[kMode] == Mode::Whole) excuseSinksBehindEncoders(srcPad);
  }

  std::unique_ptr<Outlet> makeOutlet(GstPad* srcPad, SharedState& shared) override {
    auto outlet = std::make_unique<PictureOutlet>(srcPad, shared, lateBefore_);
    outlet_ = outlet.get();
    return outlet;
  }

  void start(const Settings& settings) override {
    coloursOf(settings).limits.validate();
    acceptedLimits_.reset();
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const Settings& settings = setup.settings;
    WaterfallSettings chosen{
        .video = setup.output.value_or(StreamFormat{}).video,
        .mode = settings[kMode],
        .orientation = settings[kOrientation],
        .frequencyScale = settings[kFrequencyScale],
        .channel = settings[kChannel],
        .scrollStep = settings[kScrollStep],
        .colours = coloursOf(settings),
        .trace = settings[kTrace],
        .frequencies = {limitOf(settings, kMinFrequency), limitOf(settings, kMaxFrequency)},
    };
    // A receiver that is tuned away from the limits must not stop for that.
    const bool tunedAway = acceptedLimits_ == chosen.frequencies &&
                           chosen.channel < setup.input.channels && !chosen.axisFor(setup.input);
    const FrequencyLimits limits = chosen.frequencies;
    if (tunedAway) chosen.frequencies = {};
    chosen.validate(setup.input);
    acceptedLimits_ = limits;
    tunedAway_ = tunedAway;
    const Owned<gchar> title(g_utf8_make_valid(settings[kTitle].c_str(), -1));
    return makeWaterfall(setup.queue, setup.input, chosen,
                         settings[kAxes] ? makeAxes(setup.input, chosen, title.get()) : nullptr);
  }

  [[nodiscard]] std::optional<StreamFormat> fixateOutput(const StreamFormat& input,
                                                         const Settings& settings,
                                                         const GstCaps* downstream) const override {
    return StreamFormat{.kind = StreamKind::Video,
                        .video = chooseVideo(downstream, input, settings[kMode])};
  }

  bool handOver(const Operator& previous, Operator& next) override {
    return static_cast<Waterfall&>(next).takeOver(static_cast<const Waterfall&>(previous));
  }

  [[nodiscard]] bool fillsHoles(const Settings& settings) const override {
    return settings[kMode] == Mode::Scroll;
  }

  void retune(const Run& run) override { waterfallOf(run).setColours(coloursOf(run.settings)); }

  void beforeProcess(const Run& run, std::int64_t inputFrames) override {
    outlet_->setStill(run.settings[kMode] == Mode::Whole);
    waterfallOf(run).omitOutputBefore(outlet_->skipLate(run.op.outputFrames(inputFrames)));
    if (run.op.framesIn() > 0) return;
    guint64 time = 0;
    const int sign = gst_segment_to_stream_time_full(&run.timeline.segment, GST_FORMAT_TIME,
                                                     run.timeline.anchor, &time);
    waterfallOf(run).startRunAt(sign * static_cast<double>(time) / GST_SECOND);
  }

  void beforeDrain(const Run& run) override { waterfallOf(run).announceBreak(); }

  void observeUpstream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) != GST_EVENT_QOS) return;
    GstClockTimeDiff lateness = 0;
    GstClockTime time = 0;
    gst_event_parse_qos(event, nullptr, nullptr, &lateness, &time);
    lateBefore_ = GST_CLOCK_TIME_IS_VALID(time) && lateness > 0 ? time + lateness : 0;
  }

  void observeSerialized(const Run& run, GstEvent* event) override {
    if (const std::optional<double> center = retunedCenterFrequency(event)) {
      waterfallOf(run).retune(*center, retunedChannelFrequencies(event));
    }
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    const Settings& settings = run.settings;
    return idleAmong(
        settings,
        {{{kScrollStep}, settings[kMode] == Mode::Whole, "with mode=whole"},
         {{kMinFrequency, kMaxFrequency}, tunedAway_, "while the band lies outside the limits"},
         {{kTitle}, !settings[kAxes], "with axes=false"},
         {{kAxes, kTitle},
          settings[kAxes] && !hasRoomForAxes(run.op.outputFormat().video),
          "on a picture that is too small for labels"}});
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {};
  }

 private:
  PictureOutlet* outlet_ = nullptr;  // while the element is started
  std::optional<FrequencyLimits> acceptedLimits_;
  bool tunedAway_ = false;
  std::atomic<GstClockTime> lateBefore_ = 0;
};

}  // namespace

ElementInfo waterfallElement() {
  return {
      .name = "cudawaterfall",
      .typeName = "Waterfall",
      .title = "Waterfall and spectrogram",
      .classification = "Visualization",
      .description = "Draws a spectrum over time, as a moving picture or as one still",
      .inputs = {StreamKind::Spectrum},
      .outputs = {StreamKind::Video},
      .properties = {kMode, kOrientation, kFrequencyScale, kColormap, kMinDb, kMaxDb, kChannel,
                     kScrollStep, kMinFrequency, kMaxFrequency, kTrace, kAxes, kTitle},
      .create = createElement<WaterfallElement>,
  };
}

}  // namespace cudadsp::gst
