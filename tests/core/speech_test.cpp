// Detrending, and the steps of speech front ends.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "gpucore/operators/stft/presets.h"
#include "gpucore/operators/stft/stft.h"
#include "tests/core/stft_fixture.h"

namespace cudadsp::test::speech_test {
namespace {

using enum MelPreset;
using testing::HasSubstr;

class SpeechTest : public StftFixture {};

TEST_P(SpeechTest, EveryPresetHoldsInEveryFormatHoweverTheStreamIsCut) {
  using enum SampleType;
  for (const MelPreset preset : {Whisper, Kaldi, Nemo, HifiGan}) {
    for (const int mfcc : {0, 13}) {
      SCOPED_TRACE(concat(kMelPresetNames.at(static_cast<int>(preset)), " mfcc=", mfcc));
      const StftSettings settings = melPreset(preset, mfcc);
      const double rate = settings.modelRate;
      expectReference(audio(1, F32, rate), settings, 7000);
      expectReference(audio(1, S16, rate), settings, 7000, {3201});
      expectReference(audio(2, F64, rate), settings, 2000, {333});
      expectReference(audio(5, F32, rate), settings, 2500, {1, 159, 2000});
    }
  }
}

TEST_P(SpeechTest, TheStepsCombineFreely) {
  std::mt19937 random(5);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  for (int round = 0; round < 72; ++round) {
    SCOPED_TRACE(round);
    const int size = std::array{256, 400, 512, 1024, 2048, 4096, 320, 101, 64}[round % 9];
    StftSettings settings = melPreset(None, below(2) * 7);
    settings.fftSize = size;
    settings.bands = 9 + below(4);
    settings.window = {.kind = WindowKind::Hamming, .length = size - below(2) * below(size / 2)};
    settings.windowAlign = static_cast<WindowAlign>(below(2));
    settings.center = below(3) == 0;
    settings.snipEdges = below(3) != 0;
    settings.hop = size / 8 + below(size);
    settings.exactPad = below(2) == 0 && settings.hop <= settings.sliceSize();
    settings.padMode = static_cast<PadMode>(below(4));
    settings.detrend = static_cast<Detrend>(below(2));
    settings.preemphasis = below(4) == 0 ? 0 : 0.9;
    settings.preemphasisScope = static_cast<PreemphasisScope>(below(2));
    settings.melInput = static_cast<MelInput>(below(2));
    settings.powerOffset = 0.5;
    settings.logOffset = below(2) * 0.25;
    settings.useEnergy = below(2) == 0;
    const int channels = 1 + below(2) * below(4);
    expectReference(audio(channels), settings, 2 * size + below(36 * size / channels / 2),
                    below(2) == 0 ? Cuts{} : randomCuts(round, 6LL * size));
  }
}

TEST_P(SpeechTest, RunsOfAnyLengthAreMirroredAtBothEnds) {
  for (const int length : {8, 9}) {
    for (const int hop : {2, 3, 12}) {
      for (const PadMode mode : {PadMode::Symmetric, PadMode::Reflect}) {
        StftSettings settings = melPreset(None);
        settings.fftSize = length;
        settings.hop = hop;
        settings.window.kind = WindowKind::Hamming;
        settings.bands = 2;
        settings.snipEdges = false;
        settings.padMode = mode;
        settings.preemphasis = 0.5;
        for (int samples = 1; samples < 26; ++samples) {
          expectReference(audio(), settings, samples, {samples % 3 + 1});
        }
      }
    }
  }
}

TEST_P(SpeechTest, DetrendingKeepsThePromiseBesideALargeOffset) {
  for (const int size : {256, 400, 512, 1024, 2048, 4096, 8192, 100}) {
    StftSettings settings{.fftSize = size, .hop = size / 2, .detrend = Detrend::Constant};
    expectReference(audio(), settings, 20LL * size, {}, 1e5);
    expectReference(audio(3), settings, 8LL * size, {5LL * size + 1}, -1000);
    expectReference(iq(), settings, 8LL * size, {}, 1000);
    expectReference(audio(1, SampleType::F64), settings, 3LL * size, {}, 1e9);
    settings.window.length = size - 31;
    expectReference(iq(3), settings, 5LL * size, {}, 1000);
    settings.windowAlign = WindowAlign::Start;
    settings.output = SpectrumOutput::Psd;
    settings.average = 0;
    expectReference(iq(), settings, 8LL * size, {}, 1000);
  }
}

TEST_P(SpeechTest, ShortFramesOfManyChannelsAreReadFromPlanes) {
  StftSettings settings = melPreset(Kaldi);
  settings.fftSize = 2048;
  settings.window.length = settings.hop = 1200;
  settings.preemphasisScope = PreemphasisScope::Signal;
  expectReference(audio(16), settings, 22000);
}

TEST_P(SpeechTest, ANonFiniteSampleSpoilsOnlyItsOwnFramesAndIsCountedOnce) {
  for (const int length : {400, 399}) {
    for (const int mfcc : {0, 13}) {
      StftSettings settings = melPreset(Kaldi, mfcc);
      settings.window.length = length;
      Signal signal = noise(8000);
      signal[2000] = INFINITY;  // just after frame 10, but within its transform's length
      signal[4000] = NAN;
      const std::uint64_t before = queue().readTally().nonFinite;
      const Signal output = transform(audio(), settings, signal);
      EXPECT_EQ(queue().readTally().nonFinite - before, 2);
      const int columns = mfcc > 0 ? mfcc : 80;
      for (int i = 0; i < std::ssize(output); ++i) {
        const int frame = i / columns;
        const bool spoilt = (frame >= 11 && frame <= 12) || (frame >= 23 && frame <= 25);
        ASSERT_EQ(std::isfinite(output[i]), !spoilt) << frame;
      }
    }
  }
}

TEST_P(SpeechTest, SilenceReadsAsEachModelsFloor) {
  for (const auto& [preset, floor] :
       {std::pair{Kaldi, 0x1p-23}, {Nemo, 0x1p-24}, {HifiGan, 1e-5}}) {
    const StftSettings settings = melPreset(preset);
    EXPECT_THAT(transform(audio(1, SampleType::F32, settings.modelRate), settings, Signal(1000)),
                testing::AllOf(testing::Not(testing::IsEmpty()),
                               testing::Each(testing::DoubleNear(std::log(floor), 4e-6))));
  }
}

TEST_P(SpeechTest, BadSettingsAreErrorsThatNameThem) {
  EXPECT_THAT(refusal(melPreset(HifiGan)), HasSubstr("cudaresample"));
  EXPECT_THAT(refusal(melPreset(Kaldi, 24)), HasSubstr("mfcc=24"));
  StftSettings settings = melPreset(None, 5);
  settings.output = SpectrumOutput::Power;
  EXPECT_THAT(refusal(settings), HasSubstr("output=power"));
  settings = melPreset(HifiGan);
  settings.hop = 1025;
  EXPECT_THAT(refusal(settings), HasSubstr("hop=1025"));
  EXPECT_THAT(refusal({.snipEdges = false}), HasSubstr("output=complex"));
}

CUDADSP_TEST_ON(SpeechTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::speech_test
