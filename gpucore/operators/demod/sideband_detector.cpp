// Weaver's method: move the wanted half of the band to the middle, cut off the rest, and move back.
#include <algorithm>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/demod/leveller.h"
#include "gpucore/operators/fir/fir_filter.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/demod/sideband.h"

namespace cudadsp::demod {
namespace {

constexpr double kLowestTone = 300;
constexpr double kRejection = 66;  // dB, since Kaiser's estimate can fall short of 60

FirSettings halfBand(double rate, int direction) {
  return {.design = {.type = FilterType::Lowpass,
                     .cutoff = rate / 4,
                     .transition = std::min(2 * kLowestTone, rate / 4),
                     .attenuation = kRejection},
          .frequencyOffset = direction * rate / 4};
}

class SidebandDetector final : public Operator {
 public:
  explicit SidebandDetector(const DetectorSetup& setup)
      : Operator(setup.queue, setup.input),
        leveller_(setup.leveller),
        direction_(setup.settings.mode == DemodMode::Usb ? 1 : -1),
        filter_(setup.queue, setup.input, halfBand(setup.input.rate, direction_)),
        filtered_(setup.queue) {
    setOutputFormat(setup.output);
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return filter_.outputFrames(inputFrames);
  }
  [[nodiscard]] std::int64_t latency() const override { return filter_.latency(); }
  [[nodiscard]] std::int64_t memoryFrames() const override { return filter_.memoryFrames(); }

 private:
  void onProcess(const Input& input, const Output& output) override {
    if (leveller_) leveller_->measure(input);
    filter_.process(input, roomFor(output.frames));
    moveBack(output);
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }

  void onDrain(const Output& output) override {
    filter_.drain(roomFor(output.frames));
    moveBack(output);
  }

  void onReset() override { filter_.reset(); }
  void onResetChannel(int channel) override { filter_.resetChannel(channel); }

  Output roomFor(std::int64_t frames) {
    filtered_.reserve(frames * filter_.outputFormat().frameBytes());
    return {filtered_.data(), frames};
  }

  void moveBack(const Output& output) {
    visitReal(precisionFor(outputFormat().type), [&]<class Real>(Real) {
      forEachInRows<std::int64_t>(
          queue(), output.frames, inputFormat().channels,
          kernels::demod::SidebandAudio<Real>{filtered_.as<NumberPair<Real>>(), framesOut(),
                                              direction_, static_cast<Real*>(output.data)});
    });
  }

  Leveller* leveller_;
  int direction_;
  FirFilter filter_;
  DeviceMemory filtered_;
};

}  // namespace

std::unique_ptr<Operator> makeSidebandDetector(const DetectorSetup& setup) {
  return std::make_unique<SidebandDetector>(setup);
}

}  // namespace cudadsp::demod
