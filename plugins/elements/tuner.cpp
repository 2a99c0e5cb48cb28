#include "gpucore/operators/tuner/tuner.h"

#include "gpucore/files/numbers.h"
#include "plugins/base/element.h"
#include "plugins/base/neighbours.h"
#include "plugins/common/retune_event.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kFrequencies{
    "frequencies",
    "Hz, one for each output channel: absolute if the input has a center-frequency, else offsets",
    Change::Live};
constexpr TextProperty kBandwidth{"bandwidth",
                                  "Hz, one for all channels or one for each; 12500 unless set"};
constexpr RealProperty kRate{"rate", "The output's rate; 0 is twice the widest bandwidth", "Hz",
                             kTunerRateRange, 0};

std::vector<double> numbersIn(const Settings& settings, const TextProperty& property,
                              std::vector<double> unset) {
  return settings[property].empty() ? std::move(unset)
                                    : parseNumberList(property.name, settings[property]);
}

TunerSettings tunerSettingsOf(const Settings& settings) {
  return {numbersIn(settings, kFrequencies, {}),
          numbersIn(settings, kBandwidth, {kDefaultTunerBandwidth}), settings[kRate]};
}

class TunerElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& /*settings*/) override {
    retunedInput_.reset();
    heard_.clear();
    announced_ = false;
    mustAnnounce_ = false;
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    TunerSettings settings = tunerSettingsOf(setup.settings);
    settings.mayLieOutside = settings.frequencies == heard_;
    settings.live = hasLiveSource(Owned<GstPad>(gst_element_get_static_pad(owner(), "sink")).get());
    if (retunedInput_ == setup.input) settings.centerFrequency = inputCenter_;
    return std::make_unique<Tuner>(setup.queue, setup.input, settings);
  }

  void retune(const Run& run) override {
    const std::vector<double> frequencies = numbersIn(run.settings, kFrequencies, {});
    if (frequencies == tunerOf(run).frequencies()) return;
    tunerOf(run).setFrequencies(frequencies);
    mustAnnounce_ = true;
  }

  // The event speaks of the input, so downstream must hear of the output after it.
  void observeSerialized(const Run& run, GstEvent* event) override {
    if (!gst_event_has_name(event, kRetuneEventName)) return;
    mustAnnounce_ = true;
    if (const auto center = retunedCenterFrequency(event)) {
      tunerOf(run).setCenterFrequency(*center);
      retunedInput_ = run.op.inputFormat();
      inputCenter_ = *center;
    }
  }

  // The event is sticky, so a new run, which may have new caps, replaces the last one.
  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override {
    if (!mustAnnounce_ && run.op.framesIn() > 0) return;
    heard_ = tunerOf(run).frequencies();
    if (!mustAnnounce_ && !announced_) return;
    pushEvent(makeRetuneEvent(tunerOf(run).frequencies(), tunerOf(run).centerFrequency()));
    announced_ = true;
    mustAnnounce_ = false;
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {"format"};
  }

 private:
  static Tuner& tunerOf(const Run& run) { return static_cast<Tuner&>(run.op); }

  std::optional<StreamFormat> retunedInput_;  // the one to which inputCenter_ belongs
  double inputCenter_ = 0;
  std::vector<double> heard_;  // the frequencies that ran last, which new caps may leave behind
  bool announced_ = false;
  bool mustAnnounce_ = false;
};

}  // namespace

ElementInfo tunerElement() {
  return {"cudatuner",
          "Tuner",
          "Bank of receivers",
          "Filter/Converter",
          "Takes narrow channels at any frequencies out of one IQ channel, on CUDA or the CPU",
          {StreamKind::Iq},
          {StreamKind::Iq},
          {kFrequencies, kBandwidth, kRate},
          createElement<TunerElement>};
}

}  // namespace cudadsp::gst
