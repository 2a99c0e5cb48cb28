#include "gpucore/operators/fir/channelizer.h"

#include <gmock/gmock.h>

#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::channelizer_test {
namespace {

using enum SampleType;
using testing::HasSubstr;

StreamFormat iqFormat(SampleType type = F32) { return {StreamKind::Iq, type, 1, 1e6}; }

Signal expectedChannel(const std::vector<double>& taps, const Signal& input, int channels, int k,
                       int oversample) {
  const auto turnsAt = [&](auto frame) { return 1.0 * (frame * k % channels) / channels; };
  return upfirdn(taps, movedDown(input, 1, turnsAt), 2, 1, channels / oversample);
}

Signal channelOf(const Signal& output, int channels, int k) {
  Signal channel;
  for (std::size_t i = 2L * k; i < output.size(); i += 2L * channels) {
    channel.insert(channel.end(), {output[i], output[i + 1]});
  }
  return channel;
}

class ChannelizerTest : public BackendTest {
 protected:
  // Against the definition in three channels, each of which depends on every point of a row.
  void expectDefinition(int channels, int tapCount, SampleType type, std::int64_t frames,
                        int oversample = 1) {
    SCOPED_TRACE(concat(channels, " channels, ", tapCount, " taps, type ", static_cast<int>(type)));
    const std::vector<double> taps = randomTaps(tapCount);
    const Signal input = quantized(noise(2 * frames), type);
    Channelizer bank(queue(), iqFormat(type),
                     {.channels = channels, .taps = taps, .oversample = oversample});
    const Signal whole = runWhole(bank, queue(), input);
    const double tolerance = type == F64 ? 1e-12 : 2e-6;
    for (const int k : {0, channels * 3 / 8, channels - 1}) {
      EXPECT_LE(relativeError(channelOf(whole, channels, k),
                              expectedChannel(taps, input, channels, k, oversample)),
                tolerance)
          << "channel " << k;
    }
    Signal cut = feed(bank, queue(), input, {frames / 2 + 3, 1, 2, channels, frames / 3});
    const Signal tail = finish(bank, queue(), bank.drainFrames() / 2 + 1);
    cut.insert(cut.end(), tail.begin(), tail.end());
    EXPECT_LE(relativeError(cut, whole), tolerance);
  }
};

TEST_P(ChannelizerTest, EachPowerOfTwoEqualsMixingAndUpfirdn) {
  for (int channels = 1; channels <= 2048; channels *= 2) {
    expectDefinition(channels, 5 * channels, F32, 19 * channels + 3000);
  }
}

TEST_P(ChannelizerTest, EachRoundCountEqualsMixingAndUpfirdn) {
  for (const int channels : {50, 96, 100, 192, 200, 400, 800, 1000}) {
    expectDefinition(channels, 3 * channels + 7, F32, 21 * channels + 4000,
                     channels == 400 ? 2 : 1);
  }
}

TEST_P(ChannelizerTest, AnyCountOfChannelsAndTapsEqualsMixingAndUpfirdn) {
  expectDefinition(3, 36, F32, 1000);
  expectDefinition(210, 2520, F32, 9000);
  expectDefinition(37, 37 * 25 + 5, F32, 3000);
  expectDefinition(64, 64 * 12 + 1, F32, 5000);
  expectDefinition(16, 5, F32, 1000);
  expectDefinition(16, 192, F32, 7);
  expectDefinition(2, 2500, F32, 1000);
}

TEST_P(ChannelizerTest, EveryStoredTypeEqualsMixingAndUpfirdn) {
  for (const SampleType type : {F64, S16, S8, RtlU8}) {
    expectDefinition(16, 192, type, 3000);
    expectDefinition(10, 135, type, 1000);
  }
}

TEST_P(ChannelizerTest, AnOversampledBankEqualsMixingAndUpfirdn) {
  for (const int oversample : {2, 4}) {
    expectDefinition(4, 30, F32, 700, oversample);
    expectDefinition(16, 192, S16, 3001, oversample);
    expectDefinition(16, 9, F32, 1000, oversample);
    expectDefinition(108, 1234, F32, 5000, oversample);
    expectDefinition(12, 100, F64, 1000, oversample);
    expectDefinition(1024, 3072, F32, 19000, oversample);
  }
}

TEST_P(ChannelizerTest, AnOversampledBankKeepsASignalOnAnEdgeWholeInBothChannels) {
  constexpr int kChannels = 16;
  Signal ones(2 * 40 * kChannels);
  for (std::size_t i = 0; i < ones.size(); i += 2) ones[i] = 1;
  for (const int oversample : {2, 4}) {
    for (const double place : {3.25, 3.5, 3.75}) {
      const Signal tone =
          movedDown(ones, 1, [&](auto frame) { return -place / kChannels * frame; });
      Channelizer bank(queue(), iqFormat(), {.oversample = oversample});
      EXPECT_EQ(bank.outputFormat().rate, 1e6 / kChannels * oversample);
      EXPECT_EQ(bank.outputFormat().channelSpacing, 1e6 / kChannels);
      const Signal output = feed(bank, queue(), tone);
      for (int k = 0; k < kChannels; ++k) {
        const Signal channel = channelOf(output, kChannels, k);
        EXPECT_NEAR(std::hypot(channel.back(), channel.end()[-2]), k == 3 || k == 4 ? 1 : 0, 1e-4)
            << place << " in " << k;
      }
    }
  }
}

TEST_P(ChannelizerTest, RandomCutsGiveTheSameOutput) {
  const Signal input = noise(2 * 8000);
  for (const int channels : {32, 50}) {
    Channelizer bank(queue(), iqFormat(), {channels});
    const Signal whole = runWhole(bank, queue(), input);
    for (unsigned seed = 0; seed < 3; ++seed) {
      EXPECT_LE(relativeError(runWhole(bank, queue(), input, randomCuts(seed, 3000)), whole), 1e-6);
    }
  }
}

TEST_P(ChannelizerTest, AToneComesOutOfItsOwnChannelAndIs80DbDownInTheOthers) {
  constexpr int kChannels = 16;
  constexpr int kOwn = 13;
  Signal ones(2 * 40 * kChannels);
  for (std::size_t i = 0; i < ones.size(); i += 2) ones[i] = 1;
  const Signal tone =
      movedDown(ones, 1, [](auto frame) { return -1.0 * kOwn / kChannels * frame; });
  Channelizer bank(queue(), iqFormat(), {});
  const Signal output = feed(bank, queue(), tone);
  for (int k = 0; k < kChannels; ++k) {
    const Signal channel = channelOf(output, kChannels, k);
    EXPECT_NEAR(std::hypot(channel[60], channel[61]), k == kOwn ? 1 : 0, 1e-4) << k;
  }
}

TEST_P(ChannelizerTest, ANonFiniteSampleSpoilsOnlyTheFramesThatItsTapsReachAndIsCountedOnce) {
  for (const auto& [channels, oversample] :
       {std::pair(16, 1), std::pair(12, 1), std::pair(16, 4), std::pair(12, 2)}) {
    const std::vector<double> taps = randomTaps(3 * channels + 5);
    Signal input = noise(2 * 2000);
    for (const int i : {0, 1001, 1002, 3999}) input[i] = std::nan("");
    Signal expected = expectedChannel(taps, input, channels, 5, oversample);
    const std::vector<std::size_t> spoiled = takeNonFinite(expected, 2);
    Channelizer bank(queue(), iqFormat(),
                     {.channels = channels, .taps = taps, .oversample = oversample});
    for (const Cuts& cuts : {Cuts{}, randomCuts(4, 700)}) {
      const auto before = queue().readTally().nonFinite;
      Signal output = channelOf(runWhole(bank, queue(), input, cuts), channels, 5);
      EXPECT_EQ(queue().readTally().nonFinite - before, 4);
      EXPECT_EQ(takeNonFinite(output, 2), spoiled);
      EXPECT_LE(relativeError(output, expected), 2e-6);
    }
  }
}

TEST_P(ChannelizerTest, BadSettingsAreRefusedByName) {
  const auto errorFor = [&](const StreamFormat& format, const ChannelizerSettings& settings) {
    return errorOf([&] { Channelizer(queue(), format, settings); });
  };
  EXPECT_THAT(errorFor(iqFormat(), {0}), HasSubstr("channels=0"));
  EXPECT_THAT(errorFor(iqFormat(), {16, 0}), HasSubstr("taps-per-channel=0"));
  EXPECT_THAT(errorFor(iqFormat(), {.channels = 12, .oversample = 3}),
              HasSubstr("oversample=3: must be 1, 2 or 4"));
  EXPECT_THAT(errorFor(iqFormat(), {.channels = 10, .oversample = 4}),
              HasSubstr("must divide channels=10"));
  EXPECT_THAT(errorFor(iqFormat(), {65536, 65}), HasSubstr("the limit is 4194304"));
  EXPECT_THAT(errorFor({StreamKind::Iq, F32, 2, 1e6}, {}), HasSubstr("channels=2"));
  EXPECT_THAT(errorFor({StreamKind::Audio, F32, 1, 1e6}, {}), HasSubstr("takes IQ"));
}

CUDADSP_TEST_ON(ChannelizerTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::channelizer_test
