// The STFT's kernels for any size with factors 2, 3, 5 and 7 and for long slices, and the planner.
// Their inverses are tested with the other inverse transforms.
#include <cmath>
#include <limits>
#include <random>

#include "kernels/fft/mixed_planner.h"
#include "tests/core/fft_reference.h"
#include "tests/core/stft_fixture.h"

namespace cudadsp::test::any_size_test {
namespace {

using enum SpectrumOutput;
using enum SampleType;

class AnySizeTest : public StftFixture {};

TEST(MixedPlanner, HasAPlanForEverySmoothSizeAndNoOther) {
  using namespace kernels::fft;
  const auto planOf = [](int size, bool real) {
    return bestPlan({.size = size,
                     .real = real,
                     .mostSharedBytes = 200 << 10,
                     .sharedBytes = [](const MixedPlan& plan) { return 8 * plan.tilePoints(); }});
  };
  for (const bool real : {false, true}) {
    for (const int size : smoothSizes(64, 16384)) EXPECT_TRUE(planOf(size, real)) << size;
    for (const int size : {1, 1001, 1 << 20}) EXPECT_FALSE(planOf(size, real)) << size;
  }
}

TEST_P(AnySizeTest, SizesOfEveryKindEqualTheDefinition) {
  int turn = 0;
  for (const int size : smoothSizes(30, 16384)) {
    if (++turn % (simulated() || GetParam() == Target::CudaPortable ? 19 : 7) != 0) continue;
    const SpectrumOutput output = std::array{Complex, Dbfs, Magnitude, Complex, Psd}.at(turn % 5);
    const StftSettings settings{.fftSize = size,
                                .hop = size / 2,
                                .center = false,
                                .output = output,
                                .shift = turn % 3 == 0};
    expectReference(audio(1, turn % 2 == 0 ? F32 : S16), settings, size + 3000);
    expectReference(iq(1, turn % 2 == 0 ? S16 : F32), settings, size + 3000);
  }
  expectReference(audio(), {.fftSize = 44100, .center = false}, 60000);
}

TEST_P(AnySizeTest, EveryStoredTypeIsReadAtEvenAndOddAddresses) {
  for (const int channels : {1, 3}) {
    for (const SampleType type : {F32, S8, U8, S16, S24, S32}) {
      expectReference(audio(channels, type), {.fftSize = 441, .hop = 301}, 16000, {8001});
    }
    for (const SampleType type : {F32, S8, RtlU8, S16}) {
      expectReference(iq(channels, type), {.fftSize = 600, .hop = 599}, 16000, {8001});
    }
  }
}

TEST_P(AnySizeTest, AnyCountOfChannelsWorksInPlaceAndThroughPlanes) {
  for (const int channels : {2, 6, 19, 385}) {
    expectReference(audio(channels), {.fftSize = 200, .hop = 150, .output = Dbfs},
                    20000 / channels + 500);
  }
  expectReference(audio(21, S24), {.fftSize = 10000, .hop = 9000, .center = false}, 31000,
                  {500, 30000});
  expectReference(iq(20, S16), {.fftSize = 4800, .hop = 4800, .center = false, .output = Power},
                  15000);
}

TEST_P(AnySizeTest, AnyCutOfAnySettingsMatchesTheDefinition) {
  std::mt19937 random(11);
  const auto upTo = [&random](int most) { return 1 + static_cast<int>(random() % most); };
  const std::vector<int> sizes = smoothSizes(40, 1300);
  for (unsigned round = 0; round < 30; ++round) {
    const int size = sizes[random() % sizes.size()];
    const auto output = static_cast<SpectrumOutput>(upTo(5) - 1);
    const StftSettings settings{.fftSize = size,
                                .hop = size / 4 + upTo(upTo(4) == 1 ? 3 * size : size),
                                .window = {WindowKind::Hamming, size - upTo(size / 2) + 1},
                                .center = upTo(3) > 1,
                                .output = output,
                                .average = output == Complex ? 1 : upTo(4),
                                .shift = upTo(2) == 1,
                                .detrend = upTo(3) == 1 ? Detrend::Constant : Detrend::None};
    const StreamFormat format = upTo(3) == 1 ? iq(upTo(2)) : audio(upTo(4));
    expectReference(format, settings, upTo(20 * size), randomCuts(round, 12LL * size));
  }
}

// Only input that fills the card several times over is summed in bundles.
TEST_P(AnySizeTest, BundlesOfAnAverageNeedNotFitItsGroupsOrItsBuffers) {
  const std::int64_t slices = simulated() ? 2500 : 150000;
  for (const int average : {2, 7, 101, 0}) {
    const AverageMode mode = average == 7 ? AverageMode::Max : AverageMode::Mean;
    const StftSettings settings{
        .fftSize = 64, .hop = 5, .output = Psd, .average = average, .averageMode = mode};
    expectReference(average == 2 ? iq(1, S8) : audio(average == 7 ? 2 : 1), settings, 5 * slices,
                    {4 * slices + 3, 101});
  }
}

TEST_P(AnySizeTest, TheUsualSizesOfIqSumTheirBundlesToo) {
  for (const int size : {1024, 2048, 3600, 4096}) {
    const std::int64_t samples = (simulated() ? 1500L : 20000L) * (size == 1024 ? 3 : 1);
    const StftSettings mean{.fftSize = size, .hop = 16, .output = Dbfs, .average = 30};
    expectReference(iq(), mean, samples);
    const StftSettings peaks{.fftSize = size,
                             .hop = 11,
                             .center = false,
                             .output = Power,
                             .average = 21,
                             .averageMode = AverageMode::Max,
                             .shift = true};
    expectReference(iq(1, S16), peaks, size + samples, {size + samples - 300});
  }
}

TEST_P(AnySizeTest, AnAverageCountsAndShowsEachNonFiniteSample) {
  const std::int64_t samples = simulated() ? 40000 : 2000000;
  Signal signal = noise(samples);
  for (const std::int64_t i : {3L, samples / 3, samples / 3 + 1, samples - 70}) signal[i] = NAN;
  for (const AverageMode mode : {AverageMode::Mean, AverageMode::Max}) {
    const StftSettings settings{
        .fftSize = 64, .center = false, .output = Power, .average = 10, .averageMode = mode};
    const unsigned long long before = queue().readTally().nonFinite;
    const Signal actual = transform(audio(), settings, signal);
    EXPECT_EQ(queue().readTally().nonFinite - before, 4);
    for (std::int64_t group = 0; group < std::ssize(actual) / 33; ++group) {
      const auto first = signal.begin() + 160 * group;
      const bool broken =
          std::any_of(first, first + std::min<std::int64_t>(208, signal.end() - first),
                      [](double x) { return std::isnan(x); });
      ASSERT_EQ(std::isnan(actual[33 * group + 5]), broken) << group;
    }
  }
}

TEST_P(AnySizeTest, AMeanIsRemovedFromUnderALargeOffset) {
  for (const StreamFormat& format : {audio(2), iq()}) {
    expectReference(format, {.fftSize = 1500, .detrend = Detrend::Constant}, 20000, {}, 30000);
  }
}

TEST_P(AnySizeTest, BandsAndCepstraFollowAnySize) {
  for (const int size : {441, 1200, 6000}) {
    for (const int bands : {1, 80, 127}) {
      expectReference(audio(bands == 80 ? 3 : 1),
                      {.fftSize = size, .output = Log10, .mel = MelAxis{}, .bands = bands},
                      size + 4000);
    }
  }
}

TEST_P(AnySizeTest, LongSlicesOfEverySizeAndOutputEqualTheDefinition) {
  for (int power = 15; power <= 20; ++power) {
    const int size = 1 << power;
    const StftSettings settings{.fftSize = size,
                                .hop = size,
                                .center = false,
                                .output = std::array{Complex, Dbfs, Magnitude, Psd}.at(power % 4),
                                .shift = power % 2 == 0};
    // Three of the longest do not fit the scratch memory at once.
    expectReference(iq(1, S16), settings, power == 20 ? 3 * size : size);
    expectReference(audio(), settings, size);
  }
}

TEST_P(AnySizeTest, LongSlicesTakeAnyTypeChannelsAndCuts) {
  const StftSettings settings{.fftSize = 65536, .hop = 50001};
  for (const SampleType type : {F32, S8, RtlU8}) {
    expectReference(iq(type == S8 ? 2 : 1, type), settings, 140000, {1, 10000, 129000});
  }
  for (const SampleType type : {U8, S16, S24}) {
    expectReference(audio(type == S16 ? 3 : 1, type), settings, 140000, {10001});
    expectReference(audio(type == S16 ? 3 : 1, type), settings, 140000);
  }
  expectReference(iq(), {.fftSize = 32768, .output = Dbfs, .average = 3}, 70000);
}

TEST_P(AnySizeTest, LongSlicesCountAndShowEachNonFiniteSample) {
  constexpr int kSize = 65536;
  Signal signal = noise(3 * kSize);
  for (const int i : {0, 1, 40000, 3 * kSize - 1}) signal[i] = NAN;
  const unsigned long long before = queue().readTally().nonFinite;
  const Signal actual = transform(
      audio(), {.fftSize = kSize, .hop = kSize, .center = false, .output = Power}, signal);
  EXPECT_EQ(queue().readTally().nonFinite - before, 4);
  ASSERT_EQ(actual.size(), 3 * (kSize / 2 + 1));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(std::isnan(actual[i]), i / (kSize / 2 + 1) != 1) << i;
  }
}

TEST_P(AnySizeTest, OutputNeedsOnlyTheAlignmentOfOneNumber) {
  for (const int size : {1000, 6000, 65536}) {
    const StftSettings settings{.fftSize = size, .center = false};
    const int samples = std::max(9000, size);
    const Signal signal = noise(samples);
    const Signal expected = referenceStft(signal, audio(), settings);
    const DeviceMemory input(queue(), encode(signal, F32));
    const DeviceMemory output(queue(), (expected.size() + 1) * sizeof(float));
    Stft stft(queue(), audio(), settings);
    stft.process({input.data(), samples}, {output.as<float>() + 1, stft.outputFrames(samples)});
    EXPECT_LE(relativeError(download(queue(), output.as<float>() + 1, std::ssize(expected), F32),
                            expected),
              2e-6);
  }
}

constexpr std::array kCudaTargets{Target::Cuda, Target::CudaPortable};
CUDADSP_TEST_ON(AnySizeTest, kCudaTargets);

}  // namespace
}  // namespace cudadsp::test::any_size_test
