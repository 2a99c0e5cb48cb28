#include "gpucore/operators/waterfall/waterfall.h"

#include <gmock/gmock.h>

#include <cmath>

#include "gpucore/format/whole_run.h"
#include "tests/support/backends.h"
#include "tests/support/pictures.h"

namespace cudadsp::test::waterfall_test {
namespace {

using namespace waterfall;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// IQ in dBFS and in order of frequency, at `rate` frames a second.
StreamFormat spectra(int bins, double rate) {
  return {.kind = StreamKind::Spectrum,
          .rate = rate,
          .spectrum = {.bins = bins,
                       .fftSize = bins,
                       .hop = 1,
                       .iqSignal = true,
                       .output = SpectrumOutput::Dbfs,
                       .shift = true}};
}

WaterfallSettings gray(Mode mode, int width, int height) {
  return {.video = {.width = width, .height = height, .framesPerSecondNumerator = 25},
          .mode = mode,
          .colours = {Colormap::Gray, {-256, 0}}};
}

Signal levelsOf(const Shades& shades) {
  Signal levels;
  for (const int shade : shades) levels.push_back(dbOfShade(shade));
  return levels;
}

Shades randomShades(int count) {
  Shades shades;
  for (const double value : noise(count)) shades.push_back(static_cast<int>(128 + 127 * value));
  return shades;
}

// The row that frames `first` to `end` make, where `width` divides `bins`.
Shades peaksOf(const Shades& shades, int bins, int first, int end, int width) {
  Shades row(width);
  for (int i = first * bins; i < end * bins && i < std::ssize(shades); ++i) {
    int& peak = row[i % bins * width / bins];
    peak = std::max(peak, shades[i]);
  }
  return row;
}

class WaterfallTest : public BackendTest {
 protected:
  std::vector<Picture> draw(const StreamFormat& input, const WaterfallSettings& settings,
                            const Signal& signal, const Cuts& cuts = {}) {
    const auto op = makeWaterfall(queue(), input, settings, nullptr);
    return picturesIn(runWhole(*op, queue(), signal, cuts), settings.video.width,
                      settings.video.height);
  }

  std::string refusal(const StreamFormat& input, const WaterfallSettings& settings) {
    return errorOf([&] { makeWaterfall(queue(), input, settings, nullptr); });
  }
};

TEST_P(WaterfallTest, EachScrollingRowIsThePeakOfItsTimeHoweverTheInputIsCut) {
  constexpr int kBins = 24;
  constexpr int kWidth = 8;
  constexpr int kHeight = 5;
  for (const auto [rate, step, frames] :
       {std::array{25, 1, 12}, {83, 1, 40}, {83, 3, 41}, {7, 1, 5}, {7, 2, 6}, {4000, 1, 700}}) {
    const Shades shades = randomShades(frames * kBins);
    const auto firstFrame = [&](int row) { return (row * rate + 25 * step - 1) / (25 * step); };
    WaterfallSettings settings = gray(Mode::Scroll, kWidth, kHeight);
    settings.scrollStep = step;
    for (const Cuts& cuts : {Cuts{}, Cuts{1, 2}, randomCuts(rate, 90)}) {
      const auto pictures = draw(spectra(kBins, rate), settings, levelsOf(shades), cuts);
      ASSERT_NEAR(pictures.size(), frames * 25.0 / rate, 0.999);
      for (int i = 0; i < std::ssize(pictures) * kHeight; ++i) {
        const int row = (i / kHeight + 1) * step - 1 - i % kHeight;
        const int end = firstFrame(row + 1);
        const Shades expected =
            row < 0 ? Shades(kWidth)
                    : peaksOf(shades, kBins, std::min(firstFrame(row), end - 1), end, kWidth);
        ASSERT_EQ(pictures[i / kHeight][i % kHeight], expected) << rate << " Hz, row " << row;
      }
    }
  }
}

TEST_P(WaterfallTest, AWholePictureKeepsEveryPeakAsItsRowsMerge) {
  // One loud value on each line, at the line's start or end, in a stream of 16 times the grid.
  constexpr int kLine = 128;
  Shades shades(4 * kLine * 4, 10);
  shades[0] = 50;
  shades[(2 * kLine - 1) * 4 + 1] = 100;
  shades[2 * kLine * 4 + 2] = 150;
  shades.back() = 200;
  for (const Cuts& cuts : {Cuts{}, Cuts{7}, randomCuts(3, 200)}) {
    EXPECT_THAT(draw(spectra(4, 100), gray(Mode::Whole, 4, 4), levelsOf(shades), cuts),
                ElementsAre(Picture{
                    {50, 10, 10, 10}, {10, 100, 10, 10}, {10, 10, 150, 10}, {10, 10, 10, 200}}));
  }
}

TEST_P(WaterfallTest, AShortStreamIsStretchedAndDistantBinsAreBlended) {
  EXPECT_THAT(draw(spectra(2, 100), gray(Mode::Whole, 4, 4), levelsOf({0, 100, 200, 40})),
              ElementsAre(Picture{
                  {0, 50, 100, 100}, {0, 50, 100, 100}, {200, 120, 40, 40}, {200, 120, 40, 40}}));
}

// Leaves the whole picture to the plot, and notes where the time axis ends.
class TimeAxis final : public Labels {
 public:
  explicit TimeAxis(double& endSeconds) : endSeconds_(endSeconds) {}
  [[nodiscard]] Rectangle plot() const override { return {0, 0, 2, 4}; }
  std::span<const Pixel> draw(const FrequencyAxis& /*axis*/, const Legend& legend) override {
    endSeconds_ = legend.endSeconds;
    return pixels_;
  }

 private:
  double& endSeconds_;
  std::array<Pixel, 8> pixels_{};
};

StreamFormat averages(int average) {
  StreamFormat format = spectra(2, 128);
  format.spectrum.average = average;
  return format;
}

TEST_P(WaterfallTest, APartialAverageTakesOnlyTheTimeOfItsSignal) {
  struct Case {
    int average;
    Shades shades;
    Picture expected;
  };
  for (const auto& [average, shades, expected] :
       {Case{384, {10, 20, 30, 5}, {{10, 20}, {10, 20}, {10, 20}, {30, 5}}},
        Case{1'000'000, {10, 20}, Picture(4, {10, 20})},
        Case{kWholeRun, {10, 20}, Picture(4, {10, 20})}}) {
    double seconds = 0;
    const auto op = makeWaterfall(queue(), averages(average), gray(Mode::Whole, 2, 4),
                                  std::make_unique<TimeAxis>(seconds));
    op->setSignalLength(512);
    EXPECT_THAT(picturesIn(runWhole(*op, queue(), levelsOf(shades), {1}), 2, 4),
                ElementsAre(expected));
    EXPECT_EQ(seconds, 4) << average;
  }
}

TEST_P(WaterfallTest, AveragesOfWholeRunsLieAtTheirOwnTimes) {
  const auto op = makeWaterfall(queue(), averages(kWholeRun), gray(Mode::Whole, 2, 4), nullptr);
  for (const auto [start, samples, shade] : {std::array{0, 128, 10}, {2, 256, 20}}) {
    op->startRunAt(start);
    op->setSignalLength(samples);
    feed(*op, queue(), levelsOf({shade, shade}));
    op->announceBreak();
    finish(*op, queue());
  }
  EXPECT_THAT(picturesIn(finish(*op, queue()), 2, 4),
              ElementsAre(Picture{{10, 10}, {0, 0}, {20, 20}, {20, 20}}));
}

TEST_P(WaterfallTest, ScrollingEndsWithTheSignalOfAPartialAverage) {
  const auto op = makeWaterfall(queue(), averages(384), gray(Mode::Scroll, 2, 1), nullptr);
  op->setSignalLength(512);
  const auto pictures = picturesIn(runWhole(*op, queue(), levelsOf({10, 20, 30, 5}), {1}), 2, 1);
  ASSERT_EQ(pictures.size(), 4 * 25);
  EXPECT_EQ(pictures.back(), (Picture{{30, 5}}));
  EXPECT_THAT(refusal(averages(kWholeRun), gray(Mode::Scroll, 2, 1)), HasSubstr("mode=whole"));
}

TEST_P(WaterfallTest, HorizontalTimeRunsToTheRightWithFrequencyUpwards) {
  for (const Mode mode : {Mode::Scroll, Mode::Whole}) {
    WaterfallSettings settings = gray(mode, 3, 2);
    settings.orientation = Orientation::Horizontal;
    EXPECT_EQ(draw(spectra(2, 25), settings, levelsOf({1, 2, 3, 4, 5, 6})).back(),
              (Picture{{2, 4, 6}, {1, 3, 5}}));
  }
}

TEST_P(WaterfallTest, OnlyTheChosenChannelIsDrawn) {
  StreamFormat input = spectra(2, 25);
  input.channels = 3;
  input.type = SampleType::F64;
  WaterfallSettings settings = gray(Mode::Whole, 2, 1);
  settings.channel = 1;
  EXPECT_THAT(draw(input, settings, levelsOf({90, 90, 1, 4, 90, 90, 90, 90, 3, 2, 90, 90})),
              ElementsAre(Picture{{3, 4}}));
}

TEST_P(WaterfallTest, NonFiniteValuesAreLeftOutAndCountedOnce) {
  // Each frame lasts for five rows.
  const Signal signal{NAN, dbOfShade(7), INFINITY, dbOfShade(9)};
  EXPECT_EQ(draw(spectra(4, 5), gray(Mode::Scroll, 2, 1), signal).back(), (Picture{{7, 9}}));
  EXPECT_EQ(queue().readTally().nonFinite, 2);
}

TEST_P(WaterfallTest, AutomaticLevelsSpanTheFloorAndThePeakAtAnyScale) {
  for (const double peak : {-150.0, 0.0, 300.0}) {
    Signal signal(64, peak - 40);
    signal[3] = peak;
    signal[4] = peak - 20;
    WaterfallSettings settings = gray(Mode::Whole, 64, 1);
    settings.colours.limits = {};
    const Shades row = draw(spectra(64, 25), settings, signal)[0][0];
    EXPECT_THAT((Shades{row[2], row[3], row[4]}), ElementsAre(0, 255, 128)) << peak;
  }
}

TEST_P(WaterfallTest, SilenceIsDarkUnderAutomaticLevels) {
  WaterfallSettings settings = gray(Mode::Whole, 4, 1);
  settings.colours.limits = {};
  EXPECT_THAT(draw(spectra(4, 25), settings, Signal(4, kDbfsFloor))[0][0], Each(0));
  EXPECT_THAT(draw(spectra(4, 25), settings, {-200, -200, -30, -200})[0][0],
              ElementsAre(0, 0, 255, 0));
}

TEST_P(WaterfallTest, AResetErasesThePictureUnlessABreakWasAnnounced) {
  const auto op = makeWaterfall(queue(), spectra(1, 25), gray(Mode::Scroll, 1, 2), nullptr);
  const auto run = [&](int shade) {
    return picturesIn(runWhole(*op, queue(), levelsOf({shade})), 1, 2).at(0);
  };
  op->announceBreak();
  EXPECT_EQ(run(1), (Picture{{1}, {0}}));
  EXPECT_EQ(run(2), (Picture{{2}, {1}}));
  EXPECT_EQ(run(3), (Picture{{3}, {0}}));
}

TEST_P(WaterfallTest, MemoryDoesNotGrowWithTheStream) {
  const auto op = makeWaterfall(queue(), spectra(4, 25), gray(Mode::Whole, 4, 2), nullptr);
  const DeviceMemory input(queue(), std::vector<float>(400, -10));
  const auto feedBlocks = [&](int blocks) {
    for (int i = 0; i < blocks; ++i) op->process({input.data(), 100}, {});
    return queue().device().pool().usage().allocations;
  };
  const auto allocations = feedBlocks(1);
  EXPECT_EQ(feedBlocks(100), allocations);
}

TEST_P(WaterfallTest, WrongSettingsAreRefusedByName) {
  const auto with = [&](auto change) {
    StreamFormat input = spectra(8, 100);
    WaterfallSettings settings = gray(Mode::Scroll, 1000, 100);
    change(input, settings);
    return refusal(input, settings);
  };
  EXPECT_THAT(with([](auto&, auto& s) { s.channel = 1; }), HasSubstr("channel=1"));
  EXPECT_THAT(with([](auto&, auto& s) { s.colours.limits = {-3, -3}; }), HasSubstr("min-db=-3"));
  EXPECT_THAT(with([](auto&, auto& s) { s.scrollStep = 101; }), HasSubstr("scroll-step=101"));
  EXPECT_THAT(with([](auto&, auto& s) { s.video = {9000, 9000, 1}; }), HasSubstr("width=9000"));
  EXPECT_THAT(with([](auto&, auto& s) { s.video = {8, 8, 0}; }), HasSubstr("framerate=0/1"));
  EXPECT_THAT(with([](auto& in, auto&) { in.rate = 1e-3; }), HasSubstr("lower the frame rate"));
  EXPECT_THAT(with([](auto& in, auto&) { in.spectrum.bins = 5; }), HasSubstr("bins=5"));
}

CUDADSP_TEST_ON(WaterfallTest, kBothBackends);

TEST(WaterfallLevels, StayPutWhileTheyAreNearlyRight) {
  const auto choose = [](int floor, int peak, const DbLimits& limits = {}) {
    std::vector<unsigned> histogram(kHistogramSize);
    histogram[floor - kLowestDb] = 99;
    histogram[peak - kLowestDb] = 1;
    return chooseLevels(histogram, kDbfsFloor, limits, DbSpan{-80, -20});
  };
  EXPECT_EQ(choose(-83, -27), (DbSpan{-80, -20}));
  EXPECT_EQ(choose(-93, -19), (DbSpan{-95, -15}));
  EXPECT_EQ(choose(-60, -55), (DbSpan{-60, -30}));
  EXPECT_EQ(choose(-190, 0), (DbSpan{-100, 0}));
  EXPECT_EQ(choose(-80, -20, {.lowest = 10}), (DbSpan{10, 40}));
  EXPECT_EQ(choose(-80, -20, {.highest = -90}), (DbSpan{-120, -90}));
}

TEST(WaterfallColours, GetLighterFromEndToEnd) {
  const auto luminance = [](Pixel pixel) {
    return 0.2126 * std::pow(pixel >> 16 & 0xff, 2.2) + 0.7152 * std::pow(pixel >> 8 & 0xff, 2.2) +
           0.0722 * std::pow(pixel & 0xff, 2.2);
  };
  for (std::size_t map = 0; map < kColormapNames.size(); ++map) {
    const std::vector<Pixel> palette = makePalette(static_cast<Colormap>(map));
    // Neighbours differ by little more than their rounding.
    for (int i = 3; i < kPaletteSize; ++i) {
      EXPECT_GT(luminance(palette[i]), luminance(palette[i - 3])) << kColormapNames[map] << i;
    }
  }
}

}  // namespace
}  // namespace cudadsp::test::waterfall_test
