#include <gmock/gmock.h>

#include <cmath>
#include <span>
#include <tuple>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::demod_test {
namespace {

using testing::_;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::Pointwise;

// Quarter turns, which at this rate are 75 kHz.
constexpr int kRate = 300'000;

class DemodElementTest : public BackendTest {};

TEST_P(DemodElementTest, TheDeviationReadsAsOneAtAnyLevel) {
  for (const double level : {1e-30, 0.5, 1e30}) {
    Harness harness("cudademod", backend(), iqCaps(kRate));
    EXPECT_THAT(harness.runWhole({-level, -level, level, -level, level, level, level, -level}, {1}),
                Pointwise(DoubleNear(1e-6), Signal{0, 1, 1, -1}));
    const StreamFormat audio = harness.outputFormat().stream;
    EXPECT_EQ(audio.kind, StreamKind::Audio);
    EXPECT_EQ(audio.rate, kRate);
  }
}

TEST_P(DemodElementTest, SilenceHasNoFrequency) {
  Harness harness("cudademod", backend(), iqCaps(kRate, 1, "CS8"));
  EXPECT_THAT(harness.runWhole({0, 0, -1, -1, 0, 0, 0, 0}), ElementsAre(0, 0, 0, 0));
}

TEST_P(DemodElementTest, AnyCutGivesTheSameOutputAndASeekForgetsThePast) {
  const Signal input = noise(2 * 3 * 9000);
  for (const char* settings : {"mode=fm", "deemphasis=50", "mode=am", "mode=iq", "mode=fm-stereo",
                               "mode=usb squelch=-90", "mode=iq agc=true"}) {
    Harness harness(concat("cudademod ", settings), backend(), iqCaps(kRate, 3, "CS16LE"));
    const Signal whole = harness.runWhole(input);
    harness.seek(0);
    EXPECT_LE(relativeError(harness.runWhole(input, randomCuts(1, 500)), whole), 1e-6) << settings;
  }
}

// Buffers of one block are walked through in turn, and the whole in chunks of chunks.
TEST_P(DemodElementTest, ALongBufferGetsTheGainsAndMessagesOfShortOnes) {
  constexpr int kBlock = 32;
  constexpr int kNumbers = 2 * 2 * kBlock;
  Signal input = noise(kNumbers * 600);
  const Signal chance = noise(600, 2);
  double level = 0;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const double draw = chance[i / kNumbers];
    if (i % kNumbers == 0 && std::abs(draw) > 0.3) level = draw > 0 ? draw : 0.2 * draw * draw;
    input[i] *= i / kNumbers / 150 == 1 ? 0.001 : level;
  }
  for (const char* mode : {"fm", "am", "usb"}) {
    Harness harness(concat("cudademod squelch=-24 agc=true mode=", mode), backend(),
                    iqCaps(4000, 2));
    const Signal whole = harness.runWhole(input, {600 * kBlock});
    const std::size_t changes = harness.messages(GST_MESSAGE_ELEMENT).size();
    EXPECT_GE(changes, 8) << mode;
    harness.seek(0);
    EXPECT_LE(relativeError(harness.runWhole(input, {kBlock + 1}), whole), 1e-6) << mode;
    EXPECT_EQ(harness.messages(GST_MESSAGE_ELEMENT).size(), changes) << mode;
  }
}

TEST_P(DemodElementTest, AChannelThatIsResetSoundsAsANewOne) {
  for (const auto& [settings, rate, parts] :
       {std::tuple{"mode=fm-stereo", kRate, 2}, {"mode=usb", 8000, 1}}) {
    const Signal next = noise(2 * 3000);
    Harness used(concat("cudademod ", settings), backend(), iqCaps(rate));
    ASSERT_EQ(used.push(noise(2 * 1001)), GST_FLOW_OK);
    used.send(gst_event_new_custom(
        GST_EVENT_CUSTOM_DOWNSTREAM,
        gst_structure_new("cudadsp-reset-channel", "channel", G_TYPE_INT, 0, nullptr)));
    Harness silent(concat("cudademod ", settings), backend(), iqCaps(rate));
    ASSERT_EQ(silent.push(Signal(2 * 1001)), GST_FLOW_OK);
    const auto end = [count = 3000 * parts](const Signal& all) {
      return Signal(all.end() - count, all.end());
    };
    EXPECT_LE(relativeError(end(used.runWhole(next)), end(silent.runWhole(next))), 1e-6)
        << settings;
  }
}

TEST_P(DemodElementTest, ANonFiniteSampleKeepsItsPlaceAndIsCountedOnce) {
  for (const char* settings : {"mode=fm", "deemphasis=50", "mode=am"}) {
    Harness harness(concat("cudademod ", settings), backend(), iqCaps(kRate));
    const auto finite = DoubleNear(0, 2);
    EXPECT_THAT(harness.runWhole({1, 0, std::nan(""), 0, 0, 1, 1, 0}),
                ElementsAre(finite, IsNan(), finite, finite));
    EXPECT_EQ(harness.stat("cudademod", "non-finite"), 1) << settings;
  }
}

TEST_P(DemodElementTest, StereoCountsANonFiniteSampleOnce) {
  for (const char* settings : {"", "squelch=-50 agc=true"}) {
    Signal input = noise(2 * 1000);
    input[2 * 100] = std::nan("");
    Harness harness(concat("cudademod mode=fm-stereo ", settings), backend(), iqCaps(240000));
    harness.runWhole(input);
    EXPECT_EQ(harness.stat("cudademod", "non-finite"), 1) << settings;
  }
}

TEST_P(DemodElementTest, InASidebandANonFiniteSampleSpoilsOnlyItsOwnTime) {
  for (const int part : {0, 1}) {
    Signal input = noise(2 * 200);
    input[2 * 100 + part] = std::nan("");
    Harness harness("cudademod mode=usb", backend(), iqCaps(8000));
    const Signal output = harness.runWhole(input, {37});
    EXPECT_THAT(output.at(100), IsNan());
    EXPECT_THAT(std::span(output).first(100 - 27), testing::Each(DoubleNear(0, 3)));
    EXPECT_THAT(std::span(output).subspan(100 + 28), testing::Each(DoubleNear(0, 3)));
    EXPECT_EQ(harness.stat("cudademod", "non-finite"), 1);
  }
}

TEST_P(DemodElementTest, ResettingAChannelForgetsItsPastAlone) {
  Harness harness("cudademod deemphasis=50", backend(), iqCaps(kRate, 2));
  ASSERT_EQ(harness.push({1, 0, 1, 0, 0, 1, 0, 1}), GST_FLOW_OK);
  harness.send(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new("cudadsp-reset-channel", "channel", G_TYPE_INT, 1, nullptr)));
  EXPECT_THAT(harness.runWhole({-1, 0, -1, 0}), ElementsAre(0, 0, _, _, testing::Gt(0.1), 0));
}

TEST_P(DemodElementTest, TheSquelchIsMovedWithoutABreakAndTurnedOnAndOffWhilePlaying) {
  Harness harness("cudademod mode=am", backend(), iqCaps(8000));
  const Signal carrier(2 * 400, 0.1 / std::sqrt(2));
  // After each level comes a stretch of ten blocks. Each has its count of activity messages.
  for (const auto& [level, changes] :
       {std::pair{"-200", 0}, {"-40", 1}, {"-30", 0}, {"-10", 1}, {"-30", 1}, {"-200", 1}}) {
    harness.set("cudademod", "squelch", level);
    ASSERT_EQ(harness.push(carrier), GST_FLOW_OK);
    EXPECT_EQ(std::ssize(harness.messages(GST_MESSAGE_ELEMENT)), changes) << level;
  }
  const Signal output = harness.runWhole(carrier);
  ASSERT_EQ(output.size(), 7 * 400);
  EXPECT_THAT(std::span(output).subspan(600, 500), testing::Each(DoubleNear(0.1, 1e-6)));
  EXPECT_THAT(std::span(output).subspan(1200, 400), testing::Each(0));
  EXPECT_THAT(std::span(output).subspan(2000), testing::Each(DoubleNear(0.1, 1e-6)));
}

TEST_P(DemodElementTest, BadSettingsAreErrorsThatNameThem) {
  EXPECT_THAT(errorFrom("cudademod deviation=0", backend(), iqCaps(kRate)),
              HasSubstr("deviation=0"));
  EXPECT_THAT(errorFrom("cudademod deemphasis=-1", backend(), iqCaps(kRate)),
              HasSubstr("deemphasis=-1"));
  EXPECT_THAT(errorFrom("cudademod mode=iq", backend(), iqCaps(kRate, 40000)),
              HasSubstr("mode=iq"));
}

CUDADSP_TEST_ON(DemodElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::demod_test
