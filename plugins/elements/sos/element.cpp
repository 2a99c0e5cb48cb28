#include "plugins/base/element.h"
#include "gpucore/format/channel_list.h"
#include "plugins/base/common_properties.h"
#include "plugins/common/messages.h"
#include "plugins/elements/sos/properties.h"
#include "plugins/elements/sos/tuner.h"

namespace cudadsp::gst {
namespace {

constexpr ChoiceProperty<FilterStart> kStart{
    "start", "From rest, or as if the first sample had always been there", "FilterStart",
    kFilterStartNames, FilterStart::Rest};
constexpr FlagProperty kZeroPhase{
    "zero-phase", "Filter forward and backward, at a latency of twice the settling length", false};
constexpr ChoiceProperty<EdgePadding> kPadding{
    "padding", "How far zero phase continues the stream beyond its ends", "EdgePadding",
    kEdgePaddingNames, EdgePadding::Scipy};
constexpr TextProperty kBypassChannels{
    "bypass-channels", "Channels that pass unfiltered, counted from 0: \"0,4-7,384\""};
constexpr FlagProperty kTune{
    "tune", "Time the kernel's shapes on this card and take the fastest; the last bits then vary",
    false};
constexpr TextProperty kActiveSos{"active-sos", "The sections that run, in the form that sos takes",
                                  Change::ReadOnly};
constexpr CountProperty kSettlingSamples{
    "settling-samples", "The length of the impulse response, down to rounding", "samples"};

class SosFilterElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    parseChannelList(kBypassChannels.name, settings[kBypassChannels]);
    tuner_.start(settings);
  }

  void stop() noexcept override { tuner_.stop(); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const Settings& settings = setup.settings;
    auto filter = tuner_.makeFilter(
        setup.queue, setup.input,
        {.start = settings[kStart],
         .zeroPhase = settings[kZeroPhase],
         .padding = settings[kPadding],
         .outputFormat = settings[kOutputFormat],
         .bypassChannels = parseChannelList(kBypassChannels.name, settings[kBypassChannels]),
         .tune = settings[kTune]},
        lastCoefficientChange(settings));
    publishFilters(*filter);
    backend_ = setup.queue.device().backend();
    return filter;
  }

  void settingChanged(const Settings& settings, std::string_view name) override {
    if (!isCoefficientProperty(name)) return;
    try {
      settings.checkRanges();
    } catch (const SettingError&) {
      return;  // the base element reports it
    }
    tuner_.request(settings);
  }

  // Here and not in `retune`, which may come while the new coefficients are still being prepared.
  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override {
    if (changesAreWaiting()) return;  // these samples came before the change
    auto& filter = static_cast<SosFilter&>(run.op);
    warnIfRefused(owner(), [&] {
      if (tuner_.apply(filter)) publishFilters(filter);
    });
    if (const auto warning = tuner_.takeWarning(filter.inputFormat())) {
      postWarning(owner(), *warning);
    }
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    const Settings& settings = run.settings;
    IdleRules rules = coefficientRules(settings);
    rules.insert(rules.end(), {{{kStart},
                                settings[kZeroPhase],
                                "with zero-phase=true, except on a channel that is reset"},
                               {{kPadding}, !settings[kZeroPhase], "without zero-phase=true"},
                               {{kTune}, backend_ == Backend::Cpu, "on the CPU"}});
    return idleAmong(settings, rules);
  }

 private:
  void publishFilters(const SosFilter& filter) const {
    publish(kActiveSos.name, filter.cascade()->given.format());
    publish(kSettlingSamples.name, static_cast<std::uint64_t>(filter.memoryFrames()));
  }

  SosTuner tuner_;
  Backend backend_ = Backend::Cpu;
};

}  // namespace

ElementInfo sosFilterElement() {
  std::vector<Property> properties = coefficientProperties();
  properties.insert(properties.end(), {kStart, kZeroPhase, kPadding, kOutputFormat, kBypassChannels,
                                       kTune, kActiveSos, kSettlingSamples});
  return {.name = "cudasosfilter",
          .typeName = "SosFilter",
          .title = "IIR filter",
          .classification = "Filter/Effect/Audio",
          .description = "Filters audio or IQ through a cascade of second-order sections",
          .inputs = {StreamKind::Audio, StreamKind::Iq},
          .outputs = {StreamKind::Audio, StreamKind::Iq},
          .properties = std::move(properties),
          .create = createElement<SosFilterElement>};
}

}  // namespace cudadsp::gst
