// Takes the pilot's phase from a narrow filter and not from a loop, so that all samples of a buffer
// can be decoded at once.
#include <cmath>
#include <numbers>
#include <vector>

#include "gpucore/design/iir_design.h"
#include "gpucore/operators/demod/block_sums.h"
#include "gpucore/operators/demod/discriminator.h"
#include "gpucore/operators/demod/leveller.h"
#include "gpucore/operators/demod/passes.h"
#include "gpucore/operators/sos_filter.h"
#include "kernels/demod/stereo.h"

namespace cudadsp::demod {
namespace {

using namespace kernels::demod;

constexpr double kPilot = 19000;
constexpr double kLowestRate = 120000;
// In Hz of deviation. A broadcast's pilot has 6000 to 7500.
constexpr double kWeakestPilot = 1500;
// A pilot that is 4 Hz off loses 0.06 radians in these two, which leaves 49 dB of separation.
constexpr IirDesign kPilotFilter{.type = FilterType::Lowpass, .order = 2, .cutoff = 112};
constexpr double kPilotSmoothingSeconds = 0.00025;
constexpr IirDesign kAudioFilter{.type = FilterType::Lowpass,
                                 .family = IirFamily::Elliptic,
                                 .order = 8,
                                 .cutoff = 15000,
                                 .ripple = 0.05,
                                 .attenuation = 65};

StreamFormat checkedInput(const StreamFormat& input) {
  if (input.rate < kLowestRate) {
    throw SettingError("mode=fm-stereo: the input has rate=", input.rate,
                       ", but the stereo signal needs at least ", kLowestRate);
  }
  return input;
}

// The meter's triangle takes the place of the low-pass's zeros. One more pole smooths what is left
// of the programme, which SplitStereo would magnify when it follows the phase's drift.
Sos pilotSections(double blockRate) {
  const Biquad poles = designIir(kPilotFilter, blockRate).front();
  const double share = 1 / (1 + kPilotSmoothingSeconds * blockRate);
  return {{.b0 = 1 + poles.a1 + poles.a2, .a1 = poles.a1, .a2 = poles.a2},
          {.b0 = share, .a1 = share - 1}};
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

// Of PilotMeter. Both sides are in phase with the oscillator at the triangle's tip.
std::vector<double> pilotWeights(PilotOscillator byFrames, int blockFrames) {
  std::vector<double> weights;
  for (int place = 0; place < blockFrames; ++place) {
    for (const int fromTip : {place - blockFrames, place}) {
      const double height = (1 - std::abs(fromTip + 0.5) / blockFrames) / blockFrames;
      const auto [real, imaginary] = byFrames.after<double>(fromTip);
      weights.insert(weights.end(), {height * real, height * imaginary});
    }
  }
  return weights;
}

std::vector<double> subcarrierTurns(PilotOscillator byFrames, int blockFrames, double rate) {
  const double gain = 2 * differenceGainAt(rate);
  std::vector<double> turns;
  for (std::int64_t place = 0; place < blockFrames; ++place) {
    const auto [real, imaginary] = byFrames.after<double>(-2 * place);
    turns.insert(turns.end(), {gain * real, gain * imaginary});
  }
  return turns;
}

class StereoDecoder final : public Operator {
 public:
  explicit StereoDecoder(const DetectorSetup& setup)
      : Operator(setup.queue, checkedInput(setup.input)),
        leveller_(setup.leveller),
        precision_(precisionFor(setup.output.type)),
        blockFrames_(alignmentFor(setup.settings, setup.input.rate)),
        byFrames_{0, static_cast<std::uint64_t>(std::ldexp(kPilot / setup.input.rate, 64))},
        weakestPilot_(kWeakestPilot / setup.settings.deviation),
        discriminator_(setup),
        weights_(uploadAs(queue(), pilotWeights(byFrames_, blockFrames_), precision_)),
        turns_(uploadAs(queue(), subcarrierTurns(byFrames_, blockFrames_, setup.input.rate),
                        precision_)),
        sums_(queue(), setup.input.channels, blockFrames_, 2 * pairBytes()),
        pilotFilter_(queue(),
                     {StreamKind::Iq, setup.output.type, setup.input.channels,
                      setup.input.rate / blockFrames_},
                     pilotSections(setup.input.rate / blockFrames_), {.countsNonFinite = false}),
        pilots_(queue(), setup.output.frameBytes()),
        audioFilter_(queue(), setup.output, audioSections(setup.input.rate, deemphasisFor(setup)),
                     {.countsNonFinite = false}),
        multiplex_(queue()),
        unfiltered_(queue()) {
    setOutputFormat(setup.output);
    forgetPilots();
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  [[nodiscard]] std::int64_t memoryFrames() const override {
    return (pilotFilter_.memoryFrames() + 2) * blockFrames_ + audioFilter_.memoryFrames();
  }

 private:
  [[nodiscard]] std::size_t pairBytes() const { return std::size_t{2} * realBytes(precision_); }

  void onProcess(const Input& input, const Output& output) override {
    if (leveller_) leveller_->measure(input);
    multiplex_.reserve(input.frames * outputFormat().frameBytes() / 2);
    unfiltered_.reserve(input.frames * outputFormat().frameBytes());
    visitReal(precision_, [&]<class Real>(Real) { split<Real>(input); });
    audioFilter_.process({unfiltered_.data(), input.frames, outputFormat().type}, output);
  }

  template <class Real>
  void split(const Input& input) {
    using Sum = typename PilotMeter<Real>::Sum;
    const int channels = inputFormat().channels;
    const BlockSpan span = sums_.spanOf(framesIn(), input.frames);
    const std::int64_t block = framesIn() / blockFrames_;
    const std::int64_t ended = (span.skipped + input.frames) / blockFrames_;
    const std::uint64_t step = byFrames_.step * blockFrames_;
    const PilotOscillator byBlocks{step * block, step};

    demodulate(queue(), DemodulateAndMeasure<Real, PilotMeter<Real>>{
                            discriminator_.jobFor(input, multiplex_.as<Real>()),
                            {weights_.as<Sum>()},
                            span,
                            sums_.from<Sum>(block, span.blocks())});
    forEachInRows<std::int64_t>(
        queue(), ended, channels,
        GatherPilot<Real>{sums_.from<Sum>(block - 1, ended), span.pieces, channels, byBlocks,
                          unfiltered_.as<Pair<Real>>()});
    pilotFilter_.process({unfiltered_.data(), ended, outputFormat().type},
                         {pilots_.extend(ended), ended});
    forEachInRows<std::int64_t>(
        queue(), span.rows(), channels,
        SplitStereo<Real>{multiplex_.as<Real>(), reinterpret_cast<const Pair<Real>*>(pilots_.at(0)),
                          turns_.as<Pair<Real>>(), channels, span, byBlocks,
                          static_cast<Real>(weakestPilot_), unfiltered_.as<Pair<Real>>()});
    sums_.dropBefore(block + ended - 1);
    pilots_.drop(ended);
  }

  void forgetPilots() {
    pilots_.clear();
    queue().clear(pilots_.extend(2), 2 * outputFormat().frameBytes());
  }

  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}

  void onReset() override {
    discriminator_.reset();
    sums_.reset();
    pilotFilter_.reset();
    forgetPilots();
    audioFilter_.reset();
  }

  void onResetChannel(int channel) override {
    discriminator_.resetChannel(channel);
    sums_.resetChannel(channel);
    pilotFilter_.resetChannel(channel);
    clearChannel(queue(), pilots_.at(0), 2, inputFormat().channels, channel, pairBytes());
    audioFilter_.resetChannel(2 * channel);
    audioFilter_.resetChannel(2 * channel + 1);
  }

  Leveller* leveller_;
  Precision precision_;
  int blockFrames_;
  PilotOscillator byFrames_;
  double weakestPilot_;
  Discriminator discriminator_;
  DeviceMemory weights_;
  DeviceMemory turns_;
  BlockSums sums_;
  SosFilter pilotFilter_;
  FrameFifo pilots_;  // between buffers, at the start of the present block and the last
  SosFilter audioFilter_;
  DeviceMemory multiplex_;
  DeviceMemory unfiltered_;  // for each filter in turn
};

}  // namespace

int alignmentFor(const DemodSettings& settings, double rate) {
  if (settings.mode != DemodMode::FmStereo) return 1;
  return rate < 200000 ? 32 : 64;
}

std::unique_ptr<Operator> makeStereoDecoder(const DetectorSetup& setup) {
  return std::make_unique<StereoDecoder>(setup);
}

}  // namespace cudadsp::demod
