// Two ways to the same sound: the real part of what lies in one half of the band.
#include <algorithm>
#include <utility>
#include <vector>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/demod/leveller.h"
#include "gpucore/operators/fir/fir_filter.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/demod/vectors_cpu.h"

namespace cudadsp::demod {
namespace {

using namespace kernels::demod;

constexpr double kLowestTone = 300;
constexpr double kRejection = 66;  // dB, since Kaiser's estimate can fall short of 60

FirDesign halfBand(double rate) {
  return {.type = FilterType::Lowpass,
          .cutoff = rate / 4,
          .transition = std::min(2 * kLowestTone, rate / 4),
          .attenuation = kRejection};
}

int directionOf(const DetectorSetup& setup) {
  return setup.settings.mode == DemodMode::Usb ? 1 : -1;
}

// Weaver's method: move the wanted half of the band to the middle, cut off the rest, and move back.
class WeaverDetector final : public Operator {
 public:
  explicit WeaverDetector(const DetectorSetup& setup)
      : Operator(setup.queue, setup.input),
        leveller_(setup.leveller),
        direction_(directionOf(setup)),
        filter_(setup.queue, setup.input,
                {.design = halfBand(setup.input.rate),
                 .frequencyOffset = direction_ * setup.input.rate / 4}),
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
      forEachInRows<std::int64_t>(queue(), output.frames, inputFormat().channels,
                                  SidebandAudio<Real>{filtered_.as<NumberPair<Real>>(), framesOut(),
                                                      direction_, static_cast<Real*>(output.data)});
    });
  }

  Leveller* leveller_;
  int direction_;
  FirFilter filter_;
  DeviceMemory filtered_;
};

// Every other tap of a half-band low-pass is zero, but for the middle one. Moved by a quarter of
// the rate, the rest become imaginary, and so meet only Q.
std::vector<float> hilbertTaps(const std::vector<double>& lowPass, int direction) {
  const auto middle = static_cast<int>(lowPass.size() / 2);
  std::vector<float> taps;
  for (int reach = middle - 1 + middle % 2, later = -reach; later <= reach; later += 2) {
    const int sign = (later & 3) == 1 ? direction : -direction;
    taps.push_back(static_cast<float>(sign * lowPass[middle + later]));
  }
  return taps;
}

// The phasing method, in one pass of direct sums.
class PhasingDetector final : public Operator {
 public:
  PhasingDetector(const DetectorSetup& setup, const std::vector<float>& taps, double inPhaseGain)
      : Operator(setup.queue, setup.input),
        leveller_(setup.leveller),
        tapCount_(static_cast<int>(taps.size())),
        inPhaseGain_(static_cast<float>(inPhaseGain)),
        taps_(setup.queue, taps),
        kept_(setup.queue, keptSamples() * sizeof(Iq)),
        spare_(setup.queue, keptSamples() * sizeof(Iq)) {
    setOutputFormat(setup.output);
    onReset();
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return std::max<std::int64_t>(framesIn() + inputFrames - latency(), 0) - framesOut();
  }
  [[nodiscard]] std::int64_t latency() const override { return tapCount_ - 1; }
  [[nodiscard]] std::int64_t memoryFrames() const override { return 2 * latency(); }

 private:
  using Iq = NumberPair<float>;

  [[nodiscard]] std::int64_t keptSamples() const { return memoryFrames() * inputFormat().channels; }
  [[nodiscard]] ContinuedIq continued(const Input& input) const {
    return {kept_.as<Iq>() + keptSamples(), input.data, input.type,
            input.frames * inputFormat().channels};
  }

  void onProcess(const Input& input, const Output& output) override {
    if (leveller_) leveller_->measure(input);
    const ContinuedIq iq = continued(input);
    if (output.frames > 0) write(iq, output);
    forEach(queue(), keptSamples(), KeepIq{iq, iq.samples - keptSamples(), spare_.as<Iq>()});
    std::swap(kept_, spare_);
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& output) override { write(continued({}), output); }
  void onReset() override { queue().clear(kept_.data(), keptSamples() * sizeof(Iq)); }
  void onResetChannel(int channel) override {
    clearChannel(queue(), kept_.data(), memoryFrames(), inputFormat().channels, channel,
                 sizeof(Iq));
  }

  void write(const ContinuedIq& iq, const Output& output) {
    const int channels = inputFormat().channels;
    const Phasing phasing{.iq = iq,
                          .first = (framesOut() - framesIn()) * channels,
                          .outputs = output.frames * channels,
                          .channels = channels,
                          .tapCount = tapCount_,
                          .taps = taps_.as<float>(),
                          .inPhaseGain = inPhaseGain_,
                          .output = static_cast<float*>(output.data)};
    Tally* tally = queue().tally();
#if CUDADSP_WITH_CUDA
    if (queue().device().backend() == Backend::Cuda) {
      return cuda::launch(queue(), "demodulate a sideband", launchPhasing, phasing, tally);
    }
#endif
    const CpuTiling tiling(phasing);
    const std::int64_t grain = kLeastNumbersForAWorker / (tiling.rows * tiling.width);
    parallelFor(tiling.tiles, grain, [&](std::int64_t first, std::int64_t end) {
      addToTally(tally->nonFinite, phaseInVectors(phasing, first, end));
    });
  }

  Leveller* leveller_;
  int tapCount_;
  float inPhaseGain_;
  DeviceMemory taps_;
  DeviceMemory kept_;
  DeviceMemory spare_;
};

}  // namespace

// With many taps, or in 64 bits, the FIR filter's transforms are cheaper than direct sums.
std::unique_ptr<Operator> makeSidebandDetector(const DetectorSetup& setup) {
  const double rate = setup.input.rate;
  if (setup.output.type == SampleType::F32) {
    const std::vector<double> lowPass = designFir(halfBand(rate), rate, rate / 2).taps;
    if (const auto taps = hilbertTaps(lowPass, directionOf(setup));
        taps.size() <= Phasing::kMostTaps) {
      return std::make_unique<PhasingDetector>(setup, taps, lowPass[lowPass.size() / 2]);
    }
  }
  return std::make_unique<WeaverDetector>(setup);
}

}  // namespace cudadsp::demod
