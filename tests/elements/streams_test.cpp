// What the base element does for every cuda* element, seen through a filter and an STFT.
#include <gmock/gmock.h>
#include <gst/audio/audio.h>

#include "plugins/common/length_event.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::streams_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// y[n] = x[n] + y[n - 1] / 2: what it remembers can be read off its output.
constexpr const char* kEcho = "cudasosfilter sos=\"1 0 0 1 -0.5 0\"";
constexpr const char* kStft = "cudastft fft-size=16 hop=4";
constexpr int kRate = 1000;

class Streams : public BackendTest {
 protected:
  static Harness echo(const std::string& more = "", const std::string& caps = audioCaps(kRate)) {
    return {kEcho + more, backend(), caps};
  }

  static Owned<GstBuffer> floats(const Signal& signal, GstClockTime time = GST_CLOCK_TIME_NONE) {
    return makeBuffer(encode(signal, SampleType::F32), time);
  }

  static auto near(const Signal& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-6), expected);
  }
};

TEST_P(Streams, BytesFromAFileMayEndInsideASample) {
  const std::string caps = audioCaps(kRate, 3, "S24LE");
  const Signal signal = noise(std::int64_t{3} * 9000);
  const Signal expected = echo("", caps).runWhole(signal);

  Harness harness = echo("", caps);
  harness.send(segmentEvent(GST_FORMAT_BYTES, 0));
  const Bytes bytes = encode(signal, SampleType::S24);
  forEachPiece(std::ssize(bytes), {1, 0, 7, 40001, 2, 1001}, [&](auto first, auto count) {
    ASSERT_EQ(harness.push(makeBuffer({&bytes[first], &bytes[first] + count})), GST_FLOW_OK);
  });
  harness.endStream();
  EXPECT_LT(relativeError(harness.pull(), expected), 1e-6);
  EXPECT_EQ(harness.warnings(), "");
  const GstSegment* segment = nullptr;
  const auto segments = harness.pullEvents(GST_EVENT_SEGMENT);
  gst_event_parse_segment(segments.back().get(), &segment);
  EXPECT_EQ(segment->format, GST_FORMAT_TIME);
}

TEST_P(Streams, ATruncatedLastSampleIsReported) {
  Harness harness = echo();
  ASSERT_EQ(harness.push(makeBuffer(Bytes(11))), GST_FLOW_OK);
  harness.endStream();
  EXPECT_EQ(harness.pull().size(), 2);
  EXPECT_THAT(harness.warnings(), HasSubstr("last 3 bytes"));
}

TEST_P(Streams, TimesComeFromTheCountAndNotFromJitteryInput) {
  const Harness harness = echo("", audioCaps(44100));
  for (int i = 0; i < 100; ++i) {
    const GstClockTime jittery = GST_SECOND + i * 2'000'000 + i % 3 * 1000;
    ASSERT_EQ(harness.push(floats(Signal(89), jittery)), GST_FLOW_OK);
  }
  GstClockTime next = GST_SECOND;
  for (const auto& buffer : harness.pullBuffers()) {
    EXPECT_EQ(buffer->pts, next);
    EXPECT_EQ(GST_BUFFER_IS_DISCONT(buffer.get()), next == GST_SECOND);
    next += buffer->duration;
  }
  EXPECT_EQ(next, GST_SECOND + 8900 * GST_SECOND / 44100);
}

TEST_P(Streams, ADiscontRestartsAtItsOwnTime) {
  Harness harness = echo();
  harness.push({1, 0});
  auto jump = floats({0, 1}, 7 * GST_SECOND);
  gst_buffer_set_flags(jump.get(), GST_BUFFER_FLAG_DISCONT);
  ASSERT_EQ(harness.push(std::move(jump)), GST_FLOW_OK);
  const auto buffers = harness.pullBuffers();
  ASSERT_EQ(buffers.size(), 2);
  EXPECT_THAT(decode(bytesOf(buffers[1].get()), SampleType::F32), near({0, 1}));
  EXPECT_EQ(buffers[1]->pts, 7 * GST_SECOND);
  EXPECT_TRUE(GST_BUFFER_IS_DISCONT(buffers[1].get()));
}

TEST_P(Streams, ASegmentAndNewCapsDrainButTheSameCapsDoNot) {
  Harness harness(kStft, backend(), audioCaps(kRate));
  harness.push(noise(40));
  harness.setCaps(audioCaps(kRate) + ",unrelated=1");
  EXPECT_LT(harness.stat("cudastft", "frames-out"), 11);
  harness.setCaps(audioCaps(2 * kRate));
  EXPECT_EQ(harness.stat("cudastft", "frames-out"), 11);
  harness.push(noise(40));
  harness.send(segmentEvent(GST_FORMAT_TIME, GST_SECOND));
  EXPECT_EQ(harness.stat("cudastft", "frames-out"), 22);
  EXPECT_EQ(harness.outputFormat().stream.rate, 2 * kRate);
}

TEST_P(Streams, AFlushDiscardsWhatWasHeld) {
  Harness harness = echo(" min-block=3");
  harness.push({1, 1, 1, 1}, {3});
  ASSERT_EQ(harness.pull().size(), 3);
  harness.seek(5 * GST_SECOND);
  EXPECT_THAT(harness.runWhole({0, 1}), near({0, 1}));
}

TEST_P(Streams, AGapFlagIsSilenceAndAGapEventMakesNoSamples) {
  Harness harness = echo();
  harness.push({1});
  harness.send(gst_event_new_gap(GST_MSECOND, 2 * GST_MSECOND));
  EXPECT_EQ(harness.pullEvents(GST_EVENT_GAP).size(), 1);
  auto flagged = floats({9, 9});
  gst_buffer_set_flags(flagged.get(), GST_BUFFER_FLAG_GAP);
  ASSERT_EQ(harness.push(std::move(flagged)), GST_FLOW_OK);
  const auto buffers = harness.pullBuffers();
  ASSERT_EQ(buffers.size(), 2);
  EXPECT_EQ(buffers[1]->pts, 3 * GST_MSECOND);
  EXPECT_THAT(decode(bytesOf(buffers[1].get()), SampleType::F32), near({0.5, 0.25}));
}

TEST_P(Streams, SilenceInReceiverBytesIsTrueZeros) {
  const Harness harness = echo("", iqCaps(kRate, 1, "CU8"));
  auto flagged = makeBuffer(Bytes(28), 0);
  gst_buffer_set_flags(flagged.get(), GST_BUFFER_FLAG_GAP);
  ASSERT_EQ(harness.push(std::move(flagged)), GST_FLOW_OK);
  EXPECT_EQ(harness.pull(), Signal(28));
}

TEST_P(Streams, MinBlockGathersInputAndCountsAsLatency) {
  for (const char* before : {"", "cudasosfilter ! "}) {
    Harness harness(concat(before, kEcho, " min-block=10"), backend(), audioCaps(kRate));
    const Signal signal = noise(27);
    harness.push(signal, {4});
    EXPECT_EQ(harness.latency(), 10 * GST_MSECOND);
    harness.endStream();
    Signal output;
    std::vector<std::size_t> lengths;
    for (const auto& buffer : harness.pullBuffers()) {
      const Signal piece = decode(bytesOf(buffer.get()), SampleType::F32);
      output.insert(output.end(), piece.begin(), piece.end());
      lengths.push_back(piece.size());
    }
    EXPECT_THAT(lengths, ElementsAre(12, 12, 3));
    EXPECT_THAT(output, near(echo().runWhole(signal)));
  }
}

TEST_P(Streams, OnlyALongHoldPrerollsWithAGapAndItAddsNoSamples) {
  Harness harness(concat(kEcho, " min-block=5000 ! cudasosfilter"), backend(), audioCaps(kRate));
  harness.push(noise(100));
  EXPECT_THAT(harness.pullEvents(GST_EVENT_GAP), IsEmpty());
  harness.push(noise(900), {100});
  EXPECT_EQ(harness.pullEvents(GST_EVENT_GAP).size(), 1);
  harness.endStream();
  EXPECT_EQ(harness.pull().size(), 1000);
}

TEST_P(Streams, PlanesAreReadWhereTheMetaPutsThemAndComeOutDense) {
  const std::string caps = "audio/x-raw,format=F32LE,rate=1000,channels=2,layout=non-interleaved";
  const Harness harness = echo(" ! cudasosfilter", caps);
  GstAudioInfo info;
  gst_audio_info_from_caps(&info, Owned<GstCaps>(gst_caps_from_string(caps.c_str())).get());
  auto scattered = floats({2, 0, 0, 9, 1, 0, 0});
  std::array<gsize, 2> offsets{16, 0};
  gst_buffer_add_audio_meta(scattered.get(), &info, 3, offsets.data());
  ASSERT_EQ(harness.push(std::move(scattered)), GST_FLOW_OK);

  const auto buffers = harness.pullBuffers();
  ASSERT_EQ(buffers.size(), 1);
  EXPECT_TRUE(harness.outputFormat().planar);
  EXPECT_EQ(gst_buffer_get_audio_meta(buffers[0].get())->samples, 3);
  EXPECT_THAT(decode(bytesOf(buffers[0].get()), SampleType::F32), near({1, 0.5, 0.25, 2, 1, 0.5}));
}

TEST_P(Streams, TheLayoutFollowsDownstream) {
  Harness harness = echo(" ! capsfilter caps=audio/x-raw,layout=non-interleaved",
                         audioCaps(kRate, 65536, "S16LE"));
  Signal frames(std::size_t{2} * 65536);
  frames[1] = 0.5;
  const Signal planes = harness.runWhole(frames);
  ASSERT_EQ(planes.size(), frames.size());
  EXPECT_THAT(Signal(&planes[0], &planes[5]), near({0, 0, 0.5, 0.25, 0}));
}

TEST_P(Streams, AChannelMaskIsKept) {
  Harness harness = echo("", audioCaps(kRate, 6) + ",channel-mask=(bitmask)0x3f");
  harness.push(Signal(6));
  EXPECT_EQ(harness.outputFormat().stream.channelMask, 0x3f);
}

TEST_P(Streams, ADrainTellsTheSignalsLengthAheadOfItsFrames) {
  Harness harness(kStft, backend(), audioCaps(kRate));
  harness.push(noise(42));
  const auto before = static_cast<gint64>(harness.stat("cudastft", "frames-out"));
  harness.endStream();
  const auto events = harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM);
  ASSERT_EQ(events.size(), 1);
  const auto length = gst::SignalLength::fromEvent(events[0].get()).value_or(gst::SignalLength{});
  EXPECT_EQ(length.samples, 42);
  EXPECT_EQ(length.frames, 11);
  EXPECT_EQ(length.framesLeft, 11 - before);
}

TEST_P(Streams, ASettingChangedWhilePlayingDrainsAndABadOneChangesNothing) {
  Harness harness(kStft, backend(), audioCaps(kRate));
  harness.push(noise(40));
  harness.set("cudastft", "fft-size", "-3");
  ASSERT_EQ(harness.push(noise(40)), GST_FLOW_OK);
  EXPECT_THAT(harness.warnings(), HasSubstr("fft-size=-3"));
  harness.set("cudastft", "fft-size", "32");
  ASSERT_EQ(harness.push(noise(1)), GST_FLOW_OK);
  EXPECT_EQ(harness.stat("cudastft", "frames-out"), 21);
  EXPECT_EQ(harness.outputFormat().stream.spectrum.bins, 17);
}

TEST_P(Streams, ARefusedSettingBlocksNeitherLiveChangesNorNewCaps) {
  Harness harness(kStft, backend(), audioCaps(kRate));
  harness.push(noise(40));
  harness.set("cudastft", "fft-size", "-3");
  harness.set("cudastft", "min-block", "500");
  ASSERT_EQ(harness.push(noise(40)), GST_FLOW_OK);
  EXPECT_GT(harness.latency(), 500 * GST_MSECOND);
  EXPECT_THAT(harness.warnings(), HasSubstr("fft-size=-3"));
  harness.setCaps(audioCaps(2 * kRate));
  ASSERT_EQ(harness.push(noise(40)), GST_FLOW_OK) << harness.errors();
  EXPECT_EQ(harness.outputFormat().stream.rate, 2 * kRate);
  EXPECT_THAT(harness.warnings(), HasSubstr("fft-size=-3"));
}

TEST_P(Streams, ASettingThatChangesNothingNowSaysSo) {
  Harness harness("cudasosfilter cutoff=80", backend(), audioCaps(kRate));
  EXPECT_THAT(harness.warnings(), HasSubstr("type=none: the signal passes unfiltered"));
  harness.set("cudasosfilter", "cuda-device-id", "1");
  EXPECT_THAT(harness.warnings(), HasSubstr("cuda-device-id: the new value applies when"));
}

TEST_P(Streams, AStoppedElementAnswersNoAllocationQuery) {
  const Harness harness = echo();
  const Owned<GstCaps> caps(gst_pad_get_current_caps(harness.raw()->srcpad));
  const Owned<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
  gst_element_set_state(harness.raw()->element, GST_STATE_READY);
  const Owned<GstPad> pad(gst_element_get_static_pad(harness.element("cudasosfilter"), "sink"));
  EXPECT_FALSE(gst_pad_query(pad.get(), query.get()));
}

TEST_P(Streams, AResetReachesEveryChannelThatItsOwnBecomes) {
  const auto reset = [](const Harness& harness) {
    harness.send(gst_event_new_custom(
        GST_EVENT_CUSTOM_DOWNSTREAM,
        gst_structure_new("cudadsp-reset-channel", "channel", G_TYPE_INT, 1, nullptr)));
  };
  Harness split(concat("cudademod mode=iq ! ", kEcho), backend(), iqCaps(kRate, 2));
  split.push({1, 1, 1, 1});
  reset(split);
  EXPECT_THAT(split.runWhole({0, 0, 0, 0}), near({1, 1, 1, 1, 0.5, 0.5, 0, 0}));

  Harness drawn("cudastft ! cudawaterfall ! capsfilter caps=video/x-raw,width=8,height=8",
                backend(), iqCaps(kRate, 2));
  reset(drawn);
  EXPECT_EQ(drawn.errors(), "");
}

TEST_P(Streams, WhatCannotWorkIsAnErrorThatSaysWhy) {
  const std::string caps = audioCaps(kRate);
  EXPECT_THAT(errorFrom("cudastft min-block=-1", backend(), caps),
              HasSubstr("min-block=-1: must be from 0 to"));
  EXPECT_THAT(
      errorFrom(concat(kEcho, " output-format=s8 ! capsfilter caps=audio/x-raw,format=S16LE"),
                backend(), caps),
      HasSubstr("format=S8, but the next element takes only format=S16LE; output-format=auto"));
  EXPECT_THAT(errorFrom("cudastft", backend(), iqCaps(kRate) + ",center-frequency=2400000000"),
              HasSubstr("write 2.4e9"));
}

CUDADSP_TEST_ON(Streams, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::streams_test
