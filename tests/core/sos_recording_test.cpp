// Large buffers of many 16-bit channels, which a card filters in a serial pass.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_recording_test {
namespace {

using enum FilterType;
using enum SampleType;

class SosRecordingTest : public BackendTest {
 protected:
  // Enough to fill the card with segments of that length.
  static std::int64_t framesFor(int lanes, int segmentFrames) {
    const int segments = onCuda() && !simulated() ? 30000 : 900;
    return std::int64_t{segments / lanes + 1} * segmentFrames + 5;
  }

  Signal filter(const Sos& sos, const Signal& input, const StreamFormat& format,
                const SosSettings& settings, const Cuts& cuts = {}) {
    SosFilter op(queue(), format, sos, settings);
    return runWhole(op, queue(), input, cuts);
  }
};

Signal laneOf(const Signal& signal, int lane, int lanes) {
  Signal own;
  for (std::size_t i = lane; i < signal.size(); i += lanes) own.push_back(signal[i]);
  return own;
}

TEST_P(SosRecordingTest, StateGoesBetweenSmallAndLargeBuffers) {
  for (const int order : {1, 4, 5, 8}) {
    const Sos sos = butterworth(Lowpass, order, 11000);
    const StreamFormat format = order == 4 ? iqFormat(15, S16) : audioFormat(50 + order, S16);
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    const std::int64_t frames = framesFor(lanes, 30 * order + 40);
    const Signal input = quantized(noise((2 * frames + 1000) * lanes), S16);
    EXPECT_TRUE(holdsPromise(filter(sos, input, format, {}, {frames, 7, frames + 1, 900}),
                             sosfilt(sos, input, lanes), input))
        << order;
  }
}

TEST_P(SosRecordingTest, TheSpikeBandHoldsThePromiseForEveryToneOnAnOffset) {
  constexpr int kChannels = 385;
  const Sos sos = butterworth(Bandpass, 3, 480, 9600);
  Signal input(framesFor(kChannels, 800) * kChannels);
  for (int channel = 0; channel < kChannels; ++channel) {
    const double step = std::numbers::pi * std::pow(0.98, channel);
    const double offset = channel % 2 == 0 ? 0 : 0.98;
    double angle = 0;
    for (std::size_t i = channel; i < input.size(); i += kChannels, angle += step) {
      input[i] = offset + (0.99 - offset) * std::cos(angle);
    }
  }
  input = quantized(input, S16);
  for (const bool zeroPhase : {false, true}) {
    const Signal output = filter(sos, input, audioFormat(kChannels, S16), {.zeroPhase = zeroPhase});
    for (int channel = 0; channel < kChannels; channel += 3) {
      const Signal own = laneOf(input, channel, kChannels);
      EXPECT_TRUE(holdsPromise(laneOf(output, channel, kChannels),
                               zeroPhase ? sosfiltfilt(sos, own) : sosfilt(sos, own), own))
          << channel;
    }
  }
}

TEST_P(SosRecordingTest, IntegerOutputIsSaturatedAndCountedAndTheSyncLineKept) {
  constexpr int kChannels = 61;
  const Sos sos = butterworth(Highpass, 2, 6000);
  const Signal input = quantized(noise(framesFor(kChannels, 120) * kChannels), S16);
  for (const bool zeroPhase : {false, true}) {
    const auto before = queue().readTally().clipped;
    const Signal output =
        filter(sos, input, audioFormat(kChannels, S16),
               {.zeroPhase = zeroPhase, .outputFormat = OutputFormat::S16, .bypassChannels = {60}});
    const Signal exact =
        zeroPhase ? sosfiltfilt(sos, input, kChannels) : sosfilt(sos, input, kChannels);
    std::uint64_t surelyClipped = 0;
    std::uint64_t atTheRails = 0;
    for (std::size_t i = 0; i < input.size(); ++i) {
      if (i % kChannels == 60) {
        ASSERT_EQ(output.at(i), input[i]) << i;
        continue;
      }
      const double level = 32768 * exact[i];
      ASSERT_NEAR(32768 * output.at(i), std::clamp(level, -32768.0, 32767.0), 0.55) << i;
      surelyClipped += std::abs(level) > 32769 ? 1 : 0;
      atTheRails += std::abs(level) > 32767 ? 1 : 0;
    }
    EXPECT_GT(surelyClipped, 0);
    EXPECT_GE(queue().readTally().clipped - before, surelyClipped);
    EXPECT_LE(queue().readTally().clipped - before, atTheRails);
  }
}

CUDADSP_TEST_ON(SosRecordingTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::sos_recording_test
