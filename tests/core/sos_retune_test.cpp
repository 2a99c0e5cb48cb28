#include <algorithm>
#include <cmath>
#include <limits>

#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_retune_test {
namespace {

using enum FilterType;

Signal part(const Signal& signal, std::int64_t begin, std::int64_t end) {
  return {signal.begin() + begin, signal.begin() + end};
}

void append(Signal& signal, const Signal& more) {
  signal.insert(signal.end(), more.begin(), more.end());
}

// The level in dB of what lies 500 Hz or more from a tone at 1 kHz, from frame `begin` on.
double strayLevel(const Signal& signal, std::int64_t begin) {
  const IirDesign notTheTone{.type = Bandstop,
                             .family = IirFamily::Chebyshev2,
                             .order = 10,
                             .cutoff = 700,
                             .cutoffHigh = 1300,
                             .attenuation = 140};
  const Signal stray = sosfilt(designIir(notTheTone, kAudioRate), signal);
  const std::int64_t end = std::ssize(signal);
  return 20 * std::log10(norm(part(stray, begin, end)) / norm(part(signal, begin, end)));
}

class SosRetuneTest : public BackendTest {
 protected:
  // Runs `first` up to frame `at`, and `second` from there.
  Signal change(const Sos& first, const Sos& second, const Signal& input, std::int64_t at,
                const SosSettings& settings = {}) {
    SosFilter op(queue(), audioFormat(), first, settings);
    Signal output = feed(op, queue(), part(input, 0, at));
    op.retune(second);
    append(output, runWhole(op, queue(), part(input, at, std::ssize(input)), {700}));
    return output;
  }
};

TEST_P(SosRetuneTest, AConstantStaysConstant) {
  const Sos lowpass = butterworth(Lowpass, 4, 100);
  for (const auto& [first, second] : {std::pair{lowpass, butterworth(Lowpass, 4, 101)},
                                      {lowpass, butterworth(Lowpass, 11, 9000)},
                                      {butterworth(Bandstop, 3, 50, 5000), lowpass},
                                      {Sos{}, lowpass},
                                      {lowpass, Sos{}}}) {
    const Signal output =
        change(first, second, Signal(4000, 1), 1000, {.start = FilterStart::Steady});
    for (const double sample : output) ASSERT_NEAR(sample, 1, 5e-6);
  }
}

TEST_P(SosRetuneTest, ASmallChangeGoesOnAsIfTheNewFilterHadAlwaysRun) {
  const Signal input = noise(12000);
  const Sos second = butterworth(Bandpass, 6, 101, 202);
  const Signal output = change(butterworth(Bandpass, 6, 100, 200), second, input, 9000);
  EXPECT_LT(relativeError(part(output, 10000, 12000), part(sosfilt(second, input), 10000, 12000)),
            0.01);
}

TEST_P(SosRetuneTest, ASweepOfTheCutoffUnderAToneMakesNoClicks) {
  constexpr std::int64_t kSettled = 9600;
  const Signal input = sine(kSettled + 24000, 1000);
  for (const bool zeroPhase : {false, true}) {
    SosFilter op(queue(), audioFormat(), butterworth(Lowpass, 4, 4000), {.zeroPhase = zeroPhase});
    Signal output = feed(op, queue(), part(input, 0, kSettled));
    for (std::int64_t frame = 0; frame < 24000; frame += 240) {
      op.retune(
          butterworth(Lowpass, 4, 4000 * std::pow(0.125, static_cast<double>(frame) / 24000)));
      append(output, feed(op, queue(), part(input, kSettled + frame, kSettled + frame + 240)));
    }
    EXPECT_LT(strayLevel(output, kSettled), -70);
    EXPECT_LT(norm(part(output, std::ssize(output) - 480, std::ssize(output))),
              0.15 * norm(sine(480, 1000)));
  }
}

TEST_P(SosRetuneTest, AnyChangeIsSmoothAndEndsInTheNewFilter) {
  const Signal input = sine(20000, 1000);
  const Sos boost = designIir({.type = Peak, .cutoff = 1000, .q = 2, .gain = 12}, kAudioRate);
  for (const bool zeroPhase : {false, true}) {
    for (const auto& [first, second] :
         {std::pair{Sos{}, boost},
          {boost, butterworth(Highpass, 9, 400)},
          {butterworth(Lowpass, 8, 700), butterworth(Lowpass, 2, 9000)}}) {
      const Signal output = change(first, second, input, 11011, {.zeroPhase = zeroPhase});
      ASSERT_EQ(output.size(), input.size());
      EXPECT_LT(strayLevel(part(output, 0, 16000), 9600), -60);
      const Signal expected = zeroPhase ? sosfiltfilt(second, input) : sosfilt(second, input);
      EXPECT_TRUE(holdsPromise(part(output, 16000, 20000), part(expected, 16000, 20000),
                               part(input, 16000, 20000)));
    }
  }
}

TEST_P(SosRetuneTest, AChangeBeforeARunOrAtItsEndTakesEffectAtOnce) {
  const Signal input = noise(500);
  const Sos second = butterworth(Highpass, 3, 2000);
  SosFilter op(queue(), audioFormat(), butterworth(Lowpass, 4, 100));
  op.retune(second);
  EXPECT_TRUE(holdsPromise(feed(op, queue(), input), sosfilt(second, input), input));
  op.retune(Sos{});
  op.reset();
  EXPECT_EQ(feed(op, queue(), input), input);
}

TEST_P(SosRetuneTest, ARefusedChangeLeavesTheFilterAlone) {
  const Signal input = noise(2000);
  const Sos sos = butterworth(Lowpass, 4, 3000);
  SosFilter op(queue(), audioFormat(), sos);
  Signal output = feed(op, queue(), part(input, 0, 1000));
  EXPECT_THROW(op.retune(Sos{{1, 0, 0, -2, 1.5}}), SettingError);
  append(output, feed(op, queue(), part(input, 1000, 2000)));
  EXPECT_TRUE(holdsPromise(output, sosfilt(sos, input), input));
}

TEST_P(SosRetuneTest, AFadeKeepsBypassedAndNonFiniteSamples) {
  SosFilter op(queue(), audioFormat(2), butterworth(Lowpass, 4, 3000), {.bypassChannels = {1}});
  Signal input = noise(2 * 500);
  feed(op, queue(), input);
  op.retune(butterworth(Highpass, 10, 300));
  input[0] = std::numeric_limits<double>::infinity();
  const Signal output = feed(op, queue(), input);
  EXPECT_EQ(output.at(0), input[0]);
  for (std::size_t i = 1; i < input.size(); ++i) {
    ASSERT_TRUE(i % 2 == 1 ? output.at(i) == input[i] : std::abs(output.at(i)) < 3) << i;
  }
  EXPECT_EQ(queue().readTally().nonFinite, 1U);
}

CUDADSP_TEST_ON(SosRetuneTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::sos_retune_test
