#include "gpucore/operators/fir/resampler.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <numbers>

#include "kernels/fir/interpolation.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::resampler_test {
namespace {

using enum SampleType;
using enum StreamKind;
using testing::HasSubstr;

struct Rates {
  double in;
  double out;
};

// One for each kind of plan.
constexpr auto kRates = std::to_array<Rates>({{44100, 48000},
                                              {48000, 16000},
                                              {48000, 8000},
                                              {8000, 96000},
                                              {8000, 56001},
                                              {44100, 48001},
                                              {48001, 44100},
                                              {48000, 11111.1},
                                              {128000, 44100},
                                              {500000, 23000.5}});

// A tone in each channel of IQ, in cycles a second.
Signal tones(const std::vector<double>& frequencies, double rate, std::int64_t frames) {
  Signal signal;
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    for (const double frequency : frequencies) {
      const double angle = 2 * std::numbers::pi * frequency * static_cast<double>(frame) / rate;
      signal.insert(signal.end(), {std::cos(angle), std::sin(angle)});
    }
  }
  return signal;
}

class ResamplerTest : public BackendTest {
 protected:
  // Each tone must come out with its own phase and nearly its own size, with nothing beside it.
  void expectQuality(Rates rates, ResampleQuality quality, double passband, double stopDb) {
    SCOPED_TRACE(concat(rates.in, " to ", rates.out));
    const double nyquist = std::min(rates.in, rates.out) / 2;
    std::vector<double> frequencies{0.1 * nyquist, -0.86 * passband * nyquist, passband * nyquist};
    if (rates.out < rates.in) {
      for (const double part : {0.0, 0.004, 0.4, 0.99}) {
        frequencies.push_back(nyquist + part * (rates.in / 2 - nyquist));
      }
    }
    const auto channels = static_cast<int>(frequencies.size());
    const auto margin = static_cast<std::int64_t>(40 * rates.out / nyquist);
    Resampler resampler(queue(), {Iq, F32, channels, rates.in}, {rates.out, quality});
    const auto length = static_cast<std::int64_t>(110 * rates.in / nyquist);
    const Signal output = runWhole(resampler, queue(), tones(frequencies, rates.in, length));
    const std::int64_t frames = std::ssize(output) / (2 * channels);
    const Signal ideal = tones(frequencies, rates.out, frames);
    for (int channel = 0; channel < channels; ++channel) {
      Signal got;
      Signal wanted;
      for (std::int64_t frame = margin; frame < frames - margin; ++frame) {
        for (const std::int64_t at :
             {2 * (frame * channels + channel), 2 * (frame * channels + channel) + 1}) {
          got.push_back(output[at]);
          wanted.push_back(ideal[at]);
        }
      }
      const double gain = norm(got) / norm(wanted);
      const bool passes = channel < 3;
      if (passes) {
        EXPECT_NEAR(20 * std::log10(gain), 0, 0.01) << frequencies[channel];
        for (double& value : got) value /= gain;
      }
      EXPECT_LT(20 * std::log10(passes ? relativeError(got, wanted) : gain), -stopDb)
          << frequencies[channel];
    }
  }
};

TEST_P(ResamplerTest, EachQualityPassesAndStopsWhatItPromises) {
  for (const Rates rates : kRates) {
    expectQuality(rates, ResampleQuality::High, 0.91, 120);
    expectQuality(rates, ResampleQuality::Medium, 0.8, 80);
  }
}

TEST_P(ResamplerTest, TheCutsChangeNothingAndFloatKeepsThePromise) {
  for (const Rates rates : kRates) {
    SCOPED_TRACE(concat(rates.in, " to ", rates.out));
    const auto frames = static_cast<std::int64_t>(150 * std::max(rates.in / rates.out, 1.0)) + 1;
    const Signal input = quantized(noise(2 * frames), S16);
    Resampler exact(queue(), {Iq, F64, 1, rates.in}, {rates.out});
    const Signal expected = runWhole(exact, queue(), input);
    EXPECT_EQ(expected.size(), 2 * std::ceil(frames * rates.out / rates.in));
    EXPECT_LE(relativeError(runWhole(exact, queue(), input, {frames / 2, 1}), expected), 1e-12);

    Resampler resampler(queue(), {Iq, S16, 1, rates.in}, {rates.out});
    EXPECT_GT(resampler.outputFrames(resampler.latency() + 1), 0);
    Signal output = feed(resampler, queue(), input, randomCuts(1, frames));
    const Signal rest = finish(resampler, queue(), 41);
    output.insert(output.end(), rest.begin(), rest.end());
    EXPECT_LE(distance(output, expected), filterTolerance(expected, input, F32));
  }
}

TEST_P(ResamplerTest, EachOfAnyCountOfChannelsComesOutAsItWouldAlone) {
  Resampler mono(queue(), {Audio, F32, 1, 8000}, {8001});
  const Signal alone = runWhole(mono, queue(), noise(100));
  for (const int channels : {2, 3, 37, 70}) {
    const auto spread = [channels](const Signal& signal) {
      Signal frames;
      for (const double value : signal) {
        for (int channel = 0; channel < channels; ++channel)
          frames.push_back(value * (channel + 1));
      }
      return frames;
    };
    Resampler resampler(queue(), {Audio, F32, channels, 8000}, {8001});
    EXPECT_LE(relativeError(runWhole(resampler, queue(), spread(noise(100))), spread(alone)), 2e-6);
  }
}

TEST_P(ResamplerTest, TheEndsAreThoseOfASignalWithSilenceAroundIt) {
  constexpr int kSilence = 1200;
  const Signal input = noise(50);
  Signal padded(kSilence);
  padded.insert(padded.end(), input.begin(), input.end());
  padded.resize(padded.size() + kSilence);
  for (const double rate : {100.0, 1201.0, 7200.0}) {
    Resampler resampler(queue(), {Audio, F64, 1, kSilence}, {rate});
    const Signal output = runWhole(resampler, queue(), input);
    const Signal whole = runWhole(resampler, queue(), padded);
    const auto first = whole.begin() + static_cast<int>(rate);
    EXPECT_LE(relativeError(output, {first, first + std::ssize(output)}), 1e-12) << rate;
  }
}

TEST_P(ResamplerTest, EdgePaddingKeepsAnOffsetLevelToTheEnds) {
  for (const Rates rates : kRates) {
    Resampler resampler(queue(), {Iq, F32, 1, rates.in},
                        {.rate = rates.out, .padding = ResamplePadding::Edge});
    for (const double level : {0.75, -0.5}) {
      const Signal output = runWhole(resampler, queue(), Signal(2 * 30, level), {7});
      EXPECT_LE(relativeError(output, Signal(output.size(), level)), 2e-6) << rates.out;
    }
  }
}

TEST_P(ResamplerTest, AFractionalRateCountsAsTheFractionThatItRoundsFrom) {
  EXPECT_EQ(ratioOfRates(48000.0 / 7, 48000), (Ratio{7, 1}));
  EXPECT_EQ(ratioOfRates(2.4e6, 1e6 / 3), (Ratio{5, 36}));
  Resampler resampler(queue(), {Iq, F32, 1, 1000}, {1000.0 / 3});
  EXPECT_EQ(runWhole(resampler, queue(), noise(2 * 300)).size(), 2 * 100);
  EXPECT_EQ(runWhole(resampler, queue(), noise(2)).size(), 2);
}

TEST_P(ResamplerTest, ABypassedChannelTakesTheNearestSample) {
  const Signal input = quantized(noise(3 * 1001), S32);
  for (const std::int64_t rate : {2500, 20000, 44101}) {
    Resampler resampler(
        queue(), {Audio, S32, 3, 30000},
        {.rate = 1.0 * rate, .bypassChannels = {2}, .outputFormat = OutputFormat::S32});
    const Signal output = runWhole(resampler, queue(), input, randomCuts(4, 400));
    ASSERT_EQ(output.size(), 3 * ((1001 * rate + 29999) / 30000));
    for (std::int64_t m = 0; 3 * m < std::ssize(output); ++m) {
      const auto nearest = std::min<std::int64_t>((60000 * m + rate) / (2 * rate), 1000);
      ASSERT_EQ(output[3 * m + 2], input[3 * nearest + 2]) << rate << " " << m;
    }
  }
}

TEST_P(ResamplerTest, ANonFiniteSampleIsCountedOnceAndStaysNear) {
  for (const double rate : {1000.0, 8001.0}) {
    Signal input = noise(2 * 2000);
    input[0] = input[2 * 1999] = std::nan("");
    Resampler resampler(queue(), {Audio, F32, 2, 8000},
                        {.rate = rate, .padding = ResamplePadding::Edge});
    const auto before = queue().readTally().nonFinite;
    const Signal output = runWhole(resampler, queue(), input, {1500});
    EXPECT_EQ(queue().readTally().nonFinite - before, 2);
    EXPECT_TRUE(std::isnan(output[0]));
    for (std::size_t i = 0; i < output.size(); ++i) {
      const double frame = static_cast<double>(i) / 2;
      const bool near = i % 2 == 0 && (frame < 80 || frame > rate / 4 - 80);
      ASSERT_TRUE(near || std::isfinite(output[i])) << i;
    }
  }
}

TEST_P(ResamplerTest, ResettingAChannelSilencesItsPast) {
  Resampler resampler(queue(), {Audio, F32, 3, 8000}, {.rate = 1001, .bypassChannels = {2}});
  feed(resampler, queue(), noise(3 * 900));
  resampler.resetChannel(1);
  resampler.resetChannel(2);
  const Signal rest = finish(resampler, queue());
  for (std::size_t i = 0; i < rest.size(); ++i) ASSERT_EQ(rest[i] == 0, i % 3 != 0) << i;
}

TEST_P(ResamplerTest, BadSettingsAreRefusedByName) {
  const auto errorFor = [&](const ResamplerSettings& settings) {
    return errorOf([&] { Resampler(queue(), {Audio, F32, 2, 48000}, settings); });
  };
  EXPECT_THAT(errorFor({0}), HasSubstr("rate=0"));
  EXPECT_THAT(errorFor({1e11}), HasSubstr("200000"));
  EXPECT_THAT(errorFor({100.5}), HasSubstr("whole rate"));
  EXPECT_THAT(errorFor({.rate = 8000, .bypassChannels = {2}}), HasSubstr("bypass-channels=2"));
}

CUDADSP_TEST_ON(ResamplerTest, kAllTargets);

// Random polynomials, because a real interpolator's outer weights are too small to be missed.
template <class Real>
void expectTheCardsSums(int lanes, double tolerance) {
  using namespace kernels::fir;
  constexpr int kRows = 30;
  const Signal samples = noise(lanes * (kRows + kInterpolatorTaps));
  const std::vector<Real> input(samples.begin(), samples.end());
  std::vector<Real> output(lanes * kRows);
  Interpolation<Real> job{Positions::of(7, 5), input.data(), output.data(), lanes, 1, {}};
  const Signal terms = noise(kInterpolatorPowers * kInterpolatorTaps);
  for (int i = 0; i < std::ssize(terms); ++i) {
    job.terms[i / kInterpolatorTaps][i % kInterpolatorTaps] = static_cast<Real>(terms[i]);
  }
  interpolateOnCpu(job, 0, kRows);
  const Signal actual(output.begin(), output.end());
  for (int row = 0; row < kRows; ++row) job.template weigh<Real>(row, 0, lanes);
  EXPECT_LE(relativeError(actual, {output.begin(), output.end()}), tolerance) << lanes << " lanes";
}

TEST(Interpolation, EveryInstructionSetGivesTheCardsSums) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const int lanes : {1, 2, 23}) {
      expectTheCardsSums<float>(lanes, 1e-6);
      expectTheCardsSums<double>(lanes, 1e-14);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace cudadsp::test::resampler_test
