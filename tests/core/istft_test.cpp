#include "gpucore/operators/istft.h"

#include <algorithm>

#include "gpucore/operators/fft/row_fft.h"
#include "tests/core/fft_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::istft_test {
namespace {

using enum SampleType;

StreamFormat formatOf(SpectrumFormat spectrum, int channels = 1, SampleType type = F32) {
  if (spectrum.bins == 0) {
    spectrum.bins = spectrum.iqSignal ? spectrum.fftSize : spectrum.fftSize / 2 + 1;
  }
  return {.kind = StreamKind::Spectrum,
          .type = type,
          .channels = channels,
          .rate = 48000,
          .spectrum = spectrum};
}

// Through the CPU's 64-bit transform, which has its own tests against the definition.
Points inverseOf(Points bins, const SpectrumFormat& spectrum) {
  const int size = spectrum.fftSize;
  if (spectrum.bins < size) bins = bySymmetry(bins, size);
  if (spectrum.shift) std::ranges::rotate(bins, bins.begin() + size / 2);
  Signal numbers = signalOf(bins, true, 1.0 / size);
  const auto queue = cpuDevice().makeQueue({});
  makeRowFft(*queue, {FftKind::Backward, Precision::Double, size})
      ->run(numbers.data(), numbers.data(), 1);
  return pointsOf(numbers, true);
}

// Each sample's windowed frames, divided by its squared windows.
Signal reference(const StreamFormat& format, const Signal& input, std::int64_t samples) {
  const SpectrumFormat& spectrum = format.spectrum;
  const std::vector<double> window = makeWindow(spectrum.window, spectrum.fftSize);
  const Points bins = pointsOf(input, true);
  Points sums(samples * format.channels);
  std::vector<double> weights(sums.size());
  for (std::int64_t row = 0; row < std::ssize(bins) / spectrum.bins; ++row) {
    const auto first = bins.begin() + row * spectrum.bins;
    const Points frame = inverseOf({first, first + spectrum.bins}, spectrum);
    const std::int64_t start =
        row / format.channels * spectrum.hop - (spectrum.center ? spectrum.fftSize / 2 : 0);
    for (std::int64_t i = std::max(-start, 0L); i < spectrum.fftSize && start + i < samples; ++i) {
      const std::int64_t place = (start + i) * format.channels + row % format.channels;
      sums[place] += frame[i] * static_cast<long double>(window[i]);
      weights[place] += window[i] * window[i];
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= weights[i] > 0 ? weights[i] : 1;
  return signalOf(sums, spectrum.iqSignal);
}

std::int64_t torchLength(const SpectrumFormat& spectrum, std::int64_t frames) {
  return (frames - 1) * spectrum.hop + (spectrum.center ? spectrum.fftSize % 2 : spectrum.fftSize);
}

class IstftTest : public BackendTest {
 protected:
  // Random bins, which no signal has, show every fault that a round trip would hide.
  void checkAgainstReference(const StreamFormat& format, std::int64_t frames) {
    SCOPED_TRACE(concat(format.spectrum.fftSize, "/", format.spectrum.hop, " x ", frames));
    Istft istft(queue(), format);
    const Signal input = noise(frames * format.numbersPerFrame());
    const Signal expected = reference(format, input, torchLength(format.spectrum, frames));
    const Signal whole = runWhole(istft, queue(), input);
    EXPECT_TRUE(isAccurate(whole, expected, format.type));
    Signal pieces = feed(istft, queue(), input, {1, 2, 11});
    std::ranges::copy(finish(istft, queue(), 100), std::back_inserter(pieces));
    EXPECT_TRUE(isAccurate(pieces, expected, format.type));
    EXPECT_EQ(runWhole(istft, queue(), input), whole);
  }
};

TEST_P(IstftTest, TheFusedSizesEqualTheDefinition) {
  for (const int size : {256, 320, 400, 480, 512, 960, 1024, 2048, 4096}) {
    checkAgainstReference(formatOf({.fftSize = size, .hop = size / 4}), 29);
    checkAgainstReference(
        formatOf({.fftSize = size, .hop = size / 3, .iqSignal = true, .shift = size > 512}, 2), 7);
  }
}

TEST_P(IstftTest, SizesWithSmallFactorsEqualTheDefinition) {
  int turn = 0;
  for (const int size : smoothSizes(30, 16384)) {
    if (++turn % (onCuda() && !simulated() ? 7 : 19) != 0) continue;
    const int frames = 3 + 2000 / size;
    checkAgainstReference(formatOf({.fftSize = size, .hop = size / 4}), frames);
    checkAgainstReference(
        formatOf({.fftSize = size, .hop = size / 3, .iqSignal = true, .shift = turn % 4 < 2}),
        frames);
  }
}

TEST_P(IstftTest, ChannelsGoTogetherInGroupsOrThroughPlanes) {
  for (const int channels : {2, 3, 6, 12, 40}) {
    checkAgainstReference(formatOf({.fftSize = 300, .hop = 75}, channels), 300 / channels);
    checkAgainstReference(formatOf({.fftSize = 135, .hop = 31, .iqSignal = channels > 3}, channels),
                          9);
  }
  checkAgainstReference(
      formatOf({.fftSize = 3000, .hop = 1499, .window = {WindowKind::Hamming}}, 19), 12);
}

TEST_P(IstftTest, ALongCallIsSharedAmongWorkersAndCountsEachBinOnce) {
  const StreamFormat format = formatOf({.fftSize = 66, .hop = 16}, 40);
  checkAgainstReference(format, 250);
  Signal input = noise(250 * format.numbersPerFrame());
  for (int frame = 0; frame < 250; ++frame) input[frame * format.numbersPerFrame() + 4] = NAN;
  const auto before = queue().readTally().nonFinite;
  Istft istft(queue(), format);
  runWhole(istft, queue(), input);
  EXPECT_EQ(queue().readTally().nonFinite - before, 250);
}

TEST_P(IstftTest, AnyHopChannelCountAndLengthEqualsTheDefinition) {
  const WindowSpec hamming{.kind = WindowKind::Hamming};
  for (const int size : {256, 82, 126}) {
    for (const int hop : {1, 5, size / 2, size - 7, size}) {
      for (const bool center : {true, false}) {
        const SpectrumFormat spectrum{
            .fftSize = size, .hop = hop, .window = hamming, .center = center};
        checkAgainstReference(formatOf(spectrum, 3), 2);
        checkAgainstReference(formatOf(spectrum), 70);
      }
    }
  }
  checkAgainstReference(formatOf({.fftSize = 400, .hop = 160}, 40), 30);
  checkAgainstReference(formatOf({.fftSize = 400, .hop = 160}), 90);
  checkAgainstReference(formatOf({.fftSize = 256, .hop = 66, .iqSignal = true}), 90);
}

TEST_P(IstftTest, LargeCallsOfManyChannelsEqualTheDefinition) {
  checkAgainstReference(formatOf({.fftSize = 256, .hop = 64}, 70), 62);
  checkAgainstReference(formatOf({.fftSize = 400, .hop = 99}, 5), 540);
  checkAgainstReference(formatOf({.fftSize = 256, .hop = 62, .iqSignal = true}, 33), 68);
}

TEST_P(IstftTest, OddSizesTwoSidedSpectraAnd64BitsEqualTheDefinition) {
  checkAgainstReference(formatOf({.fftSize = 3, .hop = 1}), 1);
  checkAgainstReference(formatOf({.fftSize = 509, .hop = 100}, 2, F64), 9);
  checkAgainstReference(formatOf({.bins = 400, .fftSize = 400, .hop = 90, .shift = true}), 9);
  checkAgainstReference(formatOf({.fftSize = 5, .hop = 1, .iqSignal = true, .shift = true}), 9);
  checkAgainstReference(formatOf({.fftSize = 512, .hop = 60, .window = {.length = 301}}), 9);
}

TEST_P(IstftTest, TheSignalsLengthCutsOrExtendsTheOutput) {
  const StreamFormat format =
      formatOf({.fftSize = 256, .hop = 64, .window = {WindowKind::Hamming}});
  Istft istft(queue(), format);
  const Signal input = noise(9 * format.numbersPerFrame());
  for (const std::int64_t samples : {0, 100, 512, 575, 640, 700}) {
    EXPECT_TRUE(istft.takeWarnings().empty());
    istft.setSignalLength(samples);
    EXPECT_TRUE(
        isAccurate(runWhole(istft, queue(), input, {4}), reference(format, input, samples), F32))
        << samples;
  }
  EXPECT_TRUE(istft.takeWarnings().at(0).starts_with("zeros stand for 60 samples at the end"));
  istft.setSignalLength(50);
  EXPECT_EQ(runWhole(istft, queue(), {}), Signal(50));
}

TEST_P(IstftTest, OutputIsNoLaterThanTheLatencySays) {
  for (const int hop : {5, 20, 41, 70}) {
    const StreamFormat format = formatOf({.fftSize = 82, .hop = hop});
    const Istft istft(queue(), format);
    EXPECT_GT(istft.outputFrames(istft.latency() + 1), 0);
    EXPECT_EQ(istft.outputFrames(istft.latency() - 1), 0);
  }
}

TEST_P(IstftTest, NonFiniteBinsAreCountedAndSpoilOnlyTheirOwnFrames) {
  for (const SpectrumFormat& spectrum :
       {SpectrumFormat{.fftSize = 256, .hop = 64},
        {.fftSize = 256, .hop = 64, .iqSignal = true},
        {.fftSize = 250, .hop = 61},
        {.fftSize = 225, .hop = 50},
        {.fftSize = 225, .hop = 50, .iqSignal = true, .shift = true},
        {.fftSize = 82, .hop = 20}}) {
    const StreamFormat format = formatOf(spectrum);
    const std::int64_t numbers = format.numbersPerFrame();
    Signal input = noise(60 * numbers);
    for (std::int64_t frame = 0; frame < 40; ++frame) {
      input[frame * numbers + (frame < 38    ? frame * 2 + frame % 2
                               : frame == 38 ? 1
                                             : numbers - 1)] = frame % 3 == 0 ? INFINITY : NAN;
    }
    const auto before = queue().readTally().nonFinite;
    Istft istft(queue(), format);
    const Signal output = runWhole(istft, queue(), input, {33});
    EXPECT_EQ(queue().readTally().nonFinite - before, 40);
    EXPECT_TRUE(std::isfinite(norm({output.end() - std::ssize(output) / 4, output.end()})));
  }
}

TEST_P(IstftTest, AChannelThatIsResetGoesOnAsIfItsPastWereSilent) {
  for (const SpectrumFormat& spectrum :
       {SpectrumFormat{.fftSize = 256, .hop = 64}, {.fftSize = 82, .hop = 50, .iqSignal = true}}) {
    const StreamFormat format = formatOf(spectrum, 3);
    Istft istft(queue(), format);
    Signal past = noise(5 * format.numbersPerFrame());
    const Signal future = noise(4 * format.numbersPerFrame(), 2);
    feed(istft, queue(), past);
    istft.resetChannel(1);
    const Signal actual = runWhole(istft, queue(), future);
    for (std::size_t i = 0; i < past.size(); ++i) {
      if (i / 2 / format.spectrum.bins % 3 == 1) past[i] = 0;
    }
    feed(istft, queue(), past);
    EXPECT_EQ(actual, runWhole(istft, queue(), future));
  }
}

TEST_P(IstftTest, InputAlignedToOneNumberGivesTheSameBits) {
  const StreamFormat format = formatOf({.fftSize = 256, .hop = 64});
  Istft istft(queue(), format);
  Signal input = noise(9 * format.numbersPerFrame());
  const Signal expected = feed(istft, queue(), input);
  input.insert(input.begin(), 0);
  const DeviceMemory source(queue(), encode(input, F32));
  const DeviceMemory target(queue(), 4096);
  istft.reset();
  const auto samples = istft.process({source.as<float>() + 1, 9}, {target.as<float>() + 1, 1000});
  EXPECT_EQ(download(queue(), target.as<float>() + 1, samples, F32), expected);
}

TEST_P(IstftTest, WhatCannotBeInvertedIsRefused) {
  const auto error = [&](const SpectrumFormat& spectrum) {
    return errorOf([&] { Istft(queue(), formatOf(spectrum)); });
  };
  EXPECT_TRUE(error({.fftSize = 1024, .hop = 1024})
                  .starts_with("hop=1024 with window=hann of 1024 samples cannot be inverted"));
  EXPECT_NE(error({.fftSize = 64, .hop = 65, .window = {WindowKind::Rectangular}}), "");
  EXPECT_NE(error({.fftSize = 64, .hop = 33, .window = {WindowKind::Hamming, 32}}), "");
  EXPECT_NE(error({.fftSize = 4, .hop = 1, .window = {.values = {0, 0, 0, 0}}}), "");
  EXPECT_NE(error({.fftSize = 64, .hop = 16, .output = SpectrumOutput::Dbfs}), "");
  EXPECT_NE(error({.bins = 20, .fftSize = 64, .hop = 16}), "");
  EXPECT_NE(error({.fftSize = 64, .hop = 16, .shape = {8, 8}}), "");
}

CUDADSP_TEST_ON(IstftTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::istft_test
