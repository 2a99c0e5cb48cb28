#include <gmock/gmock.h>

#include "gpucore/operators/fir/fir_filter.h"
#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::fir_retune_test {
namespace {

using enum SampleType;
using enum StreamKind;

constexpr std::int64_t kBefore = 1501;
constexpr std::int64_t kFrames = 3600;
const StreamFormat kFormat{Iq, F32, 1, 6000};

FirSettings lowpass(double cutoff, int up = 1, int down = 1) {
  return {{}, {FilterType::Lowpass, cutoff}, up, down};
}

class FirRetuneTest : public BackendTest {
 protected:
  Signal alone(const FirSettings& settings) {
    FirFilter filter(queue(), kFormat, settings);
    return runWhole(filter, queue(), input_);
  }

  // The output must be the old filter's, then a smooth blend of 20 ms, then the new filter's.
  // Returns by how many frames the blend came later than it could have.
  std::int64_t expectFade(const FirSettings& from, const FirSettings& to) {
    FirFilter filter(queue(), kFormat, from);
    Signal output = feed(filter, queue(), {input_.begin(), input_.begin() + 2 * kBefore}, {700});
    const std::int64_t first = std::ssize(output) / 2;
    filter.retune(to);
    const Signal rest =
        runWhole(filter, queue(), {input_.begin() + 2 * kBefore, input_.end()}, {1, 50, 333});
    output.insert(output.end(), rest.begin(), rest.end());

    const Signal before = alone(from);
    const Signal after = alone(to);
    const double length = std::max(0.02 * filter.outputFormat().rate, 64.0);
    const auto errorIfLateBy = [&](std::int64_t late) {
      Signal expected = after;
      for (std::int64_t i = 0; i < std::min(std::ssize(after), std::ssize(before)); ++i) {
        const std::int64_t done = i / 2 + 1 - first - late;
        const double x = std::clamp(static_cast<double>(done) / length, 0.0, 1.0);
        expected[i] = before[i] + x * x * (3 - 2 * x) * (after[i] - before[i]);
      }
      return relativeError(output, expected);
    };
    std::int64_t late = 0;
    while (late < 1000 && errorIfLateBy(late) > 3e-6) ++late;
    EXPECT_LE(errorIfLateBy(late), 3e-6);
    EXPECT_LE(relativeError(runWhole(filter, queue(), input_), after), 1e-6) << "the next run";
    return late;
  }

  const Signal input_ = noise(2 * kFrames);
};

TEST_P(FirRetuneTest, TapsThatAreNoLongerFadeInAtOnce) {
  EXPECT_EQ(expectFade({randomTaps(31)}, {randomTaps(31, 8)}), 0);
  EXPECT_EQ(expectFade({randomTaps(1200)}, {randomTaps(1200, 8)}), 0);
  EXPECT_EQ(expectFade({randomTaps(1200)}, {{0.5}}), 0);
  EXPECT_EQ(expectFade({randomTaps(90), {}, 2, 3, 700}, {randomTaps(90, 8), {}, 2, 3, 700}), 0);
  EXPECT_EQ(expectFade({{1, 1}}, {{30, -30}}), 0) << "to a filter that needs 64 bits";
  EXPECT_EQ(expectFade({{30, -30}}, {{1, 1}}), 0);
}

TEST_P(FirRetuneTest, ALongerFilterIsNotHeardBeforeItHasItsPast) {
  EXPECT_LE(expectFade({randomTaps(31)}, {randomTaps(600)}), 600);
}

TEST_P(FirRetuneTest, ADesignWithAnotherDelayStaysInTime) {
  EXPECT_EQ(expectFade(lowpass(200), lowpass(1000)), 0);
  EXPECT_LE(expectFade(lowpass(1000), lowpass(200)), 300);
  EXPECT_LE(expectFade(lowpass(600, 1, 4), lowpass(300, 1, 4)), 50);
  EXPECT_EQ(expectFade(lowpass(500, 4, 2), {randomTaps(21), {}, 4, 2}), 0);
  EXPECT_LE(expectFade({.delays = {0.5}}, {.delays = {-20.25}}), 20);
}

TEST_P(FirRetuneTest, OfTheChangesDuringAFadeTheLastFollowsIt) {
  FirFilter filter(queue(), {Audio, F32, 1, 1000}, {{1}});
  feed(filter, queue(), Signal(10, 1));
  for (const double gain : {2, 3, -1}) filter.retune({{gain}});
  EXPECT_THROW(filter.retune({{std::nan("")}}), SettingError);
  const Signal output = runWhole(filter, queue(), Signal(160, 1), {16});
  ASSERT_EQ(output.size(), 160);
  EXPECT_EQ(output[63], 2);
  EXPECT_EQ(output[127], -1);
  for (int i = 1; i < 160; ++i) ASSERT_LT(std::abs(output[i] - output[i - 1]), 0.08) << i;
}

TEST_P(FirRetuneTest, ARunMayEndInAFadeAndCountsEachSampleOnce) {
  Signal input = noise(400);
  input[200] = std::nan("");
  FirFilter filter(queue(), {Audio, F32, 1, 6000}, lowpass(200));
  std::size_t frames = feed(filter, queue(), input).size();
  filter.retune(lowpass(1000));
  frames += feed(filter, queue(), {std::nan(""), 0, 0}).size();
  EXPECT_EQ(frames + finish(filter, queue(), 50).size(), 403);
  EXPECT_EQ(queue().readTally().nonFinite, 2);
}

CUDADSP_TEST_ON(FirRetuneTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::fir_retune_test
