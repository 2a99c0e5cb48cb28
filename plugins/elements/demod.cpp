#include "gpucore/operators/demodulator.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"

namespace cudadsp::gst {
namespace {

constexpr ChoiceProperty<DemodMode> kMode{
    "mode", "The frequency (fm), the magnitude (am), or I and Q as two channels (iq)", "DemodMode",
    kDemodModeNames, DemodSettings{}.mode};
constexpr RealProperty kDeviation{"deviation", "The frequency that reads as 1.0 in FM", "Hz",
                                  kDeviationRange, DemodSettings{}.deviation};
constexpr RealProperty kDeemphasis{
    "deemphasis", "The time constant of FM's treble cut, 50 or 75 in broadcasts; 0 is none",
    "microseconds", kDeemphasisRange, DemodSettings{}.deemphasis};

class DemodElement final : public Element {
 public:
  using Element::Element;

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const Settings& settings = setup.settings;
    return std::make_unique<Demodulator>(
        setup.queue, setup.input,
        DemodSettings{settings[kMode], settings[kDeviation], settings[kDeemphasis]});
  }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    const bool isFm = run.settings[kMode] == DemodMode::Fm;
    return idleAmong(run.settings, {{{kDeviation, kDeemphasis}, !isFm, "without mode=fm"}});
  }

  // Not the rate, which IQ caps may hold as a double that would match no audio rate.
  [[nodiscard]] std::vector<const char*> keptFields(const Settings& settings) const override {
    if (settings[kMode] == DemodMode::Iq) return {"format"};
    return {"format", "channels"};
  }
};

}  // namespace

ElementInfo demodElement() {
  return {"cudademod",
          "Demod",
          "FM and AM demodulator",
          "Filter/Converter/Audio",
          "Turns each channel of IQ into audio, on CUDA or the CPU",
          {StreamKind::Iq},
          {StreamKind::Audio},
          {kMode, kDeviation, kDeemphasis, kOutputFormat},
          createElement<DemodElement>};
}

}  // namespace cudadsp::gst
