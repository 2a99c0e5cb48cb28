#include <gmock/gmock.h>

#include "plugins/elements/sources/live.h"
#include "tests/support/harness.h"
#include "tests/support/playback.h"

namespace cudadsp::test::rawiqparse_test {
namespace {

using testing::HasSubstr;

constexpr const char* kBytes = "application/octet-stream";
constexpr gint64 kSecond = GST_SECOND;

GstFlowReturn pushZeros(const Harness& harness, std::size_t bytes) {
  return harness.push(makeBuffer(Bytes(bytes)));
}

// 2.5 seconds, at four bytes a sample.
class RawIqFile : public testing::Test {
 protected:
  const std::string data_ = randomBytes(1'000'000);
  const TemporaryFile file_{data_};
  const Playback playback_{concat("filesrc blocksize=1001 location=", file_.path(),
                                  " ! rawiqparse format=cs16le sample-rate=1e5")};
};

TEST_F(RawIqFile, SmallReadsAreJoinedIntoLargeBuffersOfWholeSamples) {
  const auto pieces = playback_.play();
  EXPECT_TRUE(joined(pieces) == data_);
  EXPECT_LE(pieces.size(), 16);
  GstClockTime time = 0;
  for (const Playback::Piece& piece : pieces) {
    EXPECT_EQ(piece.time, time);
    EXPECT_EQ(piece.duration, piece.bytes.size() / 4 * 10 * GST_USECOND);
    EXPECT_EQ(piece.discont, time == 0);
    time += piece.duration;
  }
  EXPECT_EQ(playback_.message(GST_MESSAGE_WARNING), "");
}

TEST(RawIqParse, APropertyThatDoesNotApplyGetsOneWarning) {
  for (const std::string setting : {"channels=2", "latency=50"}) {
    const Playback playback("audiotestsrc ! audio/x-raw,channels=2 ! rawiqparse " + setting);
    EXPECT_THAT(playback.message(GST_MESSAGE_WARNING), HasSubstr(setting + " has no effect"));
    EXPECT_EQ(playback.message(GST_MESSAGE_WARNING), "");
  }
}

TEST_F(RawIqFile, ItKnowsItsDuration) {
  EXPECT_EQ(playback_.duration(), 5 * kSecond / 2);
  EXPECT_EQ(playback_.duration(GST_FORMAT_DEFAULT), 250'000);
}

TEST_F(RawIqFile, ASeekPlaysExactlyTheSamplesAskedFor) {
  ASSERT_TRUE(playback_.seek(kSecond, 2 * kSecond));
  gint64 position = 0;
  EXPECT_TRUE(gst_element_query_position(playback_.pipeline(), GST_FORMAT_TIME, &position));
  EXPECT_EQ(position, kSecond);
  const auto pieces = playback_.play();
  EXPECT_TRUE(joined(pieces) == data_.substr(400'000, 400'000));
  EXPECT_EQ(pieces.at(0).time, GST_SECOND);

  ASSERT_TRUE(playback_.seek(249'999, -1, GST_FORMAT_DEFAULT));
  EXPECT_EQ(joined(playback_.play()), data_.substr(999'996));
  ASSERT_TRUE(playback_.seek(9 * kSecond));
  EXPECT_EQ(joined(playback_.play()), "");
}

TEST_F(RawIqFile, ItRefusesToPlayBackwards) {
  EXPECT_FALSE(playback_.seek(0, kSecond, GST_FORMAT_TIME, -1));
  EXPECT_TRUE(joined(playback_.play()) == data_);
}

TEST(RawIqParse, TheCapsHoldItsSettings) {
  const Harness harness("rawiqparse format=cs8 sample-rate=2.5 channels=3 center-frequency=2.4e9",
                        "cpu", kBytes);
  pushZeros(harness, 6);
  EXPECT_EQ(harness.outputFormat().stream,
            (StreamFormat{StreamKind::Iq, SampleType::S8, 3, 2.5, 2.4e9}));
  harness.set("rawiqparse", "center-frequency", "1e6");
  pushZeros(harness, 6);
  EXPECT_EQ(harness.outputFormat().stream.centerFrequency, 1e6);
  EXPECT_EQ(harness.pullBuffers().at(1)->pts, 400 * GST_MSECOND);
}

TEST(RawIqParse, ABadFrequencyWhilePlayingKeepsTheLast) {
  Harness harness("rawiqparse sample-rate=8 center-frequency=1e6", "cpu", kBytes);
  pushZeros(harness, 2);
  harness.set("rawiqparse", "center-frequency", "1e13");
  EXPECT_EQ(pushZeros(harness, 2), GST_FLOW_OK);
  EXPECT_EQ(harness.outputFormat().stream.centerFrequency, 1e6);
  EXPECT_THAT(harness.warnings(), HasSubstr("center-frequency=1"));
}

TEST(RawIqParse, ASampleLeavesAsSoonAsItIsWhole) {
  Harness harness("rawiqparse format=cf64le sample-rate=8", "cpu", kBytes);
  pushZeros(harness, 15);
  EXPECT_TRUE(harness.pullBuffers().empty());
  pushZeros(harness, 4);
  EXPECT_EQ(harness.pull().size(), 2);
  harness.endStream();
  EXPECT_THAT(harness.warnings(), HasSubstr("ends 3 bytes into a sample of 16"));
}

TEST(RawIqParse, ASegmentThatStartsInsideASampleKeepsIAndQApart) {
  const Harness harness("rawiqparse format=cs8 sample-rate=10", "cpu", kBytes);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_BYTES);
  segment.start = 5;
  harness.send(gst_event_new_segment(&segment));
  EXPECT_EQ(harness.push(makeBuffer({std::byte{5}, std::byte{6}, std::byte{7}})), GST_FLOW_OK);
  const auto buffers = harness.pullBuffers();
  EXPECT_EQ(bytesOf(buffers.at(0).get()), (Bytes{std::byte{6}, std::byte{7}}));
  EXPECT_EQ(buffers.at(0)->pts, 300 * GST_MSECOND);
}

TEST(RawIqParse, AudioOfEveryFormatKeepsItsValuesAndCanBeSwapped) {
  for (const char* format : {"F32LE", "F64LE", "S32LE", "S24LE", "S16LE", "S8", "U8"}) {
    Harness harness("rawiqparse swap-iq=true", "cpu", audioCaps(8000, 4, format));
    EXPECT_EQ(harness.runWhole({0, 0.5, -1, 0.25, 0.125, -0.5, 0.75, 0}, {1}),
              Signal({0.5, 0, 0.25, -1, -0.5, 0.125, 0, 0.75}))
        << format;
    EXPECT_EQ(harness.outputFormat().stream.channels, 2);
    EXPECT_EQ(harness.outputFormat().stream.rate, 8000);
  }
}

TEST(RawIqParse, AudioKeepsItsTimestampsAcrossSeeksAndGaps) {
  Harness harness("rawiqparse", "cpu", audioCaps(1000, 2));
  harness.push(Signal(20));
  harness.seek(5 * GST_SECOND);
  harness.push(Signal(20));
  harness.send(gst_event_new_gap(5010 * GST_MSECOND, 990 * GST_MSECOND));
  EXPECT_EQ(harness.push(makeBuffer(Bytes(80), 6 * GST_SECOND)), GST_FLOW_OK);
  const auto buffers = harness.pullBuffers();
  EXPECT_EQ(buffers.at(buffers.size() - 2)->pts, 5 * GST_SECOND);
  EXPECT_EQ(buffers.back()->pts, 6 * GST_SECOND);
}

TEST(RawIqParse, BadSettingsAreNamed) {
  const auto errorWith = [](const std::string& settings, const std::string& caps) {
    Harness harness("rawiqparse " + settings, "cpu", caps);
    EXPECT_NE(pushZeros(harness, 8), GST_FLOW_OK);
    return harness.errors();
  };
  EXPECT_THAT(errorWith("", kBytes), HasSubstr("sample-rate=0: must be set"));
  EXPECT_THAT(errorWith("sample-rate=-1", kBytes), HasSubstr("sample-rate=-1"));
  EXPECT_THAT(errorWith("sample-rate=1 channels=0", kBytes), HasSubstr("channels=0"));
  EXPECT_THAT(errorWith("", audioCaps(8000, 1)), HasSubstr("channels=1: audio must have two"));
  EXPECT_THAT(errorWith("format=cs8", audioCaps(8000, 2)), HasSubstr("format=cs8"));
}

TEST(RawIqParse, LiveBytesStartAtTheRunningTimeAndThenFollowTheirCount) {
  const Harness harness("rawiqparse sample-rate=1000 is-live=true latency=40", "cpu", kBytes);
  gst_harness_use_testclock(harness.raw());
  gst_harness_set_time(harness.raw(), 7 * GST_SECOND);
  pushZeros(harness, 20);
  gst_harness_set_time(harness.raw(), 7030 * GST_MSECOND);
  pushZeros(harness, 20);
  gst_harness_set_time(harness.raw(), 9 * GST_SECOND);  // the receiver has stalled
  pushZeros(harness, 20);
  const auto buffers = harness.pullBuffers();
  EXPECT_EQ(buffers.at(0)->pts, 7 * GST_SECOND);
  EXPECT_EQ(buffers.at(1)->pts, 7010 * GST_MSECOND);
  EXPECT_FALSE(GST_BUFFER_IS_DISCONT(buffers.at(1).get()));
  EXPECT_EQ(buffers.at(2)->pts, 9 * GST_SECOND);
  EXPECT_TRUE(GST_BUFFER_IS_DISCONT(buffers.at(2).get()));
  EXPECT_EQ(harness.latency(), 40 * GST_MSECOND);
}

TEST(RawIqParse, ALivePipelineDoesNotPrerollAndStopsWhileItWaits) {
  const Playback playback("fakesrc sizetype=fixed ! rawiqparse sample-rate=1e6 is-live=true");
  EXPECT_EQ(gst_element_get_state(playback.pipeline(), nullptr, nullptr, 0),
            GST_STATE_CHANGE_NO_PREROLL);
  EXPECT_FALSE(playback.seek(kSecond));
}

TEST(LagWatch, ABacklogIsNoLossHoweverLateItIs) {
  gst::LagWatch watch(100 * GST_MSECOND);
  for (GstClockTime due = 0; due < 10 * GST_SECOND; due += GST_MSECOND) {
    const GstClockTime now = 2 * due;  // downstream runs at half speed
    watch.awaitData(now);
    ASSERT_FALSE(watch.hasFallenBehind(due, now + 20 * GST_USECOND));
  }
}

}  // namespace
}  // namespace cudadsp::test::rawiqparse_test
