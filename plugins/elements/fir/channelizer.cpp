#include "gpucore/operators/fir/channelizer.h"

#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"
#include "plugins/elements/fir/taps_properties.h"

namespace cudadsp::gst {
namespace {

constexpr IntProperty kChannels{"channels", "How many equally spaced channels come out", "channels",
                                kChannelRange, 16};
constexpr IntProperty kTapsPerChannel{
    "taps-per-channel", "The length of the designed low-pass, over the number of channels", "taps",
    kTapsPerChannelRange, 12};
constexpr IntProperty kOversample{
    "oversample", "Each channel's rate, over the spacing of the channels: 1, 2 or 4", "ratio",
    kOversampleRange, 1};

class ChannelizerElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override { requireOneListOfTaps(settings); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const Settings& settings = setup.settings;
    return std::make_unique<Channelizer>(
        setup.queue, setup.input,
        ChannelizerSettings{settings[kChannels], settings[kTapsPerChannel],
                            tapsFrom(settings, sourceOfTaps(settings)), settings[kOversample]});
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings, {{{kTapsPerChannel}, hasTaps(run.settings), "with given taps"}});
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {"format"};
  }
};

}  // namespace

ElementInfo channelizerElement() {
  return {"cudachannelizer",
          "Channelizer",
          "Polyphase channelizer",
          "Filter/Converter",
          "Splits one IQ channel into equally spaced narrow ones, on CUDA or the CPU",
          {StreamKind::Iq},
          {StreamKind::Iq},
          {kChannels, kOversample, kTapsPerChannel, kTaps, kTapsLocation},
          createElement<ChannelizerElement>};
}

}  // namespace cudadsp::gst
