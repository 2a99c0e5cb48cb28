#include "gpucore/operators/tuner/tuner.h"

#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::tuner_test {
namespace {

using enum SampleType;
using std::numbers::pi;
using testing::HasSubstr;
using Complex = std::complex<double>;

StreamFormat iq(double rate, SampleType type = F32) { return {StreamKind::Iq, type, 1, rate}; }

Complex valueAt(const Signal& signal, std::int64_t index) {
  return {signal[2 * index], signal[2 * index + 1]};
}

Signal tone(double frequency, double rate, std::int64_t frames) {
  Signal signal;
  for (std::int64_t n = 0; n < frames; ++n) {
    const Complex value = std::polar(1.0, 2 * pi * std::remainder(frequency * n / rate, 1));
    signal.insert(signal.end(), {value.real(), value.imag()});
  }
  return signal;
}

Signal channelOf(const Signal& signal, int channel, int channels) {
  Signal own;
  for (std::size_t i = 2 * channel; i < signal.size(); i += 2 * channels)
    own.insert(own.end(), {signal[i], signal[i + 1]});
  return own;
}

// The manual's definition of one output, at a time in input frames.
Complex directSum(const Signal& tuned, double time, double bandwidthOverRate) {
  const double reach = 34 / bandwidthOverRate;
  const auto end = std::min<std::int64_t>(std::llround(time + reach), std::ssize(tuned) / 2);
  Complex sum;
  for (auto n = std::max<std::int64_t>(std::llround(time - reach), 0); n < end; ++n) {
    const double x = pi * bandwidthOverRate * (time - n);
    const double sinc = x == 0 ? 0.952 : std::sin(0.952 * x) / x;
    sum += valueAt(tuned, n) * bandwidthOverRate * sinc * std::exp(-2 * std::pow(0.0317 * x, 2));
  }
  return sum;
}

class TunerTest : public BackendTest {
 protected:
  // Compares a few dozen outputs of each channel, the first and the last among them.
  void expectDefinition(const StreamFormat& format, const TunerSettings& settings,
                        std::int64_t frames, const Cuts& cuts = {}) {
    SCOPED_TRACE(
        concat(format.rate, " Hz to ", settings.rate, " Hz, ", settings.bandwidths[0], " Hz wide"));
    const Signal input = quantized(noise(2 * frames), format.type);
    Tuner tuner(queue(), format, settings);
    Signal output = feed(tuner, queue(), input, cuts);
    const Signal tail = finish(tuner, queue(), tuner.drainFrames() / 2 + 1);
    output.insert(output.end(), tail.begin(), tail.end());

    const int channels = tuner.outputFormat().channels;
    const double step = format.rate / tuner.outputFormat().rate;
    const std::int64_t outputs = std::ssize(output) / 2 / channels;
    EXPECT_EQ(outputs, std::ceil(frames * tuner.outputFormat().rate / format.rate));
    EXPECT_TRUE(std::isfinite(norm(output)));
    for (int channel = 0; channel < channels; channel += 1 + channels / 5) {
      const double bandwidth = settings.bandwidths[channel % settings.bandwidths.size()];
      const double offset = settings.frequencies[channel] - format.centerFrequency.value_or(0);
      const Signal tuned = movedDown(
          input, 1, [&](std::int64_t n) { return std::remainder(offset * n / format.rate, 1); });
      Signal actual;
      Signal expected;
      for (int i = 0; i <= 23; ++i) {
        const std::int64_t m = (outputs - 1) * i / 23;
        const Complex exact = directSum(tuned, m * step, bandwidth / format.rate);
        const Complex got = valueAt(output, m * channels + channel);
        expected.insert(expected.end(), {exact.real(), exact.imag()});
        actual.insert(actual.end(), {got.real(), got.imag()});
      }
      EXPECT_LE(relativeError(actual, expected), format.type == F64 ? 1e-8 : 5e-6) << channel;
    }
  }

  std::string errorFor(const StreamFormat& format, const TunerSettings& settings) {
    return errorOf([&] { Tuner(queue(), format, settings); });
  }
};

TEST_P(TunerTest, AnyRatesAndFrequenciesGiveTheDefinition) {
  expectDefinition(iq(240000), {{-100000.3, 0, 33333.33}}, 30000);
  expectDefinition(iq(250000, F64), {{125000, 17.5}, {9000}, 44100}, 20001, randomCuts(1, 9000));
  expectDefinition(iq(1e6 / 3), {{-7e4}, {150000}, 150000}, 3001, randomCuts(2, 900));
  expectDefinition(iq(48000), {{100}, {48000}, 123456.789}, 1000);
  expectDefinition(iq(48000), {{700}, {500}, 48000}, 1);
  expectDefinition(iq(48000, F64), {{700}, {21600}, 21600}, 4000);
}

TEST_P(TunerTest, ManyReceiversShareOneTransformOfEveryStoredType) {
  StreamFormat format = iq(2.048e6);
  format.centerFrequency = 145e6;
  TunerSettings settings{.rate = 25000};
  for (int i = 0; i < 21; ++i) settings.frequencies.push_back(144e6 + 97531.7 * i);
  expectDefinition(format, settings, 200000);
  settings.frequencies.resize(2);
  for (const SampleType type : {S16, S8, RtlU8}) {
    format.type = type;
    expectDefinition(format, settings, 90000, {70001, 13});
  }
}

TEST_P(TunerTest, EachReceiverMayHaveItsOwnBandwidth) {
  expectDefinition(iq(500000), {{1000, -2e5, 5e4, 6e4, 2e5}, {200000, 12500, 2700, 150000, 6000}},
                   150000, randomCuts(3, 100000));
}

TEST_P(TunerTest, ALiveStreamWaitsHalfAsLongForTheSameOutput) {
  const TunerSettings live{.frequencies = {-100000.3, 33333.33}, .live = true};
  expectDefinition(iq(240000), live, 30000, randomCuts(4, 2000));
  EXPECT_GT(Tuner(queue(), iq(240000), {{0}}).latency(), 0.03 * 240000);
  EXPECT_LT(Tuner(queue(), iq(240000), live).latency(), 0.018 * 240000);
}

TEST_P(TunerTest, WideBandsGiveTheDefinition) {
  if (simulated()) GTEST_SKIP() << "too slow on the simulator";
  expectDefinition(iq(20e6, S16), {{-9e6, 1234567.8}}, 1'200'000);
  if (!onCuda()) return;
  for (const double rate : {5e6, 10e6, 40e6, 61.44e6, 125e6})
    expectDefinition(iq(rate), {{-1e6}}, 600'000);
}

TEST_P(TunerTest, TheBandIsFlatAndAllElseIsStopped) {
  constexpr double kRate = 96000;
  constexpr double kTone = 1234.5;
  // One receiver for each distance from the tone, in bandwidths.
  const std::vector<double> distances{0, 0.2, 0.4, -0.4, 0.6, -0.6, 0.7, 1, 2, -2.0001, 2.4, 3.7};
  TunerSettings settings;
  for (const double distance : distances) settings.frequencies.push_back(kTone - distance * 12500);
  Tuner tuner(queue(), iq(kRate), settings);
  const Signal output = runWhole(tuner, queue(), tone(kTone, kRate, 12000));
  for (int i = 0; i < std::ssize(distances); ++i) {
    const Signal own = channelOf(output, i, static_cast<int>(distances.size()));
    const Signal ideal = tone(distances[i] * 12500, 25000, 3000);
    for (int m = 100; m < 3000; ++m) {
      const bool passes = std::abs(distances[i]) < 0.5;
      ASSERT_LE(std::abs(valueAt(own, m) - (passes ? valueAt(ideal, m) : 0)),
                passes ? 1 - std::pow(10, -0.1 / 20) : 1e-4)
          << distances[i] << " at " << m;
    }
  }
}

TEST_P(TunerTest, ALoudNeighbourLeavesOnlyRounding) {
  const Signal input = quantized(tone(200e3 + 0.7 * 12500, 1e6, 100000), F32);
  Tuner tuner(queue(), iq(1e6), {{200e3, -77e3}});
  const Signal output = feed(tuner, queue(), input);
  for (std::size_t i = 4 * 100; i < output.size(); ++i) ASSERT_LE(std::abs(output[i]), 1e-6) << i;
}

TEST_P(TunerTest, NoOutputWaitsLongerThanTheLatency) {
  Tuner tuner(queue(), iq(240000), {{0, 1}, {12500, 100000}, 100001});
  for (std::int64_t frames = 0; frames < 40000; frames += 7) {
    ASSERT_GE(tuner.outputFrames(frames + tuner.latency()), frames * 100001 / 240000) << frames;
  }
  EXPECT_LT(tuner.latency(), 240000 * 450 / 12500);
}

TEST_P(TunerTest, OneFrequencyChangesWithNoJumpInPhaseAndTheOthersGoOnUntouched) {
  constexpr double kRate = 100000;
  const Signal input = tone(20000, kRate, 16000);
  const auto run = [&](Tuner& tuner, bool retunes) {
    Signal output = feed(tuner, queue(), {input.begin(), input.begin() + 16000});
    if (retunes) tuner.setFrequencies({19000, 21000, -5000});
    const Signal rest = runWhole(tuner, queue(), {input.begin() + 16000, input.end()});
    output.insert(output.end(), rest.begin(), rest.end());
    return output;
  };
  Tuner tuner(queue(), iq(kRate), {{19000, 20300, -5000}});
  const std::int64_t change = tuner.outputFrames(8000);
  const Signal steady = run(tuner, false);
  const Signal retuned = run(tuner, true);
  for (const int channel : {0, 2})
    EXPECT_EQ(channelOf(retuned, channel, 3), channelOf(steady, channel, 3));
  const Signal own = channelOf(retuned, 1, 3);
  for (int m = 100; m < 3900; ++m) {
    const Complex step = std::polar(1.0, 2 * pi * (m <= change ? -300 : -1000) / 25000);
    ASSERT_LE(std::abs(valueAt(own, m) - valueAt(own, m - 1) * step), 1e-4) << m;
  }
  Tuner fresh(queue(), iq(kRate), {{19000, 21000, -5000}});
  EXPECT_EQ(run(tuner, false), run(fresh, false));
}

TEST_P(TunerTest, ReceiversStayOnTheirFrequenciesWhenTheInputIsRetuned) {
  StreamFormat format = iq(100000);
  format.centerFrequency = 7e6;
  Tuner tuner(queue(), format, {{7.04e6, 6.96e6}});
  tuner.setCenterFrequency(7.03e6);
  EXPECT_THAT(tuner.takeWarnings(), testing::ElementsAre(HasSubstr("no longer covers 1")));
  const Signal output = runWhole(tuner, queue(), tone(10000, 100000, 2000));
  EXPECT_LE(std::abs(valueAt(output, 2 * 250) - 1.0), 1e-5);
  EXPECT_EQ(norm(channelOf(output, 1, 2)), 0);
}

TEST_P(TunerTest, ANonFiniteSampleSpoilsOnlyWhatIsWithinReachAndIsCountedOnce) {
  for (const double rate : {1e5, 1e6}) {
    const auto frames = static_cast<std::int64_t>(0.08 * rate);
    Signal input = noise(2 * frames);
    const std::vector<std::int64_t> places{0, frames / 3, frames - 1};
    for (const std::int64_t frame : places) input[2 * frame] = input[2 * frame + 1] = 0;
    Tuner tuner(queue(), iq(rate), {{1000, -3e4}, {12500, 90000}, 1e5});
    const Signal clean = runWhole(tuner, queue(), input);
    for (const std::int64_t frame : places)
      input[2 * frame + frame % 2] = frame == 0 ? INFINITY : NAN;
    for (const Cuts& cuts : {Cuts{}, randomCuts(4, frames / 3)}) {
      const auto before = queue().readTally().nonFinite;
      const Signal output = runWhole(tuner, queue(), input, cuts);
      EXPECT_EQ(queue().readTally().nonFinite - before, places.size());
      for (std::int64_t i = 0; i < std::ssize(output) / 2; ++i) {
        double nearest = INFINITY;  // in the reciprocal of the bandwidth
        for (const std::int64_t frame : places) {
          nearest = std::min(
              nearest, std::abs(frame / rate - (i - i % 2) / 2e5) * (i % 2 == 0 ? 12500 : 90000));
        }
        const double error = std::abs(valueAt(output, i) - valueAt(clean, i));
        ASSERT_TRUE(std::isnan(error) ? nearest < 25 : error < 1e-5 && nearest > 21) << i;
      }
    }
  }
}

TEST_P(TunerTest, IqMayBeAlignedToOneNumberOnly) {
  constexpr std::int64_t kFrames = 70000;
  const Signal input = noise(2 * kFrames + 1);
  Tuner tuner(queue(), iq(1e6), {{1000, -3e5}});
  const Signal expected = feed(tuner, queue(), {input.begin() + 1, input.end()});
  tuner.reset();
  const DeviceMemory source(queue(), encode(input, F32));
  Bytes output(expected.size() * sizeof(float));
  const DeviceMemory target(queue(), output.size() + sizeof(float));
  tuner.process({source.as<float>() + 1, kFrames},
                {target.as<float>() + 1, std::ssize(expected) / 4});
  queue().download(output.data(), target.as<float>() + 1, output.size());
  EXPECT_LE(relativeError(decode(output, F32), expected), 1e-6);
}

TEST_P(TunerTest, BadSettingsAreRefusedByName) {
  EXPECT_THAT(errorFor(iq(1e6), {}), HasSubstr("frequencies: there are 0"));
  EXPECT_THAT(errorFor(iq(1e6), {{0, 145e6}}), HasSubstr("number 2"));
  EXPECT_THAT(errorFor(iq(1e6), {{145e6}}), HasSubstr("no center-frequency"));
  EXPECT_THAT(errorFor(iq(1e6), {{0, 1, 2}, {5e3, 6e3}}), HasSubstr("2 values for 3"));
  EXPECT_THAT(errorFor(iq(1e6), {{0}, {0}}), HasSubstr("bandwidth=0"));
  EXPECT_THAT(errorFor(iq(1e6), {{0}, {0.1}, 100}), HasSubstr("bandwidth=0.1"));
  EXPECT_THAT(errorFor(iq(1e4), {{0}}), HasSubstr("bandwidth=12500"));
  EXPECT_THAT(errorFor(iq(1e6), {{0}, {12500}, 8000}), HasSubstr("rate=8000"));
  EXPECT_THAT(errorFor({StreamKind::Iq, F32, 2, 1e6}, {{0}}), HasSubstr("channels=2"));
  EXPECT_THAT(errorFor({StreamKind::Audio, F32, 1, 1e6}, {{0}}), HasSubstr("takes IQ"));
  Tuner tuner(queue(), iq(1e5), {{5}});
  EXPECT_THAT(errorOf([&] { tuner.setFrequencies({1, 2}); }), HasSubstr("keeps its 1"));
  EXPECT_THAT(errorOf([&] { tuner.setFrequencies({6e4}); }), HasSubstr("covers"));
  EXPECT_THAT(tuner.frequencies(), testing::ElementsAre(5));
}

CUDADSP_TEST_ON(TunerTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::tuner_test
