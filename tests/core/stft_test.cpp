#include "gpucore/operators/stft/stft.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "tests/core/stft_fixture.h"

namespace cudadsp::test::stft_test {
namespace {

using enum SpectrumOutput;
using testing::Each;
using testing::HasSubstr;

constexpr std::array kFusedSizes{256, 320, 400, 480, 512, 800, 960, 1024, 2048, 4096, 8192, 16384};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

class StftTest : public StftFixture {};

TEST_P(StftTest, EveryFusedSizeGivesEveryOutputOfRealAndIqSignals) {
  for (const int size : kFusedSizes) {
    for (const SpectrumOutput output : {Complex, Magnitude, Power, Dbfs, Psd}) {
      const StftSettings settings{.fftSize = size, .output = output, .shift = output == Dbfs};
      expectReference(audio(), settings, 2 * size + 3000);
      expectReference(iq(), settings, 2 * size + 3000);
    }
  }
}

TEST_P(StftTest, OtherSizesAndDoublesGiveEveryOutput) {
  for (const int size : {2, 3, 7, 100, 257, 1024}) {
    for (const SpectrumOutput output : {Complex, Magnitude, Power, Dbfs, Psd}) {
      for (const SampleType type : {SampleType::F32, SampleType::F64}) {
        const StftSettings settings{.fftSize = size, .output = output, .shift = size != 100};
        expectReference(audio(2, type), settings, 2 * size + 5, {size + 1});
        expectReference(iq(1, type), settings, 2 * size + 5, {size + 1});
      }
    }
  }
}

TEST_P(StftTest, EveryStoredTypeIsReadAtEvenAndOddAddresses) {
  using enum SampleType;
  for (const int size : {256, 88}) {
    for (const int channels : {1, 2}) {
      for (const SampleType type : {F32, S8, U8, S16, S24, S32}) {
        expectReference(audio(channels, type), {.fftSize = size}, 7000, {3501});
      }
      for (const SampleType type : {F32, S8, RtlU8, S16}) {
        expectReference(iq(channels, type), {.fftSize = size}, 3000, {1501});
      }
    }
  }
}

TEST_P(StftTest, ChannelsNeedNotFillATile) {
  for (const int size : kFusedSizes) {
    expectReference(audio(3), {.fftSize = size, .hop = size - 1}, 9LL * size);
    expectReference(iq(5), {.fftSize = size, .hop = size, .output = Power}, 4LL * size);
  }
  expectReference(audio(385, SampleType::S16), {.fftSize = 256, .hop = 200}, 700, {500});
}

TEST_P(StftTest, ManyChannelsGiveEveryKindOfOutput) {
  for (const int size : {512, 1024, 2048}) {
    expectReference(audio(17), {.fftSize = size}, 3LL * size, {2 * size + 1});
    expectReference(audio(16, SampleType::S16), {.fftSize = size, .output = Dbfs}, 2LL * size);
    expectReference(audio(19), {.fftSize = size, .output = Power, .mel = MelAxis{}}, 2LL * size);
  }
}

// Such buffers are first sorted by channel.
TEST_P(StftTest, LongFramesOfManyChannelsWorkOnLargeBuffers) {
  expectReference(audio(9), {.fftSize = 2048, .hop = 1500}, 75000, {35001});
  expectReference(audio(33, SampleType::S16), {.fftSize = 4096, .hop = 3001}, 31000, {15003});
  expectReference(iq(4), {.fftSize = 2048, .hop = 2048, .output = Power}, 80000, {70001});
  if (simulated()) return;
  // On a card, more than it turns into planes at once.
  expectReference(audio(64), {.fftSize = 4096, .hop = 4000}, onCuda() ? 1060000 : 106000);
}

TEST_P(StftTest, ASignalShorterThanItsPaddingIsMirroredAgainAndAgain) {
  for (const int size : {256, 9}) {
    for (const int samples : {1, 2, 3, 5, size / 2, size / 2 + 1, size - 1, size, size + 1}) {
      expectReference(audio(), {.fftSize = size}, samples, {2});
      expectReference(audio(), {.fftSize = size, .padMode = PadMode::Zeros}, samples);
      expectReference(audio(), {.fftSize = size, .center = false}, samples);
    }
  }
}

TEST_P(StftTest, AnyCutOfAnySettingsMatchesTheDefinition) {
  std::mt19937 random(7);
  const auto upTo = [&random](int most) { return 1 + static_cast<int>(random() % most); };
  for (unsigned round = 0; round < 80; ++round) {
    const int size = std::array{256, 400, 512, upTo(60) + 1}.at(round % 4);
    const auto output = static_cast<SpectrumOutput>(upTo(5) - 1);
    const StftSettings settings{
        .fftSize = size,
        .hop = size / 8 + upTo(upTo(4) == 1 ? 3 * size : size),
        .window = {static_cast<WindowKind>(upTo(7) - 1), size - upTo(size / 2) + 1},
        .center = upTo(3) > 1,
        .padMode = upTo(3) > 1 ? PadMode::Reflect : PadMode::Zeros,
        .output = output,
        .average = output == Complex ? 1 : upTo(4),
        .averageMode = upTo(2) == 1 ? AverageMode::Mean : AverageMode::Max,
        .shift = upTo(2) == 1};
    const StreamFormat format = upTo(3) == 1 ? iq(upTo(3)) : audio(upTo(4));
    // Every other signal ends on a frame's centre, where the mirror reaches furthest back.
    const int samples = upTo(2) == 1 ? upTo(12 * size) : upTo(8) * settings.hop;
    expectReference(format, settings, samples, randomCuts(round, 6LL * size));
  }
}

TEST_P(StftTest, LongAveragesSpanManyPiecesOfInputAndOfScratch) {
  for (const AverageMode mode : {AverageMode::Mean, AverageMode::Max}) {
    expectReference(audio(),
                    {.fftSize = 256, .hop = 8, .output = Psd, .average = 400, .averageMode = mode},
                    7500, {4000, 100});
  }
}

TEST_P(StftTest, ALargeAverageIsSharedAmongWorkers) {
  expectReference(audio(), {.fftSize = 254, .hop = 8, .output = Power, .average = 9}, 20000);
}

TEST_P(StftTest, MelBandsOfAnyCountFollowEverySize) {
  for (const int size : {256, 320, 400, 480, 512, 800, 960, 1024, 2048, 4096, 8192, 16384, 301}) {
    for (const auto& [bands, output] :
         {std::pair{1, Power}, {80, Log10}, {127, Db}, {900, Power}}) {
      expectReference(audio(),
                      {.fftSize = size, .output = output, .mel = MelAxis{}, .bands = bands},
                      size + 2500);
    }
  }
  const MelAxis axis{300, 3400, MelScale::Htk, MelNorm::None};
  for (const SampleType type : {SampleType::S16, SampleType::F64}) {
    expectReference(audio(3, type), {.fftSize = 400, .output = Db, .mel = axis, .bands = 23}, 3000,
                    randomCuts(1, 2000));
  }
}

TEST_P(StftTest, ADrainComesInPiecesAndAResetForgetsTheRun) {
  for (const int average : {1, 3}) {
    const StftSettings settings{.fftSize = 256, .hop = 10, .output = Power, .average = average};
    const Signal signal = noise(500);
    const Signal expected = referenceStft(signal, audio(), settings);
    Stft stft(queue(), audio(), settings);
    feed(stft, queue(), noise(333, 2));
    stft.reset();
    Signal actual = feed(stft, queue(), signal);
    const Signal rest = finish(stft, queue(), 2);
    actual.insert(actual.end(), rest.begin(), rest.end());
    EXPECT_LE(distance(actual, expected), transformTolerance(expected, SampleType::F32));
    EXPECT_EQ(stft.drainFrames(), 0);
  }
}

TEST_P(StftTest, ResettingAChannelSilencesItsPastAndNoOther) {
  for (const int size : {256, 100, 110}) {
    const StftSettings settings{.fftSize = size, .output = Power, .average = 4};
    const Signal past = noise(3 * 850);
    Signal silenced = past;
    for (std::size_t i = 1; i < past.size(); i += 3) silenced[i] = 0;
    Stft reset(queue(), audio(3), settings);
    Stft silent(queue(), audio(3), settings);
    feed(reset, queue(), past);
    feed(silent, queue(), silenced);
    reset.resetChannel(1);
    EXPECT_EQ(runWhole(reset, queue(), past), runWhole(silent, queue(), past));
  }
}

TEST_P(StftTest, NoFrameComesLaterThanTheLatencyAndOneComesJustThen) {
  for (const StftSettings& settings :
       {StftSettings{.fftSize = 16},
        {.fftSize = 15},
        {.fftSize = 16, .center = false},
        {.fftSize = 16, .hop = 40, .padMode = PadMode::Zeros},
        {.fftSize = 16, .padMode = PadMode::Zeros, .output = Power, .average = 3}}) {
    const Stft stft(queue(), audio(), settings);
    const std::int64_t step = stft.outputFormat().samplesPerFrame();
    EXPECT_EQ(stft.outputFrames(stft.latency()), 0);
    for (int frame = 0; frame < 5; ++frame) {
      EXPECT_GT(stft.outputFrames(frame * step + stft.latency() + 1), frame);
    }
  }
}

TEST_P(StftTest, FramesStayInPlacePastFourThousandMillionSamples) {
  constexpr int kPeriod = 1 << 26;
  const StreamFormat format = audio(1, SampleType::S8);
  for (const int size : {256, 100, 110}) {
    const Signal head = quantized(noise(size), format.type);
    Bytes period = encode(head, format.type);
    period.resize(kPeriod);
    const DeviceMemory input(queue(), period);
    const StftSettings settings{.fftSize = size, .hop = kPeriod, .center = false};
    Stft stft(queue(), format, settings);
    const DeviceMemory output(queue(), stft.outputFormat().frameBytes());
    while (stft.framesIn() <= 1LL << 32) {
      stft.process({input.data(), kPeriod, format.type}, {output.data(), 1});
    }
    const Signal last = feed(stft, queue(), head, {7});
    EXPECT_LE(relativeError(last, referenceStft(head, format, settings)), 2e-6);
  }
}

TEST_P(StftTest, OutputNeedsOnlyTheAlignmentOfOneNumber) {
  for (const int size : {256, 100, 110}) {
    const StftSettings settings{.fftSize = size, .center = false};
    const Signal signal = noise(2000);
    const Signal expected = referenceStft(signal, audio(), settings);
    const DeviceMemory input(queue(), encode(signal, SampleType::F32));
    Bytes bytes(expected.size() * sizeof(float));
    const DeviceMemory output(queue(), bytes.size() + 16);
    for (const int offset : {4, 8, 12}) {
      Stft stft(queue(), audio(), settings);
      stft.process({input.data(), 2000}, {output.data() + offset, stft.outputFrames(2000)});
      queue().download(bytes.data(), output.data() + offset, bytes.size());
      EXPECT_LE(relativeError(decode(bytes, SampleType::F32), expected), 2e-6);
    }
  }
}

TEST_P(StftTest, AShortWindowSitsInTheMiddleOfItsFrame) {
  Signal impulse(10000);
  impulse[200] = 1;
  StftSettings settings{.fftSize = 512, .hop = 160, .window = {.length = 400}, .output = Magnitude};
  EXPECT_EQ(transform(audio(), settings, impulse).size(), 63 * 257);
  settings.center = false;
  Signal frames = transform(audio(), settings, impulse);
  EXPECT_EQ(frames.size(), 60 * 257);
  frames.resize(257);
  EXPECT_THAT(frames, Each(testing::DoubleNear(0.818712, 1e-6)));
}

TEST_P(StftTest, IqKeepsItsNegativeFrequencies) {
  Signal tone;
  for (int n = 0; n < 64; ++n) {
    const double angle = -2 * std::numbers::pi * n / 8;
    tone.insert(tone.end(), {std::cos(angle), std::sin(angle)});
  }
  for (const auto& [shift, peak] : {std::pair{false, 56}, {true, 24}}) {
    const Signal bins =
        transform(iq(), {.fftSize = 64, .center = false, .output = Power, .shift = shift}, tone);
    ASSERT_EQ(bins.size(), 64);
    EXPECT_EQ(std::ranges::max_element(bins) - bins.begin(), peak);
  }
}

TEST_P(StftTest, AFullScaleToneReadsZeroDbfsWithEveryWindowAndSize) {
  for (const int size : {64, 1024, 65536, 131072}) {
    Signal tone(size);
    for (int n = 0; n < size; ++n) tone[n] = std::sin(std::numbers::pi * n / 2);
    for (std::size_t kind = 0; kind < kWindowNames.size(); ++kind) {
      // The roots of Hann have sidelobes on every bin, so in a short frame the tone's twin adds to
      // it.
      if (size == 64 && kind >= static_cast<std::size_t>(WindowKind::Povey)) continue;
      const StftSettings settings{.fftSize = size,
                                  .window = {static_cast<WindowKind>(kind)},
                                  .center = false,
                                  .output = Dbfs};
      EXPECT_NEAR(transform(audio(), settings, tone).at(size / 4), 0, 1e-3) << size << ' ' << kind;
    }
  }
}

TEST_P(StftTest, SilenceReadsAsTheFloorAndNanDoesNot) {
  for (const int size : {256, 100, 110}) {
    for (const auto& [settings, floor] :
         {std::pair{StftSettings{.output = Dbfs}, -200},
          {{.output = Dbfs, .average = 2, .averageMode = AverageMode::Max}, -200},
          {{.output = Log10, .mel = MelAxis{}}, -10},
          {{.output = Db, .mel = MelAxis{}}, -100}}) {
      StftSettings uncentred = settings;
      uncentred.fftSize = size;
      uncentred.center = false;
      Signal signal(size);
      EXPECT_THAT(transform(audio(), uncentred, signal), Each(floor));
      signal[size / 3] = kNan;
      EXPECT_THAT(transform(audio(), uncentred, signal), Each(testing::IsNan()));
    }
  }
}

TEST_P(StftTest, MagnitudesHoldWhereTheirSquaresWouldNot) {
  for (const int size : {256, 100, 110}) {
    for (const double scale : {0x1p-90, 0x1p90}) {
      const StftSettings settings{.fftSize = size, .output = Magnitude};
      Signal signal = noise(size);
      for (double& sample : signal) sample *= scale;
      const Signal expected = referenceStft(signal, audio(), settings);
      EXPECT_LE(relativeError(transform(audio(), settings, signal), expected), 2e-6);
    }
  }
}

TEST_P(StftTest, EachNonFiniteSampleIsCountedOnce) {
  for (const StreamFormat& format : {audio(1), audio(3), iq(1), iq(2, SampleType::F64)}) {
    Signal signal = noise(4000 * format.numbersPerFrame());
    unsigned long long broken = 0;
    for (std::size_t i = 0; i < signal.size(); i += 97, ++broken) {
      signal[i] = i % 3 == 0 ? kNan : -std::numeric_limits<double>::infinity();
      if (format.isComplex() && i % 4 == 0) signal[i + 1] = kNan;
    }
    for (const auto& [size, hop] :
         {std::pair{256, 64}, {256, 256}, {256, 300}, {250, 61}, {46, 7}}) {
      const unsigned long long before = queue().readTally().nonFinite;
      transform(format, {.fftSize = size, .hop = hop}, signal, {100, 2900, 3, 500});
      EXPECT_EQ(queue().readTally().nonFinite - before, broken) << size << '/' << hop;
    }
  }
}

TEST_P(StftTest, ARunningStreamAllocatesNothing) {
  for (const int size : {400, 300, 330}) {
    Stft stft(queue(), audio(2), {.fftSize = size, .output = Dbfs, .average = 2});
    const DeviceMemory input(queue(), encode(noise(960), SampleType::F32));
    const DeviceMemory output(queue(), 8 * stft.outputFormat().frameBytes());
    const auto allocationsAfterSomeBuffers = [&] {
      for (int i = 0; i < 20; ++i) stft.process({input.data(), 480}, {output.data(), 8});
      return queue().device().pool().usage().allocations;
    };
    const std::uint64_t warm = allocationsAfterSomeBuffers();
    EXPECT_EQ(allocationsAfterSomeBuffers(), warm);
  }
}

TEST_P(StftTest, AnIqToneHasNoMirrorImageInAnyFrame) {
  Signal tone;
  for (int n = 0; n < 1024; ++n) {
    tone.push_back(std::cos(std::numbers::pi / 2 * n));
    tone.push_back(std::sin(std::numbers::pi / 2 * n));
  }
  StftSettings maxHold{
      .fftSize = 256, .output = Dbfs, .average = 0, .averageMode = AverageMode::Max};
  const Signal levels = transform(iq(), maxHold, tone);
  ASSERT_EQ(levels.size(), 256);
  EXPECT_NEAR(levels[64], 0, 1e-3);
  EXPECT_LT(levels[192], -45);  // what the tone's sudden start leaks
  maxHold.padMode = PadMode::Reflect;
  EXPECT_GT(transform(iq(), maxHold, tone)[192], -7);
}

TEST_P(StftTest, AnAverageOfZeroOrOfTooManyIsTheWholeRun) {
  for (const int average : {0, 1'000'000'000, std::numeric_limits<int>::max()}) {
    const StftSettings settings{.fftSize = 64, .hop = 2048, .output = Psd, .average = average};
    expectReference(audio(2), settings, 20000, randomCuts(1, 5000));
    EXPECT_EQ(Stft(queue(), audio(), settings).latency(), 0);
  }
  expectReference(iq(), {.fftSize = 16, .hop = 1, .output = Dbfs, .average = 0}, 3000, {700});
}

TEST_P(StftTest, BadSettingsAreRefusedByName) {
  EXPECT_THAT(refusal({.fftSize = 1}), HasSubstr("fft-size=1: must be from 2"));
  EXPECT_THAT(refusal({.hop = -1}), HasSubstr("hop=-1"));
  EXPECT_THAT(refusal({.window = {.length = 1025}}), HasSubstr("window-length=1025"));
  EXPECT_THAT(refusal({.window = {.kaiserBeta = kNan}}), HasSubstr("kaiser-beta=nan"));
  EXPECT_THAT(refusal({.fftSize = 2, .window = {.values = {1, 1, 1}}}), HasSubstr("its 3 values"));
  EXPECT_THAT(refusal({.window = {.length = 3, .values = {1, 1}}}), HasSubstr("window-length=3"));
  EXPECT_THAT(refusal({.window = {.values = {1, -1}}, .output = Dbfs}), HasSubstr("add up to 0"));
  EXPECT_THAT(refusal({.average = 2}), HasSubstr("average=2: must be 1 with output=complex"));
  EXPECT_THAT(refusal({.average = 0}), HasSubstr("average=0: must be 1 with output=complex"));
  EXPECT_THAT(refusal({.fftSize = 8192}, audio(65536)), HasSubstr("fft-size=8192: times 65536"));
  EXPECT_THAT(refusal({.output = Db, .mel = MelAxis{}, .bands = 0}), HasSubstr("bands=0"));
  EXPECT_THAT(refusal({.output = Db, .mel = MelAxis{0, 8001}}), HasSubstr("max-frequency=8001"));
  EXPECT_THAT(refusal({.output = Db, .mel = MelAxis{8000}}), HasSubstr("min-frequency=8000"));
  EXPECT_THAT(refusal({.output = Db, .mel = MelAxis{}}, iq()), HasSubstr("need audio"));
}

CUDADSP_TEST_ON(StftTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::stft_test
