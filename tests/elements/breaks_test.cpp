// What comes out around the end of a clip, a hole, a new track and caps that are only a guess.
#include <gmock/gmock.h>

#include "gst/cudadsp.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::breaks_test {
namespace {

using testing::ElementsAre;

constexpr int kRate = 1000;
constexpr const char* kTailOfFour = "cudafirfilter taps=1,1,1,1,1";
constexpr const char* kHoldsTen = "cudasosfilter min-block=10";

// Buffers as "start+frames" in milliseconds, and events by name, in the order that they leave.
class Transcript {
 public:
  explicit Transcript(const Harness& harness)
      : pad_(gst_element_get_static_pad(harness.raw()->element, "src")) {
    const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer lines) {
      static_cast<std::vector<std::string>*>(lines)->push_back(describe(info));
      return GST_PAD_PROBE_OK;
    };
    probe_ =
        gst_pad_add_probe(pad_.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, &lines_, nullptr);
  }
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;
  ~Transcript() { gst_pad_remove_probe(pad_.get(), probe_); }

  std::vector<std::string> take() { return std::exchange(lines_, {}); }

 private:
  static std::string describe(GstPadProbeInfo* info) {
    if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      const GstBuffer* buffer = gst_pad_probe_info_get_buffer(info);
      return concat(buffer->pts / GST_MSECOND, "+", buffer->offset_end - buffer->offset);
    }
    GstEvent* event = gst_pad_probe_info_get_event(info);
    if (GST_EVENT_TYPE(event) != GST_EVENT_GAP) return GST_EVENT_TYPE_NAME(event);
    GstClockTime start = 0;
    GstClockTime duration = 0;
    gst_event_parse_gap(event, &start, &duration);
    return concat("gap ", start / GST_MSECOND, "+", duration / GST_MSECOND);
  }

  Owned<GstPad> pad_;
  std::vector<std::string> lines_;
  gulong probe_;
};

class Breaks : public BackendTest {
 protected:
  static void push(const Harness& harness, int milliseconds, int frames, int channels = 1) {
    const Bytes bytes =
        encode(Signal(static_cast<std::size_t>(frames) * channels, 1), SampleType::F32);
    EXPECT_EQ(harness.push(makeBuffer(bytes, milliseconds * GST_MSECOND)), GST_FLOW_OK);
  }

  static void sendGap(const Harness& harness, int start, int duration) {
    harness.send(gst_event_new_gap(start * GST_MSECOND, duration * GST_MSECOND));
  }

  static void startTrack(const Harness& harness, int runningMilliseconds) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.base = runningMilliseconds * GST_MSECOND;
    harness.send(gst_event_new_stream_start("next"));
    harness.send(gst_event_new_segment(&segment));
  }
};

TEST_P(Breaks, HeldSamplesLeaveInTheTrackThatTheyCameIn) {
  for (const std::string layout : {"interleaved", "non-interleaved"}) {
    const Harness harness(concat(kHoldsTen, " ! capsfilter caps=audio/x-raw,layout=", layout),
                          backend(), audioCaps(kRate, 2));
    push(harness, 0, 10, 2);
    Transcript transcript(harness);
    push(harness, 10, 4, 2);
    startTrack(harness, 14);
    push(harness, 0, 7, 2);
    EXPECT_THAT(transcript.take(), ElementsAre("10+4", "stream-start", "segment", "0+7"));
    EXPECT_THAT(harness.pull(), testing::AllOf(testing::SizeIs(42), testing::Each(1)));
  }
}

TEST_P(Breaks, ATailLiesInsideALongHoleAndNotInAShortOne) {
  const Harness harness(kTailOfFour, backend(), audioCaps(kRate));
  push(harness, 0, 10);
  Transcript transcript(harness);
  sendGap(harness, 10, 3);
  push(harness, 13, 10);
  push(harness, 100, 10);
  EXPECT_THAT(transcript.take(), ElementsAre("gap 10+3", "13+10", "23+4", "100+10"));
}

TEST_P(Breaks, AShortGapWaitsForTheSamplesBeforeItAndALongOneDoesNot) {
  const Harness harness(kHoldsTen, backend(), audioCaps(kRate));
  push(harness, 0, 10);
  Transcript transcript(harness);
  push(harness, 10, 4);
  sendGap(harness, 14, 20);
  push(harness, 34, 12);
  EXPECT_THAT(transcript.take(), ElementsAre("10+4", "gap 14+20", "34+12"));
  push(harness, 46, 4);
  sendGap(harness, 50, 5000);
  EXPECT_THAT(transcript.take(), ElementsAre("gap 50+5000"));
  push(harness, 50, 6);
  EXPECT_THAT(transcript.take(), ElementsAre("46+10"));
}

TEST_P(Breaks, ALiveHoleThatTheClockHasPassedBringsTheTailAtOnce) {
  const Harness harness(kTailOfFour, backend(), audioCaps(kRate));
  gst_harness_use_testclock(harness.raw());
  push(harness, 0, 10);
  Transcript transcript(harness);
  gst_harness_set_time(harness.raw(), 30 * GST_MSECOND);
  sendGap(harness, 10, 20);
  EXPECT_THAT(transcript.take(), ElementsAre("10+4", "gap 14+16"));
}

TEST_P(Breaks, ALiveWaterfallScrollsThroughAHole) {
  const Harness harness(
      "cudastft fft-size=16 hop=10 ! cudawaterfall ! capsfilter "
      "caps=video/x-raw,width=8,height=8,framerate=10/1",
      backend(), audioCaps(kRate));
  push(harness, 0, 1000);
  sendGap(harness, 1000, 2000);
  EXPECT_GE(harness.pullBuffers().size(), 29);
}

TEST_P(Breaks, TheEndOfAClipDrainsEveryElementAndKeepsItsFields) {
  Harness harness(concat(kTailOfFour, " ! cudastft fft-size=16 ! cudaistft"), backend(),
                  audioCaps(kRate));
  for (const int start : {0, 50}) {
    push(harness, start, 50);
    GstEvent* event = gst_cuda_dsp_event_new_end_run();
    gst_structure_set(gst_event_writable_structure(event), "clip", G_TYPE_INT, 7, nullptr);
    harness.send(event);
    const Signal clip = harness.pull();
    ASSERT_EQ(clip.size(), 54);
    EXPECT_NEAR(clip.front(), 1, 1e-5);
    const auto events = harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM);
    ASSERT_EQ(events.size(), 1);
    EXPECT_TRUE(gst_structure_has_field(gst_event_get_structure(events[0].get()), "clip"));
  }
}

TEST_P(Breaks, AGroupThatIsDoneDrainsWhereNothingCanFollowIt) {
  const Harness harness(kTailOfFour, backend(), audioCaps(kRate));
  push(harness, 0, 10);
  harness.send(gst_event_new_stream_group_done(1));
  EXPECT_EQ(harness.pull().size(), 14);
}

TEST_P(Breaks, CapsRefuseASettingOnlyOnceDataFollowsAndThenOnce) {
  Harness harness("cudasosfilter type=lowpass cutoff=8000", backend(), audioCaps(8000));
  Transcript transcript(harness);
  sendGap(harness, 0, 4000);
  EXPECT_THAT(transcript.take(), ElementsAre("caps", "segment", "gap 0+4000"));
  harness.setCaps(audioCaps(48000));
  push(harness, 4000, 48);
  EXPECT_EQ(harness.errors(), "");
  harness.setCaps(audioCaps(8000));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(harness.push(makeBuffer(Bytes(4))), GST_FLOW_ERROR);
  EXPECT_EQ(harness.messages(GST_MESSAGE_ERROR).size(), 1);
}

CUDADSP_TEST_ON(Breaks, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::breaks_test
