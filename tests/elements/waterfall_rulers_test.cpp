#include <gmock/gmock.h>

#include "plugins/elements/waterfall/rulers.h"

namespace cudadsp::test::waterfall_rulers_test {
namespace {

using namespace waterfall;

double roomForFive(const std::string& /*text*/) { return 0.19; }

// The title, and each label with its place in per cent.
std::string reading(Ruler ruler) {
  std::ranges::sort(ruler.ticks, {}, &Tick::place);
  for (const Tick& tick : ruler.ticks) {
    if (!tick.text.empty())
      ruler.title += concat(" ", tick.text, "@", std::lround(100 * tick.place));
  }
  return ruler.title;
}

std::string frequencies(double rate, bool iq, FrequencyScale scale,
                        const std::vector<Tuning>& tunings) {
  const StreamFormat format{.rate = rate,
                            .spectrum = {.bins = iq ? 1000 : 501, .fftSize = 1000, .iqSignal = iq}};
  return reading(frequencyRuler(FrequencyAxis(format, scale), tunings, roomForFive));
}

TEST(WaterfallRulers, IqIsLabelledAroundItsCentre) {
  EXPECT_EQ(frequencies(2e6, true, FrequencyScale::Linear, {{0, 1090e6}}),
            "Frequency (MHz) 1089.0@0 1089.5@25 1090.0@50 1090.5@75 1091.0@100");
  EXPECT_EQ(frequencies(25e3, true, FrequencyScale::Linear, {{0, 433.92e6}}),
            "Frequency (MHz) 433.910@10 433.915@30 433.920@50 433.925@70 433.930@90");
  EXPECT_EQ(frequencies(48e3, true, FrequencyScale::Linear, {{}}),
            "Frequency (kHz) −20@8 −10@29 0@50 10@71 20@92");
}

TEST(WaterfallRulers, ANarrowOrChangingBandIsLabelledInOffsets) {
  EXPECT_EQ(frequencies(400, true, FrequencyScale::Linear, {{0, 433.92e6}}),
            "Offset from 433.92 MHz (Hz) −200@0 −100@25 0@50 100@75 200@100");
  EXPECT_THAT(frequencies(2e6, true, FrequencyScale::Linear, {{0, 1e8}, {1, 2e8}}),
              testing::StartsWith("Offset from the tuned frequency (MHz) −1.0@0"));
}

TEST(WaterfallRulers, ALogAxisPrefersDecades) {
  EXPECT_EQ(frequencies(20e3, false, FrequencyScale::Log, {{}}),
            "Frequency (Hz) 10@0 100@33 1k@67 10k@100");
}

TEST(WaterfallRulers, TimeTakesAUnitThatSuitsIt) {
  EXPECT_EQ(reading(timeRuler(0, 0.178, roomForFive)), "Time (ms) 0@0 50@28 100@56 150@84");
  EXPECT_EQ(reading(timeRuler(-20, 0, roomForFive)), "Time (s) −20@0 −15@25 −10@50 −5@75 0@100");
  EXPECT_EQ(reading(timeRuler(0, 200, roomForFive)), "Time (min:s) 0:00@0 1:00@30 2:00@60 3:00@90");
  EXPECT_EQ(reading(timeRuler(0, 4500, roomForFive)),
            "Time (h:min:s) 0:00:00@0 0:30:00@40 1:00:00@80");
}

}  // namespace
}  // namespace cudadsp::test::waterfall_rulers_test
