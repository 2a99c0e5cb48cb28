#include "gpucore/operators/sos_filter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "gpucore/format/channel_list.h"
#include "gpucore/runtime/memory_pool.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_filter_test {
namespace {

using enum FilterType;
using enum SampleType;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Signal impulse(std::int64_t frames) {
  Signal signal(frames);
  signal.front() = 1;
  return signal;
}

class SosFilterTest : public BackendTest {
 protected:
  Signal filter(const Sos& sos, const Signal& input, const StreamFormat& format = audioFormat(),
                const SosSettings& settings = {}, const Cuts& cuts = {}) {
    SosFilter op(queue(), format, sos, settings);
    return runWhole(op, queue(), input, cuts);
  }

  void expectRight(const Sos& sos, const StreamFormat& format, std::int64_t frames,
                   const Cuts& cuts = {}) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    const Signal input = quantized(noise(frames * lanes), format.type);
    EXPECT_TRUE(holdsPromise(filter(sos, input, format, {}, cuts), sosfilt(sos, input, lanes),
                             input, format.type))
        << lanes << " lanes of " << frames << " frames, " << sos.size() << " sections";
  }
};

TEST_P(SosFilterTest, ACascadeRunsEverySection) {
  const Signal output = filter({{1, 1, 0, -0.5, 0}, {1, 0, -1, 0, 0.25}}, impulse(6));
  EXPECT_EQ(output, (Signal{1, 1.5, -0.5, -1.5, -0.4375, 0.09375}));
}

TEST_P(SosFilterTest, NoSectionsPassTheSignalThrough) {
  const Signal input = noise(3 * 5000);
  EXPECT_EQ(filter({}, input, audioFormat(3)), input);
  EXPECT_EQ(filter({}, input, audioFormat(3), {.zeroPhase = true}), input);
}

TEST_P(SosFilterTest, AnyChannelCountWorks) {
  const Sos sos = butterworth(Lowpass, 8, 2400);
  for (const int channels : {1, 2, 3, 6, 12, 31, 33, 64})
    expectRight(sos, audioFormat(channels), 30000 / channels + 1);
  expectRight(sos, iqFormat(5), 3001);
  expectRight(sos, audioFormat(kChannelRange.highest / (simulated() ? 64 : 1)), 3);
}

// Large enough for wide tiles and many segments, with a memory shorter and longer than those.
TEST_P(SosFilterTest, LargeBuffersWork) {
  for (const Sos& sos : {butterworth(Lowpass, 4, 2400), butterworth(Highpass, 2, 1)}) {
    for (const int channels : {1, 7, 63, 100, 385, 515}) {
      expectRight(sos, audioFormat(channels), 540000 / channels, {535000 / channels});
    }
  }
  for (const int channels : {96, 128})
    expectRight(butterworth(Lowpass, 8, 2400), audioFormat(channels), 5500);
  expectRight(butterworth(Highpass, 4, 1), audioFormat(64, F64), 8300);
}

TEST_P(SosFilterTest, AnySectionCountWorks) {
  for (const int order : {1, 2, 4, 5, 8, 10, 12, 13, 16, 18, 19, 22, 24, 32}) {
    expectRight(butterworth(Lowpass, order, 5000), audioFormat(2), 15000, {14001});
  }
  expectRight(Sos(kMaxSections, {0.5, 0.1, 1, 0.1, 0.5}), audioFormat(), 3000);
}

TEST_P(SosFilterTest, LongCascadesWorkOnLargeBuffers) {
  Sos slowInTheMiddle = butterworth(Lowpass, 16, 6000);
  slowInTheMiddle.push_back(butterworth(Lowpass, 2, 30).front());
  std::ranges::copy(butterworth(Lowpass, 22, 9000), std::back_inserter(slowInTheMiddle));
  expectRight(slowInTheMiddle, audioFormat(2), 60000, {50001});
  expectRight(butterworth(Lowpass, 20, 9000), audioFormat(130, F64), 4500);
  for (const int channels : {1, 3, 64, 96, 131}) {
    expectRight(butterworth(Lowpass, channels % 2 == 0 ? 16 : 19, 9000), audioFormat(channels),
                560000 / channels, {550000 / channels});
  }
}

// The first stage remembers more than a segment, and the others much less.
TEST_P(SosFilterTest, AnEqualizerWithDeepBandsWorksOnLargeBuffers) {
  for (const double lowest : {60.0, 5.0}) {
    Sos sos;
    for (const double cutoff :
         {9000.0, 3 * lowest, 2000.0, lowest, 4000.0, 15000.0, 700.0, 6000.0}) {
      const IirDesign band{
          .type = Peak, .cutoff = cutoff, .q = 2, .gain = cutoff > 3000 ? 4.0 : -3.0};
      sos.push_back(designIir(band, kAudioRate).front());
    }
    for (const int channels : {2, 5, 32}) {
      const std::int64_t frames = (simulated() ? 300000 : 6000000) / channels;
      expectRight(sos, audioFormat(channels, channels == 5 ? S16 : F32), frames, {frames - 999});
    }
  }
}

// Vectors of any type, in tiles that start anywhere within one, forwards and backwards.
TEST_P(SosFilterTest, IntegersGoInAndOutInLargeBuffers) {
  const Sos sos = butterworth(Lowpass, 3, 9000);
  for (const auto& [type, stored] : {std::pair{S8, OutputFormat::S8},
                                     {U8, OutputFormat::U8},
                                     {S16, OutputFormat::S16},
                                     {S24, OutputFormat::S24},
                                     {S32, OutputFormat::S32}}) {
    for (const int channels : {1, 3, 64, 139}) {
      const bool zeroPhase = channels % 3 == 1;
      const std::int64_t frames = 40000 / channels + 1;
      const Signal input = quantized(noise(frames * channels), type);
      const Signal exact =
          zeroPhase ? sosfiltfilt(sos, input, channels) : sosfilt(sos, input, channels);
      const Signal expected = quantized(exact, type);
      const Signal output = filter(sos, input, audioFormat(channels, type),
                                   {.zeroPhase = zeroPhase, .outputFormat = stored}, {frames - 9});
      const double step = std::ldexp(2, -8 * sampleBytes(type));
      for (std::size_t i = 0; i < input.size(); ++i) {
        ASSERT_NEAR(output.at(i), expected[i], step + 1e-6)
            << channels << " channels, number " << i;
      }
    }
  }
}

TEST_P(SosFilterTest, EveryShapeThatTuningMayChooseWorks) {
  const Sos sos = butterworth(Lowpass, 10, 9000);
  for (const StreamFormat& format : {audioFormat(), iqFormat(67), audioFormat(35, F64)}) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    const std::int64_t frames = (simulated() ? 100000 : 3000000) / lanes;
    const Signal input = quantized(noise(frames * lanes), format.type);
    const Signal expected = sosfilt(sos, input, lanes);
    for (const SosShapeChoice& shape : kSosShapeChoices) {
      const Signal output = filter(sos, input, format, {.shape = shape}, {frames - 99});
      EXPECT_TRUE(holdsPromise(output, expected, input, format.type))
          << lanes << " lanes, choice " << &shape - kSosShapeChoices.data();
    }
  }
}

TEST_P(SosFilterTest, TuningLeavesNoTraceInTheOutputOrTheCounts) {
  const Sos sos = butterworth(Highpass, 10, 300);
  Signal input = noise(3 * 2000);
  input[700] = kNan;
  for (const bool zeroPhase : {false, true}) {
    SosSettings settings{.zeroPhase = zeroPhase, .outputFormat = OutputFormat::S8};
    const auto tallyOf = [&](Signal& output) {
      const Tally before = queue().readTally();
      output = filter(sos, input, audioFormat(3), settings, {300, 1100});
      const Tally after = queue().readTally();
      return std::pair(after.nonFinite - before.nonFinite, after.clipped - before.clipped);
    };
    Signal usual;
    Signal tuned;
    const auto usualTally = tallyOf(usual);
    settings.tune = true;
    EXPECT_EQ(tallyOf(tuned), usualTally);
    EXPECT_LE(distance(tuned, usual), 2.0 / 128);  // a few samples may round the other way
  }
}

TEST_P(SosFilterTest, EveryInputFormatWorks) {
  const Sos sos = butterworth(Bandpass, 5, 300, 6000);
  for (const SampleType type : {F64, S8, U8, S16, S24, S32})
    expectRight(sos, audioFormat(3, type), 4000, {3001});
  for (const SampleType type : {F64, S8, S16, RtlU8})
    expectRight(sos, iqFormat(1, type), 6000, {5001});
}

TEST_P(SosFilterTest, AnyCutOfAStreamGivesTheSameOutput) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    const StreamFormat format = audioFormat(static_cast<int>(seed * seed), seed == 3 ? F64 : F32);
    expectRight(butterworth(Lowpass, 8, 2400.0 / seed), format, 20000 / seed,
                randomCuts(seed, 9000));
  }
  expectRight(butterworth(Lowpass, 2, 50), audioFormat(), 1500, {1});
}

TEST_P(SosFilterTest, TheSameBuffersGiveTheSameBits) {
  SosFilter op(queue(), audioFormat(2), butterworth(Highpass, 6, 20));
  const Signal input = noise(2 * 60000);
  const Signal first = runWhole(op, queue(), input, {45000});
  EXPECT_EQ(runWhole(op, queue(), input, {45000}), first);
}

TEST_P(SosFilterTest, StateIsCarriedBetweenBuffers) {
  const Signal input = sine(48002, 50);
  for (const Cuts& cuts : {Cuts{1, 7, 480}, randomCuts(5, 4000)}) {
    const Signal output = filter(butterworth(Bandpass, 5, 5, 200), input, audioFormat(), {}, cuts);
    EXPECT_NEAR(output.at(47999), -0.4845797, 2e-6);
    EXPECT_NEAR(output.at(48000), -0.4788441, 2e-6);
    EXPECT_NEAR(output.at(48001), -0.4730881, 2e-6);
  }
}

TEST_P(SosFilterTest, ALowChebyshevCutoffStaysStable) {
  const IirDesign design{
      .type = Lowpass, .family = IirFamily::Chebyshev1, .order = 8, .cutoff = 100, .ripple = 0.25};
  const Signal output = filter(designIir(design, kAudioRate), impulse(48000));
  EXPECT_NEAR(*std::max_element(output.begin(), output.end()), 0.0039476, 1e-7);
  std::complex<double> response;
  for (double phase = 0; const double sample : output) {
    response += sample * std::polar(1.0, phase);
    phase += 2 * std::numbers::pi * 200 / kAudioRate;
  }
  EXPECT_NEAR(20 * std::log10(std::abs(response)), -73.22, 0.01);
}

TEST_P(SosFilterTest, AOneHertzLowPassSettlesAtItsInput) {
  EXPECT_NEAR(filter(butterworth(Lowpass, 4, 1), Signal(20 * 48000, 1)).back(), 1, 2e-6);
}

TEST_P(SosFilterTest, AllTheGainMayBeInOneSection) {
  Sos sos = butterworth(Lowpass, 16, 10);
  double gain = 1;
  for (Biquad& section : sos) {
    gain *= section.b0;
    section = {1, 2, 1, section.a1, section.a2};
  }
  ASSERT_NEAR(gain, 1.1e-51, 0.05e-51);
  sos[0] = {gain, 2 * gain, gain, sos[0].a1, sos[0].a2};
  EXPECT_NEAR(filter(sos, Signal(10 * 48000, 1)).back(), 1, 2e-6);
}

TEST_P(SosFilterTest, ASteadyStartHasNoThump) {
  const Sos firstOrder{{0.006244035046342848, 0.006244035046342848, 0, -0.9875119299073144, 0}};
  for (const double sample :
       filter(firstOrder, Signal(500, 1), audioFormat(), {.start = FilterStart::Steady})) {
    ASSERT_NEAR(sample, 1, 3e-6);
  }
  const Sos highpass = designIir({.type = Highpass, .order = 2, .cutoff = 300}, 30000);
  EXPECT_NEAR(filter(highpass, Signal(500, 1000)).front(), 956.543, 1e-3);
  for (const double sample :
       filter(highpass, Signal(500, 1000), audioFormat(), {.start = FilterStart::Steady})) {
    ASSERT_NEAR(sample, 0, 1e-3);
  }
}

TEST_P(SosFilterTest, EveryRunStartsSteadyOnItsOwnFirstSample) {
  const Sos sos = butterworth(Bandstop, 5, 1000, 3000);
  SosFilter op(queue(), iqFormat(3), sos, {.start = FilterStart::Steady});
  for (const unsigned seed : {1, 2}) {
    const Signal input = noise(6 * 700, seed);
    EXPECT_TRUE(
        holdsPromise(runWhole(op, queue(), input, {1, 300}), sosfilt(sos, input, 6, true), input));
  }
}

TEST_P(SosFilterTest, SilenceReachesExactZero) {
  const std::int64_t frames = simulated() ? 200000 : 100 * 48000;
  const Signal output =
      filter(butterworth(Lowpass, 4, 100), impulse(frames), audioFormat(1, F64), {}, {4800});
  EXPECT_TRUE(std::all_of(output.begin() + 190000, output.end(), [](double x) { return x == 0; }));
}

TEST_P(SosFilterTest, FloatsAreNotClipped) {
  EXPECT_NEAR(filter(butterworth(Lowpass, 4, 1000), Signal(4800, 100)).back(), 100, 2e-4);
}

TEST_P(SosFilterTest, TheFilterRecoversFromTheLargestFloat) {
  Signal input(6000, 1);
  std::fill_n(input.begin(), 50, std::numeric_limits<float>::max());
  for (const int order : {4, 12}) {
    const Sos sos = butterworth(Lowpass, order, 6000);
    EXPECT_NEAR(filter(sos, input, audioFormat(), {}, {100}).back(), 1, 1e-5);
  }
}

TEST_P(SosFilterTest, BypassedChannelsKeepEveryBit) {
  const Sos sos = butterworth(Bandpass, 5, 300, 6000);
  for (const auto& [type, stored] :
       {std::pair{F32, OutputFormat::Auto}, {S16, OutputFormat::S16}, {S32, OutputFormat::S32}}) {
    for (const bool zeroPhase : {false, true}) {
      Signal input = noise(5 * 4000);
      for (double& x : input) x /= 3;
      input = quantized(input, type);
      const Signal output = filter(
          sos, input, audioFormat(5, type),
          {.zeroPhase = zeroPhase, .outputFormat = stored, .bypassChannels = {0, 4}}, {1700});
      const Signal filtered = zeroPhase ? sosfiltfilt(sos, input, 5) : sosfilt(sos, input, 5);
      for (std::size_t i = 0; i < input.size(); ++i) {
        const bool bypassed = i % 5 == 0 || i % 5 == 4;
        ASSERT_NEAR(output.at(i), bypassed ? input[i] : filtered[i], bypassed ? 0 : 0.55 / 32768)
            << i;
      }
    }
  }
}

TEST_P(SosFilterTest, IntegerOutputIsRoundedSaturatedAndCounted) {
  const Signal input{0.2, 0.6, -0.6, 0.7 / 32768, -0.8 / 32768, kNan};
  const Signal expected{13107.0 / 32768, 32767.0 / 32768, -1, 1.0 / 32768, -2.0 / 32768, 0};
  for (const int repeats : {1, 1000}) {
    const auto repeated = [repeats](const Signal& part) {
      Signal all;
      for (int i = 0; i < repeats; ++i) all.insert(all.end(), part.begin(), part.end());
      return all;
    };
    const auto before = queue().readTally().clipped;
    EXPECT_EQ(filter({{2}}, repeated(input), audioFormat(), {.outputFormat = OutputFormat::S16}),
              repeated(expected));
    EXPECT_EQ(queue().readTally().clipped - before, 2 * repeats);
  }
}

TEST_P(SosFilterTest, OneChannelCanBeResetAlone) {
  const Sos sos = butterworth(Lowpass, 5, 3000);
  const Signal input = noise(6 * 1000);
  for (const SosSettings& settings :
       {SosSettings{}, {.start = FilterStart::Steady}, {.zeroPhase = true}}) {
    SosFilter op(queue(), iqFormat(3), sos, settings);
    feed(op, queue(), input);
    const Signal untouched = runWhole(op, queue(), input);
    feed(op, queue(), input);
    op.resetChannel(1);
    const Signal output = runWhole(op, queue(), input);

    Signal afterSilence(output.size() - input.size());
    afterSilence.insert(afterSilence.end(), input.begin(), input.end());
    const Signal fresh = settings.zeroPhase
                             ? sosfiltfilt(sos, afterSilence, 6)
                             : sosfilt(sos, input, 6, settings.start == FilterStart::Steady);
    for (std::size_t i = 0; i < output.size(); ++i) {
      const bool wasReset = i % 6 / 2 == 1;
      ASSERT_NEAR(output[i], wasReset ? fresh[i] : untouched[i], wasReset ? 2e-6 : 0) << i;
    }
  }
}

TEST_P(SosFilterTest, ARunningStreamAllocatesNothing) {
  SosFilter op(queue(), audioFormat(2), butterworth(Lowpass, 10, 3000), {.zeroPhase = true});
  const Signal input = noise(2 * 9000);
  for (int i = 0; i < 4; ++i) feed(op, queue(), input, {3000});
  const auto allocations = queue().device().pool().usage().allocations;
  for (int i = 0; i < 4; ++i) feed(op, queue(), input, {3000});
  EXPECT_EQ(queue().device().pool().usage().allocations, allocations);
}

TEST_P(SosFilterTest, BadSettingsAreRefusedByName) {
  const auto refuses = [&](const std::string& text, const StreamFormat& format, const Sos& sos,
                           const SosSettings& settings) {
    const std::string error = errorOf([&] { SosFilter(queue(), format, sos, settings); });
    EXPECT_NE(error.find(text), std::string::npos) << error;
  };
  refuses("unit circle", audioFormat(), {{1, 0, 0, -2, 1}}, {});
  refuses("bypass-channels=2: must be from 0 to 1", audioFormat(2), {}, {.bypassChannels = {2}});
  refuses("output-format=s24le", iqFormat(), {}, {.outputFormat = OutputFormat::S24});
  refuses("output-format=cs8", audioFormat(), {}, {.outputFormat = OutputFormat::Cs8});
  refuses("zero-phase=true", audioFormat(1000), butterworth(Highpass, 2, 0.01),
          {.zeroPhase = true});
}

CUDADSP_TEST_ON(SosFilterTest, kAllTargets);

TEST(ChannelListTest, TakesNumbersAndRangesInAnyOrder) {
  EXPECT_EQ(parseChannelList("list", "0,384"), (std::vector{0, 384}));
  EXPECT_EQ(parseChannelList("list", " 6; 2-4, 3 "), (std::vector{2, 3, 4, 6}));
  EXPECT_TRUE(parseChannelList("list", "").empty());
  for (const std::string entry : {"-1", "x", "1.5", "7-4", "65536", "3-", "99999999999"}) {
    EXPECT_TRUE(
        errorOf([&] { parseChannelList("list", "0," + entry); }).starts_with("list: \"" + entry));
  }
}

}  // namespace
}  // namespace cudadsp::test::sos_filter_test
