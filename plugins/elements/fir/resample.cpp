#include <algorithm>
#include <climits>
#include <cmath>

#include "gpucore/format/channel_list.h"
#include "gpucore/operators/fir/resampler.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"
#include "plugins/common/caps.h"

namespace cudadsp::gst {
namespace {

constexpr RealProperty kRate{
    "rate", "The output's rate; 0 is the one that the next element takes", "Hz", {0, 1e12}, 0};
constexpr ChoiceProperty<ResampleQuality> kQuality{
    "quality", "high is flat to 0.91 of the lower Nyquist and stops 120 dB; medium, 0.8 and 80 dB",
    "ResampleQuality", kResampleQualityNames, ResampleQuality::High};
constexpr ChoiceProperty<ResamplePadding> kPadMode{
    "pad-mode", "What lies beyond the stream's ends: silence, or its first and last sample",
    "ResamplePadding", kResamplePaddingNames, ResamplePadding::Zeros};
constexpr TextProperty kBypassChannels{
    "bypass-channels", "Channels that take the nearest sample, counted from 0: \"0,4-7,384\""};

// Of the rates that a caps field allows, which are whole numbers or for IQ any.
double nearestIn(const GValue* rates, double wanted) {
  if (G_VALUE_HOLDS_INT(rates)) return g_value_get_int(rates);
  if (G_VALUE_HOLDS_DOUBLE(rates)) return g_value_get_double(rates);
  if (GST_VALUE_HOLDS_DOUBLE_RANGE(rates)) {
    return std::clamp(wanted, gst_value_get_double_range_min(rates),
                      gst_value_get_double_range_max(rates));
  }
  if (GST_VALUE_HOLDS_INT_RANGE(rates)) {
    const double step = gst_value_get_int_range_step(rates);
    return std::clamp<double>(std::round(wanted / step) * step, gst_value_get_int_range_min(rates),
                              gst_value_get_int_range_max(rates));
  }
  if (!GST_VALUE_HOLDS_LIST(rates)) return wanted;
  double nearest = INFINITY;
  for (guint index = 0; index < gst_value_list_get_size(rates); ++index) {
    const double rate = nearestIn(gst_value_list_get_value(rates, index), wanted);
    if (std::abs(rate - wanted) < std::abs(nearest - wanted)) nearest = rate;
  }
  return nearest;
}

// The input's own rate if any choice of downstream's has it, and else the nearest in its first.
double rateFor(const StreamFormat& input, const GstCaps* downstream) {
  const Owned<GstCaps> own = makeCaps({input});
  const char* kind = gst_structure_get_name(gst_caps_get_structure(own.get(), 0));
  std::optional<double> first;
  for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
    const GstStructure* choice = gst_caps_get_structure(downstream, index);
    if (gst_structure_has_name(choice, kind) == FALSE) continue;
    const GValue* rates = gst_structure_get_value(choice, "rate");
    const double rate = rates != nullptr ? nearestIn(rates, input.rate) : input.rate;
    if (rate == input.rate) return rate;
    if (!first) first = rate;
  }
  return first.value_or(input.rate);
}

class ResampleElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    parseChannelList(kBypassChannels.name, settings[kBypassChannels]);
  }

  [[nodiscard]] std::optional<StreamFormat> fixateOutput(const StreamFormat& input,
                                                         const Settings& settings,
                                                         const GstCaps* downstream) const override {
    StreamFormat output = input;
    output.rate = settings[kRate] != 0 ? settings[kRate] : rateFor(input, downstream);
    return output;
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const Settings& settings = setup.settings;
    ResamplerSettings resampler{
        .rate = setup.output ? setup.output->rate : settings[kRate],
        .quality = settings[kQuality],
        .padding = settings[kPadMode],
        .bypassChannels = parseChannelList(kBypassChannels.name, settings[kBypassChannels]),
        .outputFormat = settings[kOutputFormat]};
    // Buffers without timestamps are copied, and a float would not hold all 32 bits.
    if (resampler.rate == setup.input.rate && setup.input.type == SampleType::S32 &&
        resampler.outputFormat == OutputFormat::Auto &&
        gst_caps_can_intersect(makeCaps({setup.input}).get(), setup.downstream) != FALSE) {
      resampler.outputFormat = OutputFormat::S32;
    }
    return std::make_unique<Resampler>(setup.queue, setup.input, resampler);
  }

  [[nodiscard]] bool changesNothing(const Operator& op) const override {
    return op.outputFormat().rate == op.inputFormat().rate;
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {"format", "channels", "channel-mask"};
  }

  [[nodiscard]] bool prefersOutputRate(const Settings& /*settings*/) const override { return true; }
};

}  // namespace

ElementInfo resampleElement() {
  return {"cudaresample",
          "Resample",
          "Resampler",
          "Filter/Converter/Audio",
          "Brings audio or IQ to any other rate, on CUDA or the CPU",
          {StreamKind::Audio, StreamKind::Iq},
          {StreamKind::Audio, StreamKind::Iq},
          {kRate, kQuality, kPadMode, kBypassChannels, kOutputFormat},
          createElement<ResampleElement>};
}

}  // namespace cudadsp::gst
