// Takes the pilot's phase from a narrow filter and not from a loop, so that all samples of a buffer
// can be decoded at once.
#include <cmath>
#include <numbers>

#include "gpucore/design/iir_design.h"
#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/sos_filter.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/demod/subcarriers.h"

namespace cudadsp::demod {
namespace {

using namespace kernels::demod;

constexpr double kPilot = 19000;
constexpr double kLowestRate = 120000;
// In Hz of deviation. A broadcast's pilot has 6000 to 7500.
constexpr double kWeakestPilot = 1500;
// A pilot that is 4 Hz off loses 0.06 radians in it, which still leaves 49 dB of separation.
constexpr IirDesign kPilotFilter{.type = FilterType::Lowpass, .order = 2, .cutoff = 100};
constexpr IirDesign kAudioFilter{.type = FilterType::Lowpass,
                                 .family = IirFamily::Elliptic,
                                 .order = 8,
                                 .cutoff = 15000,
                                 .ripple = 0.05,
                                 .attenuation = 65};

StreamFormat multiplexFormat(const DetectorSetup& setup, StreamKind kind) {
  if (setup.input.rate < kLowestRate) {
    throw SettingError("mode=fm-stereo: the input has rate=", setup.input.rate,
                       ", but the stereo signal needs at least ", kLowestRate);
  }
  return {kind, setup.output.type, setup.input.channels, setup.input.rate};
}

Sos audioSections(double rate, const Sos& deemphasis) {
  Sos sections = designIir(kAudioFilter, rate);
  sections.insert(sections.end(), deemphasis.begin(), deemphasis.end());
  return sections;
}

// The discriminator gives the mean frequency between two samples, which weakens the subcarrier.
double differenceGainAt(double rate) {
  const double angle = std::numbers::pi * 2 * kPilot / rate;
  return angle / std::sin(angle);
}

class StereoDecoder final : public Operator {
 public:
  StereoDecoder(const DetectorSetup& setup, const Sos& deemphasis)
      : Operator(setup.queue, multiplexFormat(setup, StreamKind::Audio)),
        weakestPilot_(kWeakestPilot / setup.settings.deviation),
        pilotFilter_(setup.queue, multiplexFormat(setup, StreamKind::Iq),
                     designIir(kPilotFilter, setup.input.rate)),
        audioFilter_(setup.queue, setup.output, audioSections(setup.input.rate, deemphasis)),
        unfiltered_(setup.queue),
        pilot_(setup.queue) {
    setOutputFormat(setup.output);
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  [[nodiscard]] std::int64_t memoryFrames() const override {
    return pilotFilter_.memoryFrames() + audioFilter_.memoryFrames();
  }

 private:
  void onProcess(const Input& input, const Output& output) override {
    const double rate = inputFormat().rate;
    const int channels = inputFormat().channels;
    const PilotOscillator oscillator{static_cast<std::uint64_t>(std::ldexp(kPilot / rate, 64)),
                                     framesIn()};
    unfiltered_.reserve(input.frames * outputFormat().frameBytes());
    pilot_.reserve(input.frames * outputFormat().frameBytes());
    const Input unfiltered{unfiltered_.data(), input.frames, input.type};
    visitReal(precisionFor(input.type), [&]<class Real>(Real) {
      using Pair = NumberPair<Real>;
      const auto* multiplex = static_cast<const Real*>(input.data);
      forEachInRows<std::int64_t>(queue(), input.frames, channels,
                                  TunePilot<Real>{multiplex, oscillator, unfiltered_.as<Pair>()});
      pilotFilter_.process(unfiltered, {pilot_.data(), input.frames});
      forEachInRows<std::int64_t>(
          queue(), input.frames, channels,
          SplitStereo<Real>{multiplex, pilot_.as<Pair>(), oscillator,
                            static_cast<Real>(weakestPilot_),
                            static_cast<Real>(differenceGainAt(rate)), unfiltered_.as<Pair>()});
    });
    audioFilter_.process(unfiltered, output);
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}

  void onReset() override {
    pilotFilter_.reset();
    audioFilter_.reset();
  }

  void onResetChannel(int channel) override {
    pilotFilter_.resetChannel(channel);
    audioFilter_.resetChannel(2 * channel);
    audioFilter_.resetChannel(2 * channel + 1);
  }

  double weakestPilot_;
  SosFilter pilotFilter_;
  SosFilter audioFilter_;
  DeviceMemory unfiltered_;  // for each filter in turn
  DeviceMemory pilot_;
};

}  // namespace

std::unique_ptr<Operator> makeStereoDecoder(const DetectorSetup& setup, const Sos& deemphasis) {
  return std::make_unique<StereoDecoder>(setup, deemphasis);
}

}  // namespace cudadsp::demod
