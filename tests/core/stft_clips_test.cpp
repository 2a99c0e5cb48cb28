// Clips in one call get the spectra that each gets in a run of its own.
#include <gmock/gmock.h>

#include "gpucore/operators/stft/presets.h"
#include "gpucore/operators/stft/stft.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::stft_clips_test {
namespace {

constexpr int kClips = 5;

class StftClips : public BackendTest {
 protected:
  void check(const StftSettings& settings, const StreamFormat& one, std::int64_t width,
             const std::vector<std::int64_t>& lengths) const {
    StreamFormat all = one;
    all.channels = kClips;
    Stft alone(queue(), one, settings);
    Stft together(queue(), all, settings);
    const std::int64_t rows = together.wholeRunFrames(width);
    const std::int64_t rowNumbers = alone.outputFormat().numbersPerFrame();
    const SampleType type = alone.outputFormat().type;

    const Signal clips = noise(width * all.numbersPerFrame());
    Signal expected;
    for (int clip = 0; clip < kClips; ++clip) {
      const auto first = clips.begin() + clip * width * one.numbersPerFrame();
      const std::int64_t length = lengths.empty() ? width : lengths[clip];
      const Signal own = runWhole(alone, queue(), {first, first + length * one.numbersPerFrame()});
      expected.insert(expected.end(), own.begin(), own.end());
      expected.resize((clip + 1) * rows * rowNumbers);
    }

    Bytes actual = encode(Signal(expected.size() + 1, -9), type);
    const DeviceMemory input(queue(), encode(clips, one.type));
    const DeviceMemory output(queue(), actual);
    together.transformClips({input.data(), width, one.type, channelMajor(all, width)},
                            {output.data(), rows, channelMajor(together.outputFormat(), rows)},
                            lengths);
    queue().download(actual.data(), output.data(), actual.size());
    Signal numbers = decode(actual, type);
    EXPECT_EQ(numbers.back(), -9);
    numbers.pop_back();
    EXPECT_LE(distance(numbers, expected), transformTolerance(expected, type));
  }

  void checkWidths(const StftSettings& settings, const StreamFormat& one) const {
    for (const std::int64_t width : {6000, 4321}) {
      check(settings, one, width, {});
      check(settings, one, width, {width - 1, 0, 2, width, 1700});
    }
  }
};

TEST_P(StftClips, OfEachKindOfSignalAndSize) {
  checkWidths({.fftSize = 256, .hop = 100}, {.rate = 8000});
  checkWidths({.fftSize = 512, .hop = 333, .center = false},
              {.type = SampleType::S16, .rate = 8000});
  checkWidths({.fftSize = 256, .hop = 300}, {.kind = StreamKind::Iq, .rate = 8000});
  checkWidths({.fftSize = 131, .hop = 400}, {.type = SampleType::F64, .rate = 8000});
}

TEST_P(StftClips, WithTheStepsOfSpeechModels) {
  for (StftSettings settings : {melPreset(MelPreset::Kaldi), melPreset(MelPreset::Nemo)}) {
    settings.output = SpectrumOutput::Power;
    checkWidths(settings, {.rate = 16000});
  }
}

TEST_P(StftClips, WhatCannotBeDoneIsRefused) {
  const StreamFormat stereo{.channels = 2, .rate = 8000};
  Stft stft(queue(), stereo, {.fftSize = 256});
  const Input planes{nullptr, 100, SampleType::F32, channelMajor(stereo, 100)};
  const Output output{nullptr, 2, channelMajor(stft.outputFormat(), 2)};
  const auto failure = [&](const Input& input, const std::vector<std::int64_t>& lengths) {
    return errorOf([&] { stft.transformClips(input, output, lengths); });
  };
  EXPECT_THAT(failure({nullptr, 100}, {}), testing::HasSubstr("channel-major"));
  EXPECT_THAT(failure(planes, {100}), testing::HasSubstr("1 for 2 clips"));
  EXPECT_THAT(failure(planes, {100, 101}), testing::HasSubstr("lengths=101"));
}

CUDADSP_TEST_ON(StftClips, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::stft_clips_test
