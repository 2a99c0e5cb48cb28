// The detectors that need no more than a sample and the one before it.
#include <cmath>
#include <numbers>
#include <utility>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/sos_filter.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/demod/demodulation.h"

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
  if (!setup.settings.isFm()) return nullptr;
  const double samples = setup.settings.deemphasis * 1e-6 * setup.input.rate;
  const Sos deemphasis = samples > 0 ? Sos{deemphasisSection(samples)} : Sos{};
  if (setup.settings.mode == DemodMode::FmStereo) return makeStereoDecoder(setup, deemphasis);
  if (deemphasis.empty()) return nullptr;
  return std::make_unique<SosFilter>(setup.queue, setup.output, deemphasis);
}

class SampleDetector final : public Operator {
 public:
  explicit SampleDetector(const DetectorSetup& setup)
      : Operator(setup.queue, setup.input),
        mode_(setup.settings.mode),
        gain_(setup.input.rate / (2 * pi * setup.settings.deviation)),
        valueBytes_(std::size_t{2} * sampleBytes(setup.output.type)),
        previous_(setup.queue, setup.input.channels * valueBytes_),
        last_(setup.queue, setup.input.channels * valueBytes_),
        audioStage_(makeAudioStage(setup)),
        detected_(setup.queue) {
    setOutputFormat(setup.output);
    SampleDetector::onReset();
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
      countNonFinite(queue(), {input.data, input.type, true, samples});
      convertSamples(queue(), {input.data, input.type, output.data, real, 2 * samples});
      return;
    }
    if (audioStage_) detected_.reserve(samples * sampleBytes(real));
    void* target = audioStage_ ? detected_.data() : output.data;
    visitReal(precisionFor(real), [&]<class Real>(Real) {
      using Job = kernels::demod::Demodulation<Real>;
      const Job job{.input = input.data,
                    .type = input.type,
                    .samples = samples,
                    .channels = channels,
                    .frequency = mode_ != DemodMode::Am,
                    // Non-finite samples keep their places, so the next filter counts them.
                    .counts = !audioStage_,
                    .gain = static_cast<Real>(gain_),
                    .previous = previous_.as<typename Job::Iq>(),
                    .last = last_.as<typename Job::Iq>(),
                    .output = static_cast<Real*>(target)};
      forEach(queue(), job.items(), job);
    });
    std::swap(previous_, last_);
    if (audioStage_) audioStage_->process({target, input.frames, real}, output);
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}

  void onReset() override {
    queue().clear(previous_.data(), previous_.capacity());
    if (audioStage_) audioStage_->reset();
  }

  void onResetChannel(int channel) override {
    queue().clear(previous_.data() + channel * valueBytes_, valueBytes_);
    if (audioStage_) audioStage_->resetChannel(channel);
  }

  DemodMode mode_;
  double gain_;
  std::size_t valueBytes_;
  DeviceMemory previous_;
  DeviceMemory last_;
  std::unique_ptr<Operator> audioStage_;
  DeviceMemory detected_;
};

}  // namespace

std::unique_ptr<Operator> makeSampleDetector(const DetectorSetup& setup) {
  return std::make_unique<SampleDetector>(setup);
}

}  // namespace cudadsp::demod
