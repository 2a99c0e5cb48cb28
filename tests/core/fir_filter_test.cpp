#include "gpucore/operators/fir/fir_filter.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/operators/fir/oscillator.h"
#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::fir_filter_test {
namespace {

using enum SampleType;
using enum StreamKind;
using testing::HasSubstr;

constexpr double kRate = 1'176'000;  // a multiple of every decimation of audio below

struct Shape {
  StreamKind kind;
  SampleType type;
  int channels;
  int taps;
  int up;
  int down;

  [[nodiscard]] StreamFormat format() const { return {kind, type, channels, kRate}; }
  [[nodiscard]] FirSettings settings() const {
    return {randomTaps(taps), {}, up, down, kind == Iq ? -123456.789 : 0};
  }
  [[nodiscard]] std::string name() const {
    return concat(kind == Iq ? "IQ" : "audio", " of type ", static_cast<int>(type), ", ", channels,
                  " channels, ", taps, " taps, ", up, "/", down);
  }
};

Signal expectedOutput(const StreamFormat& format, const FirSettings& settings, Signal input) {
  if (settings.frequencyOffset != 0) {
    input = movedDown(input, format.channels,
                      [&](auto frame) { return settings.frequencyOffset / format.rate * frame; });
  }
  return upfirdn(settings.taps, input, format.numbersPerFrame(), settings.interpolation,
                 settings.decimation);
}

class FirFilterTest : public BackendTest {
 protected:
  // Whole, and then again in pieces, with the tail in pieces too.
  void expectUpfirdn(const Shape& shape, std::int64_t frames, unsigned seed = 1) {
    SCOPED_TRACE(shape.name());
    const StreamFormat format = shape.format();
    const Signal input = quantized(noise(frames * format.numbersPerFrame(), seed), shape.type);
    const Signal expected = expectedOutput(format, shape.settings(), input);
    const double tolerance = filterTolerance(expected, input, floatTypeFor(shape.type));
    FirFilter filter(queue(), format, shape.settings());
    EXPECT_LE(distance(runWhole(filter, queue(), input), expected), tolerance);

    Signal output = feed(filter, queue(), input, randomCuts(seed, frames));
    const Signal tail = finish(filter, queue(), filter.drainFrames() / 3 + 1);
    output.insert(output.end(), tail.begin(), tail.end());
    EXPECT_LE(distance(output, expected), tolerance);
  }

  std::string errorFor(const StreamFormat& format, const FirSettings& settings) {
    return errorOf([&] { FirFilter(queue(), format, settings); });
  }
};

TEST_P(FirFilterTest, AttenuationAndTransitionShapeTheResamplingFilter) {
  // In dB, away from the ends of a tone that goes from 48 to 16 kHz.
  const auto gainAt = [&](double hertz, const FirDesign& design) {
    Signal tone(6000);
    for (int n = 0; n < std::ssize(tone); ++n) {
      tone[n] = std::sin(2 * std::numbers::pi * hertz * n / 48000 + 1);
    }
    FirFilter filter(queue(), {Audio, F32, 1, 48000}, {.design = design, .decimation = 3});
    const Signal output = runWhole(filter, queue(), tone);
    EXPECT_EQ(output.size(), 2000);
    return 20 * std::log10(norm({output.begin() + 600, output.begin() + 1400}) / std::sqrt(400));
  };
  for (const double hertz : {8000, 8020, 8500, 20000}) {
    EXPECT_LT(gainAt(hertz, {.attenuation = 120}), -120) << hertz;
    EXPECT_LT(gainAt(hertz, {.transition = 200}), -60) << hertz;
  }
  EXPECT_NEAR(gainAt(7200, {.attenuation = 120}), 0, 0.001);
  EXPECT_NEAR(gainAt(7800, {.transition = 200}), 0, 0.01);
}

TEST_P(FirFilterTest, TheTunerEqualsUpfirdnForEveryStoredType) {
  for (const SampleType type : {F32, F64, S16, S8, RtlU8}) {
    expectUpfirdn({Iq, type, 1, 201, 1, 10}, 9000);
  }
  for (const SampleType type : {F32, F64, S16, S24, S32, S8, U8}) {
    expectUpfirdn({Audio, type, 2, 31, 1, 3}, 3000);
  }
}

TEST_P(FirFilterTest, ExtremeShapesEqualUpfirdn) {
  expectUpfirdn({Iq, F32, 1, 1, 1, 1}, 3000);
  expectUpfirdn({Iq, F32, 1, 3, 1, 7}, 500);
  expectUpfirdn({Audio, F32, 1, 3, 7, 2}, 500);
  expectUpfirdn({Audio, F32, 1, 40, 6, 4}, 500);
  expectUpfirdn({Audio, F32, 1, 100, 1, 1}, 1);
  expectUpfirdn({Audio, F32, 1, 256, 1, 1}, 2500);
  expectUpfirdn({Iq, F64, 1, 256, 1, 1}, 1500);
  expectUpfirdn({Iq, F64, 1, 256 * 7, 1, 7}, 2500);
  expectUpfirdn({Iq, S8, 1, 1001, 1, 50}, 16000);
  expectUpfirdn({Iq, F32, 1, 20001, 1, 1009}, 30000);
  expectUpfirdn({Audio, S16, 385, 21, 1, 2}, 60);
  expectUpfirdn({Audio, F32, 2, 3201, 160, 147}, 1000);
}

TEST_P(FirFilterTest, RandomShapesEqualUpfirdnHoweverTheyAreCut) {
  std::mt19937 random(5);
  const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (unsigned seed = 0; seed < 30; ++seed) {
    const int up = seed % 2 == 0 ? 1 : upTo(9);
    const Shape shape{Iq, seed % 5 == 0 ? F64 : F32, upTo(3), upTo(150), up, upTo(40)};
    expectUpfirdn(shape, upTo(2000), seed);
  }
}

TEST_P(FirFilterTest, LongFiltersEqualUpfirdnHoweverTheyAreCut) {
  expectUpfirdn({Audio, F32, 1, 257, 1, 1}, 3000);
  expectUpfirdn({Audio, S16, 3, 1500, 1, 1}, 1700);
  expectUpfirdn({Iq, F64, 1, 1024, 1, 1}, 2048);
  expectUpfirdn({Iq, RtlU8, 2, 1301, 1, 5}, 4000);
  expectUpfirdn({Audio, F64, 1, 2000, 3, 2}, 1500);
  expectUpfirdn({Audio, F32, 1, 4500, 4, 2}, 3);
}

TEST_P(FirFilterTest, AMillionTapsGiveTheirImpulseResponseWithNoLatency) {
  const FirSettings settings{randomTaps(1 << 20)};
  FirFilter filter(queue(), {Audio, F32, 1, 48000}, settings);
  EXPECT_EQ(filter.latency(), 0);
  EXPECT_EQ(filter.outputFrames(1), 1);
  Signal input(onCuda() && !simulated() ? 1'200'000 : 40'000);
  input[0] = 1;
  input[input.size() - 77] = -0.5;
  const Signal expected = upfirdn(settings.taps, input, 1, 1, 1);
  EXPECT_LE(relativeError(runWhole(filter, queue(), input, {1, 480, 480, 300'000}), expected),
            1e-6);
}

TEST_P(FirFilterTest, ADesignedFiltersDelayIsTakenOutAndReportedAsLatency) {
  struct Case {
    double transition;
    int up;
    int down;
  };
  for (const auto [transition, up, down] :
       {Case{2000, 1, 1}, Case{2000, 1, 5}, Case{2000, 3, 2}, Case{150, 1, 1}, Case{90, 2, 3}}) {
    SCOPED_TRACE(concat(transition, " ", up, "/", down));
    const FirDesign design{.type = FilterType::Lowpass, .cutoff = 4000, .transition = transition};
    std::vector<double> taps = designFir(design, 48000.0 * up, 24000).taps;
    for (double& tap : taps) tap *= up;
    const Signal input = noise(2501);
    Signal expected = upfirdn(taps, input, 1, up, down, std::ssize(taps) / 2);
    expected.resize((input.size() * up + down - 1) / down);

    FirFilter filter(queue(), {Audio, F32, 1, 48000}, {{}, design, 2 * up, 2 * down});
    EXPECT_EQ(filter.latency(), (std::ssize(taps) / 2 + up - 1) / up);
    EXPECT_EQ(filter.outputFrames(filter.latency() - 1), 0);
    EXPECT_GT(filter.outputFrames(filter.latency() + 1), 0);
    for (const Cuts& cuts : {Cuts{}, randomCuts(3, 1000)}) {
      EXPECT_LE(relativeError(runWhole(filter, queue(), input, cuts), expected), 2e-6);
    }
  }
}

TEST_P(FirFilterTest, WithoutSettingsTheSignalPassesUnchanged) {
  const Signal input = noise(3000);
  FirFilter filter(queue(), {Iq, F32, 3, 48000}, {});
  EXPECT_EQ(feed(filter, queue(), input, {1, 333}), input);
  EXPECT_EQ(filter.drainFrames(), 0);
}

TEST_P(FirFilterTest, TapsWithALargeGainHoldThePromiseInTheirStopband) {
  FirSettings settings{designResamplingFilter(4)};
  for (double& tap : settings.taps) tap *= 1e6;
  Signal input(8000);
  for (int i = 0; i < 8000; ++i)
    input[i] = std::sin(2.5 * i) * std::sin(std::numbers::pi * i / 8000);
  input = quantized(input, F32);
  FirFilter filter(queue(), {Audio, F32, 1, 48000}, settings);
  const Signal expected = upfirdn(settings.taps, input, 1, 1, 1);
  EXPECT_LE(distance(runWhole(filter, queue(), input), expected),
            filterTolerance(expected, input, F32));
}

TEST_P(FirFilterTest, ALongAverageOfAConstantDoesNotPileUpItsRounding) {
  for (const auto& [taps, down] : {std::pair(255, 1), std::pair(4001, 16), std::pair(40001, 40001),
                                   std::pair(50001, 250), std::pair(70001, 250)}) {
    for (const int channels : {1, 9}) {
      if (channels > 1 && taps > 5000) continue;
      FirFilter filter(queue(), {Audio, F32, channels, 1.0 * down},
                       {Signal(taps, 1.0 / taps), {}, 1, down});
      for (const float level : {0.7F, 0.93F}) {
        const Signal output = feed(filter, queue(), Signal(channels * (taps + down), level));
        EXPECT_NEAR(output.back() / level, 1, 1e-5) << taps << " taps";
        filter.reset();
      }
    }
  }
}

TEST_P(FirFilterTest, RetuningTakesEffectAtTheNextSampleWithNoJumpInPhase) {
  constexpr std::int64_t kBefore = 1237;
  const Signal input = noise(2 * 4000);
  const FirSettings settings{randomTaps(101), {}, 1, 4, 100};
  FirFilter filter(queue(), {Iq, F32, 1, 1000}, settings);
  Signal output = feed(filter, queue(), {input.begin(), input.begin() + 2 * kBefore});
  filter.setFrequencyOffset(-333.25);
  const Signal rest = runWhole(filter, queue(), {input.begin() + 2 * kBefore, input.end()});
  output.insert(output.end(), rest.begin(), rest.end());

  const Signal tuned = movedDown(input, 1, [&](std::int64_t frame) {
    const auto early = std::min(frame, kBefore);
    return 0.1 * early - 0.33325 * (frame - early);
  });
  EXPECT_LE(relativeError(output, upfirdn(settings.taps, tuned, 2, 1, 4)), 2e-6);
}

TEST(Oscillator, HoldsItsPhaseFarBeyondATrillionSamples) {
  constexpr std::int64_t kFrequency = -987'653;
  constexpr std::int64_t kSampleRate = 2'400'001;
  fir::Oscillator oscillator;
  oscillator.setFrequency(kFrequency, kSampleRate);
  std::int64_t frames = 0;
  for (const std::int64_t step : {1L, 1'000'000'000'000L, 7L, 999'999'999'999'999'989L}) {
    oscillator.advance(step);
    frames += step;
    const auto turns = static_cast<double>((frames + 5) % kSampleRate * kFrequency % kSampleRate);
    const double error = oscillator.mixer().angleAt<double>(5) / 2 - turns / kSampleRate;
    EXPECT_NEAR(std::remainder(error, 1), 0, 1e-13) << frames;
  }
}

TEST_P(FirFilterTest, ANonFiniteSampleSpoilsOnlyTheOutputsThatItsTapsReachAndIsCountedOnce) {
  for (const Shape& shape : {Shape{Iq, F32, 1, 201, 1, 10}, Shape{Audio, F64, 2, 30, 1, 1},
                             Shape{Audio, F32, 2, 50, 3, 2}, Shape{Audio, F32, 2, 700, 1, 1},
                             Shape{Iq, F32, 1, 1700, 2, 3}, Shape{Iq, F32, 1, 2, 1, 5}}) {
    SCOPED_TRACE(shape.name());
    const std::size_t width = shape.kind == Iq ? 2 : 1;
    Signal input = noise(2 * 4004);
    for (const int i : {0, 2222, 2226, 5000, 8007}) input[i] = std::nan("");
    input[2301] = std::numeric_limits<double>::infinity();
    Signal expected = expectedOutput(shape.format(), shape.settings(), input);
    const std::vector<std::size_t> spoiled = takeNonFinite(expected, width);

    FirFilter filter(queue(), shape.format(), shape.settings());
    for (const Cuts& cuts : {Cuts{}, Cuts{1112}, randomCuts(2, 1500)}) {
      const auto before = queue().readTally().nonFinite;
      Signal output = runWhole(filter, queue(), input, cuts);
      EXPECT_EQ(queue().readTally().nonFinite - before, 6);
      EXPECT_EQ(takeNonFinite(output, width), spoiled);
      EXPECT_LE(relativeError(output, expected), 2e-6);
    }
  }
}

TEST_P(FirFilterTest, ResettingAChannelSilencesItsPastAndLeavesTheOthersAlone) {
  constexpr std::int64_t kBefore = 3 * 1300;
  for (const int taps : {40, 900}) {
    const FirSettings settings{randomTaps(taps)};
    FirFilter filter(queue(), {Audio, F32, 3, 48000}, settings);
    Signal input = noise(3 * 2000);
    input[kBefore - 2] = std::nan("");
    const auto continuation = [&](bool reset) {
      feed(filter, queue(), {input.begin(), input.begin() + kBefore});
      if (reset) filter.resetChannel(1);
      return runWhole(filter, queue(), {input.begin() + kBefore, input.end()}, {10});
    };
    const Signal undisturbed = continuation(false);
    const Signal output = continuation(true);
    for (std::size_t i = 0; i < output.size(); ++i) {
      ASSERT_TRUE(i % 3 == 1 || output[i] == undisturbed[i]) << i;
    }
    for (std::int64_t i = 1; i < kBefore; i += 3) input[i] = 0;
    const Signal expected = upfirdn(settings.taps, input, 3, 1, 1);
    EXPECT_LE(relativeError(output, {expected.begin() + kBefore, expected.end()}), 2e-6);
  }
}

TEST_P(FirFilterTest, IqMayBeAlignedToOneNumberOnly) {
  const Shape shape{Iq, F32, 1, 41, 1, 4};
  const Signal input = noise(2 * 1000);
  std::vector<float> shifted(1);
  shifted.insert(shifted.end(), input.begin(), input.end());
  const DeviceMemory source(queue(), shifted);
  const DeviceMemory target(queue(), 501 * sizeof(float));
  FirFilter filter(queue(), shape.format(), shape.settings());
  ASSERT_EQ(filter.process({source.as<float>() + 1, 1000}, {target.as<float>() + 1, 250}), 250);

  std::vector<float> output(500);
  queue().download(output.data(), target.as<float>() + 1, 500 * sizeof(float));
  Signal expected = expectedOutput(shape.format(), shape.settings(), input);
  expected.resize(500);
  EXPECT_LE(relativeError({output.begin(), output.end()}, expected), 2e-6);
}

TEST_P(FirFilterTest, ARunningStreamAllocatesAndPlansNothing) {
  for (const Shape& shape : {Shape{Iq, S8, 1, 201, 1, 10}, Shape{Audio, F32, 2, 1000, 1, 1}}) {
    FirFilter filter(queue(), shape.format(), shape.settings());
    const Signal input = noise(2 * 6000);
    const auto work = [&] {
      feed(filter, queue(), input, {700, 3, 1200});
      return std::pair(queue().device().pool().usage().allocations,
                       planCache(queue().device()).plansMade());
    };
    for (int i = 0; i < 3; ++i) work();
    const auto warm = work();
    EXPECT_EQ(work(), warm);
  }
}

TEST_P(FirFilterTest, BadSettingsAreRefusedByName) {
  const StreamFormat audio{Audio, F32, 1, 44100};
  const StreamFormat iq{Iq, F32, 1, 48000};
  const FirDesign lowpass{FilterType::Lowpass, 1000};
  EXPECT_THAT(errorFor(audio, {.decimation = 0}), HasSubstr("decimation=0"));
  EXPECT_THAT(errorFor(audio, {.interpolation = -2}), HasSubstr("interpolation=-2"));
  EXPECT_THAT(errorFor(audio, {.decimation = 8}), HasSubstr("5512.5 Hz"));
  EXPECT_THAT(errorFor(audio, {.frequencyOffset = 5}), HasSubstr("frequency-offset=5: only IQ"));
  EXPECT_THAT(errorFor(iq, {.frequencyOffset = 24001}), HasSubstr("frequency-offset=24001"));
  EXPECT_THAT(errorFor(iq, {.taps = {1, std::nan("")}}), HasSubstr("taps: number 2"));
  EXPECT_THAT(errorFor(iq, {.taps = Signal(kMaxTaps + 1)}), HasSubstr("to 4194304"));
  EXPECT_THAT(errorFor({Iq, F32, 65536, 48000}, {.taps = Signal(9000)}),
              HasSubstr("65536 channels"));
  EXPECT_THAT(errorFor(iq, {{1}, lowpass}), HasSubstr("one source"));
  EXPECT_THAT(errorFor(iq, {.design = {FilterType::Lowpass}}), HasSubstr("cutoff=0"));
  EXPECT_THAT(errorFor(iq, {.design = {FilterType::Highpass, 24000}}), HasSubstr("Nyquist"));
  EXPECT_THAT(errorFor(iq, {.design = {FilterType::Bandpass, 900, 800}}),
              HasSubstr("cutoff-high=800"));
  EXPECT_THAT(errorFor(iq, {.design = {FilterType::Notch, 900}}), HasSubstr("type=notch"));
  EXPECT_THAT(errorFor(iq, {.design = {FilterType::Lowpass, 900, 0, 0.001}}),
              HasSubstr("transition=0.001"));
}

CUDADSP_TEST_ON(FirFilterTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::fir_filter_test
