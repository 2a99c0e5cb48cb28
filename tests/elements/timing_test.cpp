// Segments, timestamps and positions that are not the plain kind.
#include <gmock/gmock.h>

#include "tests/support/harness.h"
#include "tests/support/playback.h"

namespace cudadsp::test::timing_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kRate = 1000;
constexpr const char* kEcho = "cudasosfilter sos=\"1 0 0 1 -0.5 0\"";

Owned<GstBuffer> zeros(std::size_t bytes, GstClockTime time) {
  return makeBuffer(Bytes(bytes), time);
}

// The base element and rawiqparse each keep time in their own way. Both take pairs of S16 here.
class Timing : public testing::TestWithParam<const char*> {
 protected:
  static constexpr std::size_t kFrameBytes = 4;
  Harness harness_{GetParam(), "cpu", audioCaps(kRate, 2, "S16LE")};

  void push(std::size_t frames, GstClockTime milliseconds, GstBufferFlags flags = {}) const {
    auto buffer = zeros(frames * kFrameBytes, milliseconds * GST_MSECOND);
    gst_buffer_set_flags(buffer.get(), flags);
    EXPECT_EQ(harness_.push(std::move(buffer)), GST_FLOW_OK);
  }

  // How far the last buffer lies from `milliseconds`, and how many were flagged.
  void expectLastAt(GstClockTime milliseconds, int resyncs) const {
    const auto buffers = harness_.pullBuffers();
    const auto flagged = [&](GstBufferFlags flag) {
      return std::ranges::count_if(
          buffers, [&](const auto& buffer) { return GST_BUFFER_FLAG_IS_SET(buffer.get(), flag); });
    };
    EXPECT_EQ(buffers.back()->pts, milliseconds * GST_MSECOND);
    EXPECT_EQ(flagged(GST_BUFFER_FLAG_RESYNC), resyncs);
    EXPECT_EQ(flagged(GST_BUFFER_FLAG_DISCONT), 1);
  }

  [[nodiscard]] GstSegment lastSegment() const {
    GstSegment segment;
    gst_event_copy_segment(harness_.pullEvents(GST_EVENT_SEGMENT).back().get(), &segment);
    return segment;
  }
};

TEST_P(Timing, BuffersThatAreStampedAsTheyArriveBreakNothing) {
  for (const GstClockTime early : {0, 90, 200, 290}) push(100, early);
  for (int i = 4; i < 50; ++i) push(100, (i + 4) / 5 * 500);
  expectLastAt(5300, 2);
}

TEST_P(Timing, ACountThatStaysBehindUpstreamCatchesUpWithoutABreak) {
  push(100, 0);
  for (int i = 1; i < 30; ++i) push(100, 25 + i * 100 + i % 2 * 10);
  expectLastAt(2925, 1);
}

TEST_P(Timing, TheResyncFlagMakesItCatchUpAtOnce) {
  push(100, 0);
  push(100, 105, GST_BUFFER_FLAG_RESYNC);
  expectLastAt(105, 1);
}

TEST_P(Timing, TheSameSegmentEventAgainBreaksNothing) {
  push(100, 0);
  for (const GstEventType type : {GST_EVENT_STREAM_START, GST_EVENT_SEGMENT}) {
    const Owned<GstPad> sink(gst_element_get_static_pad(harness_.raw()->element, "sink"));
    gst_pad_send_event(sink.get(), gst_pad_get_sticky_event(sink.get(), type, 0));
  }
  push(100, 100);
  expectLastAt(100, 0);
}

TEST_P(Timing, ASecondFileFromConcatFollowsTheFirst) {
  harness_.send(segmentEvent(GST_FORMAT_BYTES, 0));
  push(300, 0);
  harness_.send(segmentEvent(GST_FORMAT_BYTES, 300 * kFrameBytes));
  push(100, 0);
  const GstSegment segment = lastSegment();
  const GstClockTime time = harness_.pullBuffers().back()->pts;
  EXPECT_EQ(time, 300 * GST_MSECOND);
  EXPECT_EQ(gst_segment_to_running_time(&segment, GST_FORMAT_TIME, time), time);

  harness_.send(gst_event_new_segment_done(GST_FORMAT_BYTES, 400 * kFrameBytes));
  GstFormat format = GST_FORMAT_UNDEFINED;
  gint64 end = 0;
  gst_event_parse_segment_done(harness_.pullEvents(GST_EVENT_SEGMENT_DONE).at(0).get(), &format,
                               &end);
  EXPECT_EQ(format, GST_FORMAT_TIME);
  EXPECT_EQ(end, 400 * GST_MSECOND);
}

TEST_P(Timing, ASeekIntoAFrameStartsAtTheNextWholeOne) {
  push(10, 0);
  harness_.seek(0);
  harness_.send(segmentEvent(GST_FORMAT_BYTES, 41));
  static_cast<void>(harness_.pullBuffers());
  const Bytes bytes = encode({0.125, 0.125, 0.5, -0.25}, SampleType::S16);
  EXPECT_EQ(harness_.push(makeBuffer({&bytes[1], &bytes[2]})), GST_FLOW_OK);
  EXPECT_EQ(harness_.push(makeBuffer({bytes.begin() + 2, bytes.end()})), GST_FLOW_OK);
  EXPECT_THAT(harness_.pull(), ElementsAre(0.5, -0.25));
  const GstSegment segment = lastSegment();
  EXPECT_EQ(segment.start, 11 * GST_MSECOND);
  EXPECT_EQ(segment.base, 0);
}

TEST_P(Timing, ReversePlaybackIsRefused) {
  EXPECT_FALSE(gst_harness_push_upstream_event(
      harness_.raw(), gst_event_new_seek(-1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                         GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, GST_SECOND)));
  GstSegment reverse;
  gst_segment_init(&reverse, GST_FORMAT_TIME);
  reverse.rate = -1;
  reverse.stop = GST_SECOND;
  harness_.send(gst_event_new_segment(&reverse));
  EXPECT_NE(harness_.push(zeros(kFrameBytes, 0)), GST_FLOW_OK);
  EXPECT_THAT(harness_.errors(), HasSubstr("cannot play in reverse"));
}

INSTANTIATE_TEST_SUITE_P(, Timing, testing::Values("cudasosfilter", "rawiqparse"),
                         [](const auto& info) { return std::string(info.param); });

TEST(Times, SamplesThatOffsetsAndTimesShowToBeLostEndTheRun) {
  const Harness harness(kEcho, "cpu", audioCaps(kRate));
  const auto push = [&](guint64 offset, GstClockTime milliseconds) {
    auto buffer = makeBuffer(encode({1}, SampleType::F32), milliseconds * GST_MSECOND);
    buffer->offset = offset;
    buffer->offset_end = offset + 1;
    EXPECT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  };
  push(0, 0);
  push(900, 1);  // a demuxer's offsets in its file
  push(936, 37);
  EXPECT_THAT(harness.pull(), testing::Pointwise(testing::DoubleNear(1e-6), Signal{1, 1.5, 1}));
}

TEST(Times, ALastAverageEndsWithTheSignal) {
  Harness harness("cudastft fft-size=16 output=power average=1000000", "cpu", audioCaps(kRate));
  harness.push(noise(500));
  harness.endStream();
  EXPECT_EQ(harness.pullBuffers().at(0)->duration, 500 * GST_MSECOND);
}

TEST(Times, ThoseOfTheSlowestRateStayValid) {
  Harness harness("cudafft size=65536 min-block=65536 ! cudafft inverse=true", "cpu",
                  "application/x-iq,format=CF32LE,rate=1e-6,channels=1");
  EXPECT_EQ(harness.runWhole(noise(2 << 17)).size(), 2 << 17);
  EXPECT_TRUE(GST_CLOCK_TIME_IS_VALID(harness.latency()));
}

TEST(Positions, FramesAreThoseOfTheOutput) {
  const Playback playback(
      "audiotestsrc num-buffers=80 samplesperbuffer=100 ! audio/x-raw,rate=8000,channels=1,"
      "format=S16LE ! cudafirfilter backend=cpu decimation=4");
  EXPECT_EQ(playback.duration(GST_FORMAT_DEFAULT), -1);
  ASSERT_TRUE(playback.seek(500, 700, GST_FORMAT_DEFAULT));
  const Owned<GstElement> sink(gst_bin_get_by_name(GST_BIN(playback.pipeline()), "end"));
  const Owned<GstPad> pad(gst_element_get_static_pad(sink.get(), "sink"));
  gint64 bytes = 0;
  EXPECT_TRUE(
      gst_pad_peer_query_convert(pad.get(), GST_FORMAT_TIME, GST_SECOND, GST_FORMAT_BYTES, &bytes));
  EXPECT_EQ(bytes, 2000 * sizeof(float));
  const auto pieces = playback.play();
  EXPECT_EQ(pieces.at(0).time, GST_SECOND / 4);
  EXPECT_EQ(joined(pieces).size(), 200 * sizeof(float));
}

TEST(Positions, SoAreThoseOfADuration) {
  const TemporaryFile file(randomBytes(8000));
  const Playback playback(concat("filesrc location=", file.path(), " ! rawiqparse sample-rate=1000",
                                 " ! cudafirfilter backend=cpu decimation=4"));
  EXPECT_EQ(playback.duration(GST_FORMAT_DEFAULT), 1000);
}

}  // namespace
}  // namespace cudadsp::test::timing_test
