#include "gpucore/operators/demodulator.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"

namespace cudadsp::gst {
namespace {

constexpr ChoiceProperty<DemodMode> kMode{
    "mode", "The frequency, the magnitude, I and Q, a sideband, or a stereo broadcast", "DemodMode",
    kDemodModeNames, DemodSettings{}.mode};
constexpr RealProperty kDeviation{"deviation", "The frequency that reads as 1.0 in FM", "Hz",
                                  kDeviationRange, DemodSettings{}.deviation};
constexpr RealProperty kDeemphasis{
    "deemphasis", "The time constant of FM's treble cut, 50 or 75 in broadcasts; 0 is none",
    "microseconds", kDeemphasisRange, DemodSettings{}.deemphasis};
constexpr RealProperty kSquelch{"squelch",
                                "Mute a channel whose IQ is weaker; -200 is off",
                                "dBFS",
                                kSquelchRange,
                                kSquelchRange.lowest,
                                Change::Live};
constexpr FlagProperty kAgc{"agc", "Bring each channel's peaks to half of full scale", false};

DemodSettings demodSettings(const Settings& settings) {
  return {settings[kMode], settings[kDeviation], settings[kDeemphasis], settings[kSquelch],
          settings[kAgc]};
}

class DemodElement final : public Element {
 public:
  using Element::Element;

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<Demodulator>(setup.queue, setup.input, demodSettings(setup.settings),
                                         [this](const Activity& activity) { post(activity); });
  }

  // A squelch adds latency, so only its level changes without a break.
  [[nodiscard]] bool needsNewOperator(const Operator& op, const Settings& next) const override {
    const double level = next[kSquelch];
    return level >= kSquelchRange.lowest && level <= kSquelchRange.highest &&
           demodSettings(next).squelches() != static_cast<const Demodulator&>(op).squelches();
  }

  void retune(const Run& run) override {
    auto& demodulator = static_cast<Demodulator&>(run.op);
    if (demodulator.squelches() && demodSettings(run.settings).squelches()) {
      demodulator.setSquelch(run.settings[kSquelch]);
    }
  }

  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override { run_.emplace(run); }
  void beforeDrain(const Run& run) override { run_.emplace(run); }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    const bool isFm = demodSettings(run.settings).isFm();
    return idleAmong(run.settings,
                     {{{kDeviation, kDeemphasis}, !isFm, "without mode=fm or fm-stereo"}});
  }

  // Not the rate, which IQ caps may hold as a double that would match no audio rate.
  [[nodiscard]] std::vector<const char*> keptFields(const Settings& settings) const override {
    if (demodSettings(settings).outputsPerChannel() > 1) return {"format"};
    return {"format", "channels"};
  }

 private:
  void post(const Activity& activity) const {
    if (!run_) return;
    const GstSegment* segment = &run_->timeline.segment;
    const GstClockTime time = run_->timeline.timeOf(activity.frame, run_->op.inputFormat());
    GstStructure* fields =
        gst_structure_new("cudadsp-activity",                               //
                          "channel", G_TYPE_INT, activity.channel,          //
                          "open", G_TYPE_BOOLEAN, gboolean{activity.open},  //
                          "level", G_TYPE_DOUBLE, activity.level,           //
                          "timestamp", G_TYPE_UINT64, time,                 //
                          "stream-time", G_TYPE_UINT64,
                          gst_segment_to_stream_time(segment, GST_FORMAT_TIME, time),  //
                          "running-time", G_TYPE_UINT64,
                          gst_segment_to_running_time(segment, GST_FORMAT_TIME, time), nullptr);
    gst_element_post_message(owner(), gst_message_new_element(GST_OBJECT_CAST(owner()), fields));
  }

  std::optional<Run> run_;  // valid while the operator works, which is when it tells of activity
};

}  // namespace

ElementInfo demodElement() {
  return {"cudademod",
          "Demod",
          "FM, AM and sideband demodulator",
          "Filter/Converter/Audio",
          "Turns each channel of IQ into audio, on CUDA or the CPU",
          {StreamKind::Iq},
          {StreamKind::Audio},
          {kMode, kDeviation, kDeemphasis, kSquelch, kAgc, kOutputFormat},
          createElement<DemodElement>};
}

}  // namespace cudadsp::gst
