// The FFT convolution's engine alone, at sizes that reach each of its plans.
#include "gpucore/operators/fir/convolver.h"

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <random>

#include "gpucore/operators/fir/fir_filter.h"
#include "gpucore/operators/fir/polyphase_operator.h"
#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::convolver_test {
namespace {

using enum SampleType;
using enum StreamKind;

// A filter that is convolved, whatever its length.
class Convolving final : public PolyphaseOperator {
 public:
  Convolving(Queue& queue, const StreamFormat& format, fir::Filter filter, SampleType stored)
      : PolyphaseOperator(queue, format) {
    StreamFormat output = format;
    output.type = stored;
    setOutputFormat(output);
    filter.type = {precisionFor(format.type), format.isComplex()};
    filter.channels = format.channels;
    install(filter, Ending::WithTail, std::make_unique<fir::Convolver>(queue, filter));
  }
};

// Random taps, of which a long filter has a few dozen that are not zero. So its reference is cheap.
fir::Filter filterOf(int tapCount, int sets = 1, bool complex = false) {
  fir::Filter filter{.tapSets = sets, .complexTaps = complex};
  const int numbers = tapCount * filter.numbersPerTap();
  filter.taps.resize(std::size_t{1} * numbers * sets);
  std::mt19937 random(tapCount);
  for (int set = 0; set < sets; ++set) {
    const Signal values = randomTaps(24, set + 1);
    for (int i = 0; i < 24; ++i) {
      filter.taps[set * numbers + (i == 0   ? 0
                                   : i == 1 ? numbers - 1
                                            : random() % numbers)] = values[i];
    }
  }
  return filter;
}

// The first `frames` of the output. An input that is not finite reaches through taps of zero too.
Signal expectedOf(const fir::Filter& filter, const StreamFormat& format, const Signal& input,
                  std::int64_t frames) {
  const int parts = format.isComplex() ? 2 : 1;
  const std::int64_t numbers = format.numbersPerFrame();
  const std::int64_t inputFrames = std::ssize(input) / numbers;
  Signal output(frames * numbers);
  for (int channel = 0; channel < format.channels; ++channel) {
    const auto taps = filter.tapsOf(filter.tapSets > 1 ? channel : 0);
    for (std::int64_t i = 0; i < std::ssize(taps); ++i) {
      if (taps[i] == 0) continue;
      const bool imaginary = i % filter.numbersPerTap() == 1;
      for (std::int64_t n = 0; n < inputFrames; ++n) {
        const std::int64_t position = n * filter.up + i / filter.numbersPerTap();
        const std::int64_t m = filter.down == 1 ? position : position / filter.down;
        if (m >= frames) break;
        if (m * filter.down != position) continue;
        const double* x = &input[n * numbers + channel * parts];
        double* y = &output[m * numbers + channel * parts];
        y[0] += taps[i] * (imaginary ? -x[1] : x[0]);
        if (parts == 2) y[1] += taps[i] * (imaginary ? x[0] : x[1]);
      }
    }
  }
  return output;
}

Signal channelOf(const Signal& signal, int channel, int channels) {
  Signal own;
  for (std::size_t i = channel; i < signal.size(); i += channels) own.push_back(signal[i]);
  return own;
}

class ConvolverTest : public BackendTest {
 protected:
  void expectRight(const StreamFormat& format, const fir::Filter& filter, std::int64_t frames,
                   const Cuts& cuts = {}) {
    SCOPED_TRACE(
        concat(filter.tapCount(), " taps, ", format.channels, " channels, ", frames, " frames"));
    const SampleType stored = floatTypeFor(format.type);
    const Signal input = quantized(noise(frames * format.numbersPerFrame()), format.type);
    Convolving convolving(queue(), format, filter, stored);
    const Signal output = runWhole(convolving, queue(), input, cuts);
    const Signal expected =
        expectedOf(filter, format, input, std::ssize(output) / format.numbersPerFrame());
    EXPECT_LE(relativeError(output, expected), stored == F32 ? 1e-6 : 1e-14);
  }
};

TEST_P(ConvolverTest, EveryLengthOfFilterIsRight) {
  for (const int taps : {1, 33, 255, 1025, 2500, 5000, 12000, 40000}) {
    expectRight({Audio, F32, 1, 48000}, filterOf(taps), 3 * taps + 5000);
    expectRight({Iq, F64, 1, 48000}, filterOf(taps), taps + 3000);
  }
  expectRight({Audio, F32, 2, 48000}, filterOf(70000), 150000);
  if (simulated()) return;
  expectRight({Iq, F32, 1, 48000}, filterOf(300000), 700000);
  if (!onCuda()) return;
  expectRight({Audio, F32, 1, 48000}, filterOf(1 << 20), 4 << 20);
  expectRight({Iq, F64, 1, 48000}, filterOf(1 << 22), 1 << 18);
}

TEST_P(ConvolverTest, EveryCountOfChannelsIsRightWithSharedTapsOrTheirOwn) {
  for (const int channels : {2, 3, 5, 8, 19}) {
    expectRight({Audio, F32, channels, 48000}, filterOf(300, channels % 2 == 0 ? 1 : channels),
                5000);
    expectRight({Iq, F32, channels, 48000}, filterOf(700, channels % 2 == 0 ? channels : 1, true),
                2500);
  }
  expectRight({Audio, F64, 3, 48000}, filterOf(20000, 3), 30000);
  expectRight({Audio, F32, 5, 48000}, filterOf(35000, 5), 20000);
  if (onCuda() && !simulated()) expectRight({Audio, F32, 19, 48000}, filterOf(9000, 19), 70000);
}

TEST_P(ConvolverTest, EveryStoredTypeIsReadWhereItLies) {
  for (const SampleType type : {S8, U8, S16, S24, S32}) {
    expectRight({Audio, type, 3, 48000}, filterOf(200), 7000, {4500});
  }
  for (const SampleType type : {S8, S16, RtlU8}) {
    expectRight({Iq, type, 1, 48000}, filterOf(200, 1, true), 5000, {2900});
  }
}

TEST_P(ConvolverTest, IntegersAreWrittenAndTheirClippingIsCounted) {
  const StreamFormat format{Audio, F32, 2, 48000};
  Signal input = noise(2 * 3000);
  for (double& x : input) x *= 2;
  Convolving convolving(queue(), format, filterOf(100), S16);
  const Signal output = runWhole(convolving, queue(), input);
  const Signal exact = expectedOf(filterOf(100), format, input, 3099);
  EXPECT_LE(relativeError(output, quantized(exact, S16)), 1e-5);
  const auto clipped = std::ranges::count_if(exact, [](double y) { return std::abs(y) > 1; });
  EXPECT_GT(clipped, 100);
  EXPECT_EQ(queue().readTally().clipped, clipped);
}

TEST_P(ConvolverTest, ResamplingIsRight) {
  for (const auto& [up, down] :
       {std::pair(1, 7), std::pair(3, 1), std::pair(4, 6), std::pair(1, 1500)}) {
    fir::Filter filter = filterOf(1500, 2);
    filter.up = up;
    filter.down = down;
    expectRight({Audio, F32, 2, 48000}, filter, 6000, {2000, 1, 17, 300});
  }
}

TEST_P(ConvolverTest, BuffersOfAnySizeMayFollowEachOther) {
  Cuts cuts(simulated() ? 12 : 150, 700);
  cuts.insert(cuts.end(), {60000, 1, 1, 5000, 2048, 2048, 3});
  expectRight({Audio, F32, 2, 48000}, filterOf(50000, 2), simulated() ? 90000 : 300000, cuts);
  expectRight({Iq, F64, 1, 48000}, filterOf(20000, 1, true), 30000, {1024, 1024, 333});
}

TEST_P(ConvolverTest, TheSameBuffersGiveTheSameBitsInEveryRun) {
  const Signal input = noise(40000);
  Convolving convolving(queue(), {Audio, F32, 1, 48000}, filterOf(40000), F32);
  const Cuts cuts{900, 900, 900, 25000};
  const Signal first = runWhole(convolving, queue(), input, cuts);
  EXPECT_EQ(runWhole(convolving, queue(), input, cuts), first);
}

TEST_P(ConvolverTest, AChannelHearsNothingOfItsLoudNeighbour) {
  for (const int taps : {255, 40000}) {
    const Signal input = noise(2 * 9000);
    Signal loud = input;
    for (std::size_t i = 0; i < loud.size(); i += 2) loud[i] *= 0x1p40;
    Convolving convolving(queue(), {Audio, F32, 2, 48000}, filterOf(taps), F32);
    const Signal alone = channelOf(runWhole(convolving, queue(), input), 1, 2);
    EXPECT_EQ(channelOf(runWhole(convolving, queue(), loud), 1, 2), alone);
  }
}

// A comb with the most gain that runs in float. All else passes it, and so does the rounding.
TEST_P(ConvolverTest, ToneAndOffsetInTheStopbandKeepThePromise) {
  for (const int taps : {257, 4097, 65537, 262145}) {
    if (simulated() && taps > 70000) continue;
    fir::Filter filter{Signal(taps)};
    filter.taps.front() = std::numbers::sqrt2;
    filter.taps.back() = -std::numbers::sqrt2;
    const StreamFormat format{Audio, F32, 1, 48000};
    Convolving convolving(queue(), format, filter, F32);
    for (const int turns : {0, 1, 37, 101}) {
      if (simulated() && taps > 5000 && turns != 37) continue;
      Signal input(3 * taps + 9000);
      for (std::size_t n = 0; n < input.size(); ++n)
        input[n] = 1000 * std::cos(std::numbers::pi / 128 * (turns * n % 256) + 0.3);
      input = quantized(input, F32);
      // Once the filter is full, the output is zero.
      const Signal output = feed(convolving, queue(), input);
      convolving.reset();
      const double share =
          norm({output.begin() + taps, output.end()}) / norm({input.begin() + taps, input.end()});
      EXPECT_LE(share, 1e-6) << taps << " taps, " << turns;
    }
  }
}

TEST_P(ConvolverTest, ANonFiniteSampleSpoilsWhatItsTapsReachUnderEveryPlan) {
  constexpr int kTaps = 36000;
  constexpr std::int64_t kFrames = 90000;
  const StreamFormat format{Audio, F32, 2, 48000};
  const std::vector<std::int64_t> places{1000, 45000, 45003, kFrames - 1};
  Signal input = noise(2 * kFrames);
  for (const std::int64_t frame : places) input[2 * frame + 1] = 0;
  Signal expected = expectedOf(filterOf(kTaps), format, input, kFrames + kTaps - 1);
  for (const std::int64_t frame : places) {
    input[2 * frame + 1] = frame % 2 == 0 ? NAN : INFINITY;
    for (int age = 0; age < kTaps; ++age) expected[2 * (frame + age) + 1] = NAN;
  }
  const std::vector<std::size_t> spoiled = takeNonFinite(expected, 1);

  Convolving convolving(queue(), format, filterOf(kTaps), F32);
  for (const Cuts& cuts : {Cuts{}, Cuts{900, 900, 900, 40000, 1500, 1500}}) {
    const auto before = queue().readTally().nonFinite;
    Signal output = runWhole(convolving, queue(), input, cuts);
    EXPECT_EQ(queue().readTally().nonFinite - before, places.size());
    EXPECT_EQ(takeNonFinite(output, 1), spoiled);
    EXPECT_LE(relativeError(output, expected), 1e-6);
  }
}

TEST_P(ConvolverTest, ResettingAChannelClearsTheSpectraThatAreKept) {
  constexpr std::int64_t kBefore = 2 * 9500;
  const StreamFormat format{Audio, F32, 2, 48000};
  const fir::Filter filter = filterOf(40000);
  Signal input = noise(2 * 20000);
  input[101] = NAN;
  Convolving convolving(queue(), format, filter, F32);
  feed(convolving, queue(), {input.begin(), input.begin() + kBefore}, {950});
  convolving.resetChannel(1);
  const Signal output = feed(convolving, queue(), {input.begin() + kBefore, input.end()}, {950});
  for (std::int64_t i = 1; i < kBefore; i += 2) input[i] = 0;
  const Signal expected = expectedOf(filter, format, input, 20000);
  EXPECT_LE(relativeError(output, {expected.begin() + kBefore, expected.end()}), 1e-6);
}

TEST_P(ConvolverTest, LongWholeDelaysAreCopiesInstead) {
  const std::vector<double> delays{700, 0, -250};
  const Signal input = noise(6 * 2000);
  FirFilter filter(queue(), {Iq, F32, 3, 48000}, {.delays = delays});
  Signal expected(input.size());
  for (std::int64_t i = 0; i < std::ssize(input); ++i) {
    const std::int64_t source = i - 6 * std::llround(delays[i % 6 / 2]);
    if (source >= 0 && source < std::ssize(input)) expected[i] = input[source];
  }
  EXPECT_EQ(runWhole(filter, queue(), input, randomCuts(1, 1500)), expected);
}

TEST_P(ConvolverTest, PlanesOfOddLengthAreReadAndWrittenWhereTheyLie) {
  constexpr std::int64_t kFrames = 9001;
  for (const StreamKind kind : {Audio, Iq}) {
    const StreamFormat format{kind, F32, 3, 48000};
    const int parts = format.isComplex() ? 2 : 1;
    const Signal input = noise(kFrames * format.numbersPerFrame());
    const auto planesOf = [&](const Signal& signal) {
      Signal planes(signal.size());
      for (std::int64_t i = 0; i < std::ssize(signal); ++i) {
        planes[(i / parts % 3 * kFrames + i / parts / 3) * parts + i % parts] = signal[i];
      }
      return planes;
    };
    const DeviceMemory source(queue(), encode(planesOf(input), F32));
    Bytes output(input.size() * sizeof(float));
    const DeviceMemory target(queue(), output);
    const Strides strides = channelMajor(format, kFrames);
    Convolving convolving(queue(), format, filterOf(300, 3), F32);
    convolving.process({source.data(), kFrames, F32, strides}, {target.data(), kFrames, strides});
    queue().download(output.data(), target.data(), output.size());
    EXPECT_LE(relativeError(decode(output, F32),
                            planesOf(expectedOf(filterOf(300, 3), format, input, kFrames))),
              1e-6);
  }
}

TEST_P(ConvolverTest, ALongFilterTunesTheInputAsItReadsIt) {
  const FirSettings settings{randomTaps(900), {}, 1, 2, -12345.678};
  const Signal input = quantized(noise(4 * 7000), S16);
  FirFilter filter(queue(), {Iq, S16, 2, 48000}, settings);
  const Signal tuned =
      movedDown(input, 2, [&](std::int64_t n) { return settings.frequencyOffset / 48000 * n; });
  EXPECT_LE(relativeError(runWhole(filter, queue(), input, {3000, 7}),
                          upfirdn(settings.taps, tuned, 4, 1, 2)),
            1e-6);
}

CUDADSP_TEST_ON(ConvolverTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::convolver_test
