#include "gpucore/format/channel_list.h"
#include "gpucore/operators/channels/referencer.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"

namespace cudadsp::gst {
namespace {

constexpr ChoiceProperty<ReferenceMode> kMode{"mode", "What is subtracted from each frame",
                                              "ReferenceMode", kReferenceModeNames,
                                              ReferenceMode::Median};
constexpr TextProperty kGroups{"groups",
                               "Lists of channels that each get a reference: \"0-95;96-191\""};
constexpr TextProperty kBypassChannels{
    "bypass-channels", "Channels that are neither counted nor changed, from 0: \"0,4-7,384\""};

ReferenceSettings referenceOf(const Settings& settings) {
  return {settings[kMode], parseChannelGroups(kGroups.name, settings[kGroups]),
          parseChannelList(kBypassChannels.name, settings[kBypassChannels]),
          settings[kOutputFormat]};
}

class ReferenceElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override { referenceOf(settings); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<Referencer>(setup.queue, setup.input, referenceOf(setup.settings));
  }
};

}  // namespace

ElementInfo referenceElement() {
  return {"cudareference",
          "Reference",
          "Common reference",
          "Filter/Effect/Audio",
          "Subtracts the median or the mean across channels, on CUDA or the CPU",
          {StreamKind::Audio},
          {StreamKind::Audio},
          {kMode, kGroups, kBypassChannels, kOutputFormat},
          createElement<ReferenceElement>};
}

}  // namespace cudadsp::gst
