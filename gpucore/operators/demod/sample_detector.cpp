// The detectors that need no more than a sample and the one before it.
#include <cmath>
#include <numbers>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/demod/discriminator.h"
#include "gpucore/operators/demod/leveller.h"
#include "gpucore/operators/demod/passes.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/sos_filter.h"

namespace cudadsp::demod {
namespace {

using std::numbers::pi;

// An RC low-pass with a time constant of `samples`. The pole is the circuit's own. Alone it would
// leave 15 kHz 1.4 dB too loud at 48 kHz, so a zero makes the gain exact at a quarter of the rate.
Biquad deemphasisSection(double samples) {
  const double pole = std::exp(-1 / samples);
  const double gainAtZero = 1 - pole;  // b0 + b1
  const double powerAtQuarter = (1 + pole * pole) / (1 + std::pow(samples * pi / 2, 2));
  const double difference = std::sqrt(2 * powerAtQuarter - gainAtZero * gainAtZero);  // b0 - b1
  return {.b0 = (gainAtZero + difference) / 2, .b1 = (gainAtZero - difference) / 2, .a1 = -pole};
}

// What FM passes through after the discriminator, or null.
std::unique_ptr<Operator> makeAudioStage(const DetectorSetup& setup) {
  const Sos deemphasis = deemphasisFor(setup);
  if (deemphasis.empty()) return nullptr;
  return std::make_unique<SosFilter>(setup.queue, setup.output, deemphasis,
                                     SosSettings{.countsNonFinite = false});
}

class SampleDetector final : public Operator {
 public:
  explicit SampleDetector(const DetectorSetup& setup)
      : Operator(setup.queue, setup.input),
        mode_(setup.settings.mode),
        leveller_(setup.leveller),
        discriminator_(setup),
        audioStage_(makeAudioStage(setup)),
        detected_(setup.queue) {
    setOutputFormat(setup.output);
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  [[nodiscard]] std::int64_t memoryFrames() const override {
    return audioStage_ ? audioStage_->memoryFrames() : 0;
  }

 private:
  void onProcess(const Input& input, const Output& output) override {
    const int channels = inputFormat().channels;
    const SampleType real = outputFormat().type;
    const std::int64_t samples = input.frames * channels;
    if (mode_ == DemodMode::Iq) {
      if (leveller_) leveller_->measure(input);
      countNonFinite(queue(), {input.data, input.type, true, samples});
      convertSamples(queue(), {input.data, input.type, output.data, real, 2 * samples});
      return;
    }
    if (audioStage_) detected_.reserve(samples * sampleBytes(real));
    void* target = audioStage_ ? detected_.data() : output.data;
    visitReal(precisionFor(real), [&]<class Real>(Real) {
      const auto job = discriminator_.jobFor(input, static_cast<Real*>(target));
      if (leveller_) return leveller_->runAndMeasure(job, !audioStage_);
      demodulate(queue(), job);
    });
    if (audioStage_) audioStage_->process({target, input.frames, real}, output);
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}

  void onReset() override {
    discriminator_.reset();
    if (audioStage_) audioStage_->reset();
  }

  void onResetChannel(int channel) override {
    discriminator_.resetChannel(channel);
    if (audioStage_) audioStage_->resetChannel(channel);
  }

  DemodMode mode_;
  Leveller* leveller_;
  Discriminator discriminator_;
  std::unique_ptr<Operator> audioStage_;
  DeviceMemory detected_;
};

}  // namespace

Sos deemphasisFor(const DetectorSetup& setup) {
  const double samples = setup.settings.deemphasis * 1e-6 * setup.input.rate;
  return setup.settings.isFm() && samples > 0 ? Sos{deemphasisSection(samples)} : Sos{};
}

std::unique_ptr<Operator> makeSampleDetector(const DetectorSetup& setup) {
  return std::make_unique<SampleDetector>(setup);
}

}  // namespace cudadsp::demod
