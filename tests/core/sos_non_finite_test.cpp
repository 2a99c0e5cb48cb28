// A non-finite sample comes out in its place, and counts as the last finite one of its channel.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "gpucore/operators/demodulator.h"
#include "gpucore/operators/sos_block_filter.h"
#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_non_finite_test {
namespace {

using enum FilterType;
using enum SampleType;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kNonFinite{kNan, kInfinity, -kInfinity};

std::array<SosSettings, 3> everyStart() {
  return {{{}, {.start = FilterStart::Steady}, {.zeroPhase = true}}};
}

// Noise on an offset that differs from lane to lane, so that a wrong stand-in shows.
class Recording {
 public:
  Recording(StreamFormat format, std::int64_t frames)
      : format_(std::move(format)), frames_(frames), samples_(noise(frames * lanes())) {
    for (int i = 0; double& x : samples_) x += 2 + i++ % lanes() % 5;
    samples_ = quantized(samples_, format_.type);
  }

  [[nodiscard]] const StreamFormat& format() const { return format_; }
  [[nodiscard]] const Signal& samples() const { return samples_; }
  [[nodiscard]] int lanes() const { return static_cast<int>(format_.numbersPerFrame()); }

  // Of an IQ sample, only one part.
  void spoil(int channel, std::int64_t first, std::int64_t end) {
    for (std::int64_t frame = first; frame < std::min(end, frames_); ++frame) {
      samples_[indexOf(frame, channel) + frame % parts()] = kNonFinite.at(frame % 3);
    }
  }

  // Runs of any length, also at both ends. Of several channels, the last is dead.
  void spoilAtRandom(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
    const auto length = [&] { return 1 + below(1 + (frames_ / 3 >> below(12))); };
    for (int channel = 0; channel < format_.channels; ++channel) {
      for (int run = 0; run < 6; ++run) {
        const std::int64_t first = below(frames_);
        spoil(channel, first, first + length());
      }
      if (channel % 3 != 1) spoil(channel, 0, length());
      if (channel % 3 != 2) spoil(channel, frames_ - length(), frames_);
    }
    if (format_.channels > 2) spoil(format_.channels - 1, 0, frames_);
  }

  [[nodiscard]] std::uint64_t nonFiniteCount() const {
    return std::ranges::count_if(samples_, [](double x) { return !std::isfinite(x); });
  }

  // What the filter is to take it as.
  [[nodiscard]] Signal held(const SosSettings& settings) const {
    Signal result(samples_.size());
    for (int channel = 0; channel < format_.channels; ++channel) {
      std::int64_t source = frames_;
      if (settings.zeroPhase || settings.start == FilterStart::Steady) {
        for (source = 0; source < frames_ && !isFinite(indexOf(source, channel));) ++source;
      }
      for (std::int64_t frame = 0; frame < frames_; ++frame) {
        if (isFinite(indexOf(frame, channel))) source = frame;
        if (source == frames_) continue;
        std::copy_n(&samples_[indexOf(source, channel)], parts(), &result[indexOf(frame, channel)]);
      }
    }
    return result;
  }

  // Whether `output` has the non-finite samples as they are, and is `expected` elsewhere.
  [[nodiscard]] testing::AssertionResult cameOutAs(Signal output, const Signal& expected) const {
    if (output.size() != samples_.size()) return testing::AssertionFailure() << "wrong length";
    for (std::int64_t i = 0; i < std::ssize(output); ++i) {
      if (isFinite(i - i % parts())) continue;
      if (std::isnan(samples_[i]) ? !std::isnan(output[i]) : output[i] != samples_[i]) {
        return testing::AssertionFailure() << "number " << i << " became " << output[i];
      }
      output[i] = expected[i];
    }
    return holdsPromise(output, expected, held({}), format_.type);
  }

  [[nodiscard]] Signal filtered(const Sos& sos, const SosSettings& settings,
                                std::int64_t padding = -1) const {
    return settings.zeroPhase
               ? sosfiltfilt(sos, held(settings), lanes(), padding)
               : sosfilt(sos, held(settings), lanes(), settings.start == FilterStart::Steady);
  }

 private:
  [[nodiscard]] int parts() const { return format_.isComplex() ? 2 : 1; }
  [[nodiscard]] std::int64_t indexOf(std::int64_t frame, int channel) const {
    return (frame * format_.channels + channel) * parts();
  }
  [[nodiscard]] bool isFinite(std::int64_t index) const {
    return std::isfinite(samples_[index]) && std::isfinite(samples_[index + parts() - 1]);
  }

  StreamFormat format_;
  std::int64_t frames_;
  Signal samples_;
};

class SosNonFiniteTest : public BackendTest {
 protected:
  void expectHeld(const Recording& recording, const Sos& sos, const SosSettings& settings,
                  const Cuts& cuts) {
    SCOPED_TRACE(testing::Message()
                 << recording.lanes() << " lanes, " << sos.size() << " sections, steady "
                 << (settings.start == FilterStart::Steady) << ", zero phase "
                 << settings.zeroPhase);
    SosFilter op(queue(), recording.format(), sos, settings);
    const std::int64_t padding =
        settings.padding == EdgePadding::Settling ? op.cascade()->settlingFrames : -1;
    const auto before = queue().readTally().nonFinite;
    EXPECT_TRUE(recording.cameOutAs(runWhole(op, queue(), recording.samples(), cuts),
                                    recording.filtered(sos, settings, padding)));
    EXPECT_EQ(queue().readTally().nonFinite - before, recording.nonFiniteCount());
  }
};

TEST_P(SosNonFiniteTest, AnOffsetMakesNoThump) {
  Signal input = noise(6000);
  for (double& x : input) x += 1000;
  for (int i = 0; i < 10; ++i) input[i * 500UL] = kNan;
  for (const Cuts& cuts : {Cuts{}, Cuts{1, 499}}) {
    SosFilter op(queue(), audioFormat(), butterworth(Highpass, 4, 300),
                 {.start = FilterStart::Steady});
    const Signal output = runWhole(op, queue(), input, cuts);
    for (std::size_t i = 0; i < input.size(); ++i) {
      ASSERT_TRUE(std::isnan(input[i]) ? std::isnan(output.at(i)) : std::abs(output.at(i)) < 3)
          << i;
    }
  }
}

TEST_P(SosNonFiniteTest, TheLastFiniteSampleStandsInHoweverTheStreamIsCut) {
  unsigned seed = 0;
  for (const auto& [format, order] : {std::pair{audioFormat(), 8},
                                      {audioFormat(3), 30},
                                      {audioFormat(2, F64), 12},
                                      {iqFormat(3), 4},
                                      {iqFormat(1, F64), 3}}) {
    for (const SosSettings& settings : everyStart()) {
      Recording recording(format, 30000 / format.numbersPerFrame());
      recording.spoilAtRandom(++seed);
      const Sos sos = butterworth(Lowpass, order, 6000);
      expectHeld(recording, sos, settings, {});
      expectHeld(recording, sos, settings, randomCuts(seed, 4000));
    }
  }
}

// Wide tiles and many segments, with a memory shorter and longer than those.
TEST_P(SosNonFiniteTest, RunsMaySpanTheSegmentsOfLargeBuffers) {
  Sos slowThenFast = butterworth(Lowpass, 8, 9000);
  slowThenFast.push_back(butterworth(Highpass, 2, 1).front());
  for (const Sos& sos : {butterworth(Lowpass, 16, 9000), slowThenFast}) {
    for (const StreamFormat& format : {audioFormat(), iqFormat(), audioFormat(7), iqFormat(32)}) {
      const std::int64_t frames =
          (onCuda() && !simulated() ? 4000000 : 560000) / format.numbersPerFrame();
      Recording recording(format, frames);
      recording.spoilAtRandom(format.channels);
      recording.spoil(0, frames / 5, frames * 4 / 5);
      expectHeld(recording, sos, {.start = FilterStart::Steady}, {frames / 50, frames});
    }
  }
}

// The CPU lays such segments side by side, and some frames are left over.
TEST_P(SosNonFiniteTest, OneChannelMayHaveManyShortSegments) {
  for (const SosSettings& settings : everyStart()) {
    for (const int frames : {3001, 20011}) {
      Recording recording(audioFormat(), frames);
      recording.spoilAtRandom(frames);
      expectHeld(recording, butterworth(Lowpass, 6, 9000), settings, {});
    }
  }
}

TEST_P(SosNonFiniteTest, WholeBuffersMayBeNonFinite) {
  constexpr std::int64_t kBuffer = 30000;
  Recording recording(audioFormat(2), 4 * kBuffer);
  recording.spoil(0, 0, kBuffer + 20000);
  recording.spoil(1, 0, kBuffer);
  recording.spoil(1, 2 * kBuffer, 3 * kBuffer + 1);
  for (const SosSettings& settings : everyStart()) {
    expectHeld(recording, butterworth(Highpass, 4, 300), settings, {kBuffer});
  }
}

TEST_P(SosNonFiniteTest, ThePaddingMirrorsTheStandIns) {
  constexpr std::int64_t kFrames = 2000;
  Recording recording(iqFormat(5), kFrames);
  recording.spoil(0, 0, 3);
  recording.spoil(0, kFrames - 3, kFrames);
  recording.spoil(1, 1, 9);
  recording.spoil(1, kFrames - 9, kFrames - 1);
  recording.spoil(2, 5, kFrames - 5);
  recording.spoil(3, 0, kFrames - 5);
  recording.spoil(4, kFrames - 40, kFrames - 4);
  for (const EdgePadding padding : {EdgePadding::Scipy, EdgePadding::Settling}) {
    expectHeld(recording, butterworth(Highpass, 5, 2000), {.zeroPhase = true, .padding = padding},
               {100});
  }
}

TEST_P(SosNonFiniteTest, ABlockMayBeFilteredInPlace) {
  constexpr std::int64_t kFrames = 60001;
  const Sos sos = butterworth(Bandstop, 5, 3000, 9000);
  for (const BlockLayout layout : {BlockLayout::TimeMajor, BlockLayout::ChannelMajor}) {
    const auto placeOf = [&](std::size_t i) {
      return layout == BlockLayout::TimeMajor ? i : i % 3 * kFrames + i / 3;
    };
    for (const SosSettings& settings : everyStart()) {
      Recording recording(audioFormat(3), kFrames);
      recording.spoilAtRandom(4);
      Signal signal(recording.samples().size());
      for (std::size_t i = 0; i < signal.size(); ++i) signal[placeOf(i)] = recording.samples()[i];
      Bytes bytes = encode(signal, F32);
      const DeviceMemory memory(queue(), bytes);
      SosBlockFilter(queue(), recording.format(), sos, settings)
          .filter({memory.data(), memory.data(), bytes.size(), kFrames, layout});
      queue().download(bytes.data(), memory.data(), bytes.size());
      const Signal output = decode(bytes, F32);
      for (std::size_t i = 0; i < signal.size(); ++i) signal[i] = output[placeOf(i)];
      EXPECT_TRUE(recording.cameOutAs(signal, recording.filtered(sos, settings)));
    }
  }
}

TEST_P(SosNonFiniteTest, ANewFilterTakesOverWhatIsHeldAndWhatStillWaits) {
  Recording recording(audioFormat(3), 6000);
  recording.spoil(0, 1500, 3300);
  recording.spoil(1, 0, 3500);
  recording.spoil(2, 0, 5000);
  for (const SosSettings& settings : everyStart()) {
    const auto retuned = [&](const Signal& input) {
      SosFilter op(queue(), recording.format(), butterworth(Highpass, 4, 2000), settings);
      const auto middle = input.begin() + std::ssize(input) / 2;
      Signal output = feed(op, queue(), {input.begin(), middle});
      op.retune(butterworth(Highpass, 6, 3000));
      std::ranges::copy(runWhole(op, queue(), {middle, input.end()}, {250}),
                        std::back_inserter(output));
      return output;
    };
    EXPECT_TRUE(
        recording.cameOutAs(retuned(recording.samples()), retuned(recording.held(settings))));
  }
}

TEST_P(SosNonFiniteTest, AResetForgetsWhatIsHeld) {
  const Sos sos = butterworth(Lowpass, 5, 3000);
  Recording recording(iqFormat(2), 1000);
  for (const int channel : {0, 1}) recording.spoil(channel, 0, 250);
  for (const SosSettings& settings : {SosSettings{}, {.start = FilterStart::Steady}}) {
    SosFilter op(queue(), recording.format(), sos, settings);
    const Signal expected = recording.filtered(sos, settings);
    feed(op, queue(), Signal(400, 50));
    for (const int channel : {0, 1}) op.resetChannel(channel);
    EXPECT_TRUE(recording.cameOutAs(runWhole(op, queue(), recording.samples(), {100}), expected));
    EXPECT_TRUE(recording.cameOutAs(runWhole(op, queue(), recording.samples(), {100}), expected));
  }
}

TEST_P(SosNonFiniteTest, TheSameBuffersGiveTheSameBits) {
  Recording recording(audioFormat(3), 60000);
  recording.spoilAtRandom(9);
  SosFilter op(queue(), recording.format(), butterworth(Highpass, 6, 20));
  const auto run = [&] { return encode(runWhole(op, queue(), recording.samples(), {45000}), F32); };
  EXPECT_TRUE(run() == run());
}

TEST_P(SosNonFiniteTest, DeemphasisHoldsTheLastFrequency) {
  Signal input;
  for (int frame = 0; frame < 600; ++frame) {
    input.push_back(frame >= 300 && frame < 400 ? kNan : std::cos(0.5 * frame));
    input.push_back(std::sin(0.5 * frame));
  }
  Demodulator op(queue(), iqFormat(), {.deviation = 4000, .deemphasis = 75});
  const Signal output = runWhole(op, queue(), input, {50});
  EXPECT_TRUE(std::isnan(output.at(399)));
  // The sample after the hole has no angle, as the first of all, which leaves the same dip.
  EXPECT_NEAR(output.at(400), output.at(299) - output.at(1), 1e-5);
}

CUDADSP_TEST_ON(SosNonFiniteTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::sos_non_finite_test
