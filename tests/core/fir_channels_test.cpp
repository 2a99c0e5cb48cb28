// A FIR filter that treats its channels differently, or has complex taps.
#include <gmock/gmock.h>

#include <complex>

#include "gpucore/operators/fir/fir_filter.h"
#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::fir_channels_test {
namespace {

using enum SampleType;
using enum StreamKind;
using std::numbers::pi;
using testing::HasSubstr;

Signal columnOf(const Signal& frames, std::size_t columns, std::size_t column) {
  Signal values;
  for (std::size_t i = column; i < frames.size(); i += columns) values.push_back(frames[i]);
  return values;
}

Signal sumOf(Signal a, const Signal& b, double weight = 1) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += weight * b[i];
  return a;
}

// At that many cycles a sample.
std::complex<double> responseOf(const Signal& taps, double frequency) {
  std::complex<double> sum;
  for (int n = 0; n < std::ssize(taps); ++n)
    sum += taps[n] * std::polar(1.0, -2 * pi * frequency * n);
  return sum;
}

class FirChannelsTest : public BackendTest {
 protected:
  Signal run(const StreamFormat& format, const FirSettings& settings, const Signal& input) {
    FirFilter filter(queue(), format, settings);
    return runWhole(filter, queue(), input, randomCuts(3, 400));
  }
};

TEST_P(FirChannelsTest, EachChannelTakesItsColumn) {
  const Signal input = noise(3 * 700);
  for (const int length : {9, 1600}) {
    const Signal taps = randomTaps(3 * length);
    const Signal output =
        run({Audio, F32, 3, 48000},
            {.taps = taps, .interpolation = 2, .decimation = 3, .tapColumns = 3}, input);
    for (int c = 0; c < 3; ++c) {
      EXPECT_LE(relativeError(columnOf(output, 3, c),
                              upfirdn(columnOf(taps, 3, c), columnOf(input, 3, c), 1, 2, 3)),
                2e-6);
    }
  }
}

TEST_P(FirChannelsTest, FourColumnsOnStereoAreTrueStereo) {
  const Signal input = noise(2 * 700);
  for (const int length : {9, 600}) {
    const Signal taps = randomTaps(4 * length);
    const Signal output = run({Audio, F32, 2, 48000}, {.taps = taps, .tapColumns = 4}, input);
    const auto path = [&](int from, int to) {
      return upfirdn(columnOf(taps, 4, 2 * from + to), columnOf(input, 2, from), 1, 1, 1);
    };
    for (int to = 0; to < 2; ++to) {
      EXPECT_LE(relativeError(columnOf(output, 2, to), sumOf(path(0, to), path(1, to))), 2e-6);
    }
  }
}

TEST_P(FirChannelsTest, IqTakesComplexTaps) {
  const Signal input = noise(2 * 700);
  for (const int length : {9, 600}) {
    const FirSettings settings{.taps = randomTaps(length), .imaginaryTaps = randomTaps(length, 8)};
    const Signal output = run({Iq, F32, 1, 48000}, settings, input);
    const Signal a = upfirdn(settings.taps, input, 2, 1, 1);
    const Signal b = upfirdn(settings.imaginaryTaps, input, 2, 1, 1);
    EXPECT_LE(
        relativeError(columnOf(output, 2, 0), sumOf(columnOf(a, 2, 0), columnOf(b, 2, 1), -1)),
        2e-6);
    EXPECT_LE(relativeError(columnOf(output, 2, 1), sumOf(columnOf(a, 2, 1), columnOf(b, 2, 0))),
              2e-6);
  }
}

TEST_P(FirChannelsTest, DelaysAreRightTo80DecibelsAndKeepTheLength) {
  const Signal delays{0, 0.5, -0.083, 40.27, -7, 300.9};
  Signal input(6 * 400);
  std::fill_n(input.begin() + 6 * 50, 6, 1);
  const Signal output = run({Audio, F32, 6, 30000}, {.delays = delays}, input);
  ASSERT_EQ(output.size(), input.size());
  for (int c = 0; c < 6; ++c) {
    for (int step = 0; step <= 40; ++step) {
      const auto ideal = std::polar(1.0, -2 * pi * step / 100 * (50 + delays[c]));
      ASSERT_LT(std::abs(responseOf(columnOf(output, 6, c), step / 100.0) - ideal), 1e-4) << c;
    }
  }
}

TEST_P(FirChannelsTest, DelaysCountInputSamplesBeforeAnyOtherFilter) {
  Signal input = noise(2 * 300);
  std::fill(input.end() - 10, input.end(), 0);
  Signal later = input;
  for (std::size_t i = 1; i < input.size(); i += 2) later[i] = i < 6 ? 0 : input[i - 6];
  FirSettings settings{.interpolation = 3, .decimation = 2};
  const Signal expected = run({Audio, F32, 2, 8000}, settings, later);
  settings.delays = {0, 3};
  EXPECT_LE(relativeError(run({Audio, F32, 2, 8000}, settings, input), expected), 2e-6);
}

TEST_P(FirChannelsTest, AResponseFromAnotherRateKeepsItsGainAndItsTime) {
  // It starts with its largest tap, as a filter of minimum phase does.
  const Signal response{1, -0.4, 0.2, 0.1};
  Signal impulse(400);
  impulse[200] = 1;
  for (const double rate : {16000.0, 48000.0, 48001.0, 96000.0}) {
    const Signal output =
        run({Audio, F32, 1, rate}, {.taps = response, .tapsRate = 44100}, impulse);
    EXPECT_EQ(output.size(), 399 + std::ceil(4 * rate / 44100));
    for (const double hertz : {0, 1000, 7000}) {
      const auto ideal =
          responseOf(response, hertz / 44100) * std::polar(1.0, -2 * pi * hertz / rate * 200);
      EXPECT_LT(std::abs(responseOf(output, hertz / rate) / ideal - 1.0), 1.2e-3) << rate;
    }
  }
}

TEST_P(FirChannelsTest, ASyncLineKeepsItsEdgesAndClipsNothing) {
  Signal input(5 * 1200);
  for (int frame = 0; frame < 1200; ++frame) input[5 * frame + 4] = frame / 120 % 2 == 0 ? 0 : -1;
  const Signal output =
      run({Audio, S16, 5, 30000},
          {.decimation = 12, .outputFormat = OutputFormat::S16, .bypassChannels = {4}}, input);
  EXPECT_EQ(columnOf(output, 5, 4), columnOf(input, 60, 4));
  EXPECT_EQ(queue().readTally().clipped, 0);
}

TEST_P(FirChannelsTest, ABypassedChannelIsNeitherTunedNorGivenATail) {
  FirSettings settings{.taps = randomTaps(7), .interpolation = 3, .frequencyOffset = 100};
  const Signal input = noise(4 * 50);
  Signal expected = run({Iq, F32, 2, 1000}, settings, input);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::size_t m = i / 4;
    if (i % 4 >= 2)
      expected[i] = m < 150 ? input[std::min<std::size_t>((m + 1) / 3, 49) * 4 + i % 4] : 0;
  }
  settings.bypassChannels = {1};
  EXPECT_LE(relativeError(run({Iq, F32, 2, 1000}, settings, input), expected), 1e-6);
}

TEST_P(FirChannelsTest, WhatDoesNotFitIsRefusedWithBothShapes) {
  const auto errorFor = [&](const FirSettings& settings) {
    return errorOf([&] { FirFilter(queue(), {Audio, F32, 2, 48000}, settings); });
  };
  EXPECT_THAT(errorFor({.taps = Signal(15), .tapColumns = 3}),
              HasSubstr("[5 taps][3 channels], but the stream has channels=2"));
  EXPECT_THAT(errorFor({.delays = {1, 2, 3}}), HasSubstr("are 3, but the stream has channels=2"));
  EXPECT_THAT(errorFor({.delays = {1e9}}), HasSubstr("delays="));
  EXPECT_THAT(errorFor({.taps = {1}, .imaginaryTaps = {1}}), HasSubstr("only IQ"));
  EXPECT_THAT(errorFor({.taps = {1}, .tapsRate = 1}), HasSubstr("their rate of 1 Hz"));
  EXPECT_THAT(errorFor({.bypassChannels = {2}}), HasSubstr("bypass-channels=2"));
}

CUDADSP_TEST_ON(FirChannelsTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::fir_channels_test
