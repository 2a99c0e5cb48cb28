#include <gmock/gmock.h>
#include <gst/check/gsttestclock.h>
#include <gst/cudadsp.h>

#include <chrono>
#include <cmath>
#include <deque>
#include <map>
#include <thread>

#include "plugins/base/file_jobs.h"
#include "tests/elements/batch_rig.h"
#include "tests/support/backends.h"

namespace cudadsp::test::batch_test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr int kRate = 8000;
constexpr int kTick = kRate / 100;

const Subject& features() { return batchedSubjects()[0]; }
const Subject& filter() { return batchedSubjects()[1]; }

Owned<GstBuffer> share(const Owned<GstBuffer>& buffer) {
  return Owned<GstBuffer>(gst_buffer_ref(buffer.get()));
}

std::vector<Owned<GstBuffer>> ticksOf(const Subject& subject, int frames, unsigned seed,
                                      GstClockTime start = 0) {
  return buffersOf(subject, kRate, subject.noise(frames, seed), {kTick}, start);
}

void play(const Call& call, const std::vector<Owned<GstBuffer>>& buffers) {
  for (const auto& buffer : buffers) EXPECT_EQ(call.push(share(buffer)), GST_FLOW_OK);
  call.send(gst_event_new_eos());
}

void expectAsAlone(Call& call, const Subject& subject,
                   const std::vector<Owned<GstBuffer>>& buffers) {
  call.awaitEnd();
  expectSame(call.recording(), recordAlone(subject, kRate, buffers));
}

class Batch : public BackendTest {};

TEST_P(Batch, AStreamThatJoinsAnotherGetsWhatItWouldAloneAtAnyLength) {
  for (const Subject& subject : batchedSubjects()) {
    SCOPED_TRACE(subject.description);
    const Rig rig(Rig::around(subject.description, "slots=2 min-block=250"), backend());
    const auto lasting = ticksOf(subject, 3001, 1);
    Call first(rig, 1, subject.caps(kRate));
    for (const auto& buffer : lasting) first.push(share(buffer));
    first.send(gst_event_new_eos());
    for (const int frames : {777, 1, 0, 130}) {
      SCOPED_TRACE(frames);
      const auto buffers = ticksOf(subject, frames, 2, 5 * GST_SECOND);
      Call second(rig, 0, subject.caps(kRate));
      play(second, buffers);
      expectAsAlone(second, subject, buffers);
    }
    expectAsAlone(first, subject, lasting);
    EXPECT_EQ(rig.messages(GST_MESSAGE_ERROR), "");
  }
}

TEST_P(Batch, AFilterBeforeATransformKeepsItsStateAcrossShortHoles) {
  const Subject& subject = batchedSubjects().back();
  const auto buffers = buffersOf(subject, kRate, subject.noise(2400), {1500, 100, 300, 500});
  GstClockTime holes = 0;
  for (std::size_t index = 1; const GstClockTime milliseconds : {1, 30, 900}) {
    buffers.at(index)->pts += holes += milliseconds * GST_MSECOND;
    gst_buffer_set_flags(buffers[index++].get(), GST_BUFFER_FLAG_DISCONT);
  }
  const Rig rig(Rig::around(subject.description, "slots=2"), backend());
  Call call(rig, 1, subject.caps(kRate));
  play(call, buffers);
  expectAsAlone(call, subject, buffers);
}

// A tail also makes the timestamps between the elements step back for the next run of the batch.
TEST_P(Batch, StreamsFollowEachOtherInABatchOfOneSlot) {
  std::string taps = "1";
  for (int tap = 0; tap < 200; ++tap) taps += ",.01";
  for (const std::string& chain :
       {concat("cudafirfilter taps=", taps, " ! cudafirfilter decimation=2"),
        std::string("cudaresample rate=8000 ! cudafirfilter taps=1,1"),  // the first has no work
        std::string("cudatuner frequencies=-1000,333.3 bandwidth=800"),
        std::string("cudachannelizer channels=4 oversample=2")}) {
    SCOPED_TRACE(chain);
    const Subject subject{chain, Subject::Feed::Iq, 1};
    const Rig rig(Rig::around(chain, "slots=1"), backend());
    const auto buffers = ticksOf(subject, 30 * kTick + 1, 1);
    Call call(rig, 0, subject.caps(kRate));
    const Rig aloneRig(aloneOf(subject), "cpu");
    Call alone(aloneRig, subject.caps(kRate));
    for (Call* own : {&call, &alone}) {
      for (const auto& buffer : buffers) own->push(share(buffer));
      own->send(gst_cuda_dsp_event_new_end_run());
      play(*own, ticksOf(subject, 30 * kTick, 2, GST_SECOND));
      own->awaitEnd();
    }
    expectSame(call.recording(), alone.recording());
  }
}

TEST_P(Batch, AJumpAmongJitteryTimestampsEndsATransformsRunButNotItsFilters) {
  const Subject& subject = batchedSubjects().back();
  const auto buffers = ticksOf(subject, 12 * kTick, 1);
  for (const int index : {1, 3}) buffers[index]->pts += 5 * GST_MSECOND;
  for (const auto& buffer : std::span(buffers).subspan(7)) buffer->pts += 400 * GST_MSECOND;
  const Rig rig(Rig::around(subject.description, "slots=2"), backend());
  Call call(rig, 1, subject.caps(kRate));
  play(call, buffers);
  expectAsAlone(call, subject, buffers);
}

TEST_P(Batch, NonFiniteSamplesReachNeitherANeighbourNorTheNextUser) {
  const std::string chain =
      "cudasosfilter type=lowpass cutoff=900 ! cudafirfilter type=lowpass cutoff=1000 "
      "transition=50 ! cudastft fft-size=64 pad-mode=zeros ! cudaistft";
  const std::string caps = audioCaps(kRate);
  const Bytes good = encode(noise(6000), SampleType::F32);
  const auto run = [&](Call& call, const Bytes& bytes) {
    call.push(makeBuffer(bytes, 0));
    call.send(gst_event_new_eos());
  };
  const Rig aloneRig(aloneOf({chain}), "cpu");
  Call alone(aloneRig, caps);
  run(alone, good);

  const Rig rig(Rig::around(chain, "slots=2 min-block=500"), backend());
  Call neighbour(rig, 0, caps);
  auto bad = std::make_unique<Call>(rig, 1, caps);
  run(neighbour, good);
  Signal wild = noise(700);
  wild[0] = 1e37;
  wild[350] = INFINITY;
  wild.back() = NAN;
  run(*bad, encode(wild, SampleType::F32));
  bad.reset();
  Call next(rig, 1, caps);
  run(next, good);
  for (Call* call : {&neighbour, &next}) {
    call->awaitEnd();
    expectSame(call->recording(), alone.recording());
  }
}

// Live streams in two slots, under a clock that moves only when it is told to.
class LiveBatch {
 public:
  static constexpr int kMostTicks = 400;

  struct Caller {
    Call call;
    std::vector<Owned<GstBuffer>> buffers;
    std::size_t pushed = 0;

    void push(int ticks) {
      for (; ticks > 0; --ticks) call.push(share(buffers.at(pushed++)));
    }
  };

  LiveBatch(const Subject& subject, const std::string& backend)
      : subject_(subject), rig_(Rig::around(subject.description, "slots=2"), backend) {}

  [[nodiscard]] std::uint64_t stat(const char* name) const {
    return statOf(rig_.element("in"), name);
  }
  void pass(GstClockTimeDiff time) const {
    gst_test_clock_advance_time(GST_TEST_CLOCK(clock_.own.get()), time);
  }

  // Returns once a batch has followed.
  void tick(std::initializer_list<Caller*> callers) const {
    const std::uint64_t frames = stat("frames-in");
    pass(10 * GST_MSECOND);
    for (Caller* caller : callers) caller->push(1);
    for (int turn = 0; stat("frames-in") == frames; ++turn) {
      if (turn == 600'000) throw Error("no batch came");
      std::this_thread::sleep_for(100us);
    }
  }

  // Until the batch has gone without the other stream.
  void goOnAlone(Caller& caller) const {
    caller.push(1);
    for (; stat("late") == 0; std::this_thread::sleep_for(1ms)) pass(100 * GST_MSECOND);
  }

  // The clock stands still meanwhile, so output that is behind never comes.
  static void expectOnTime(Caller& caller) {
    const GstClockTime reached = (caller.pushed - 1) * 10 * GST_MSECOND;
    if (reached > caller.call.latency()) caller.call.awaitFrameAt(reached - caller.call.latency());
  }

  void expectBothToCatchUpAndBeAsAlone() {
    while (stat("catch-ups") == 0) {
      tick({&steady, &unsteady});
      expectOnTime(steady);
    }
    tick({&steady, &unsteady});
    for (Caller* caller : {&steady, &unsteady}) expectOnTime(*caller);
    for (Caller* caller : {&steady, &unsteady}) caller->call.send(gst_event_new_eos());
    for (Caller* caller : {&steady, &unsteady}) {
      caller->buffers.resize(caller->pushed);
      expectAsAlone(caller->call, subject_, caller->buffers);
    }
  }

 private:
  struct SystemClock {
    SystemClock() { gst_system_clock_set_default(own.get()); }
    SystemClock(const SystemClock&) = delete;
    SystemClock& operator=(const SystemClock&) = delete;
    ~SystemClock() { gst_system_clock_set_default(nullptr); }

    std::unique_ptr<GstClock, void (*)(gpointer)> own{
        gst_test_clock_new_with_start_time(GST_SECOND), gst_object_unref};
  };

  const Subject& subject_;
  SystemClock clock_;
  Rig rig_;

 public:
  Caller steady{{rig_, 0, subject_.caps(kRate), true}, ticksOf(subject_, kMostTicks* kTick, 1)};
  Caller unsteady{{rig_, 1, subject_.caps(kRate), true}, ticksOf(subject_, kMostTicks* kTick, 2)};
};

TEST_P(Batch, ALiveStreamThatJoinsWithABacklogCatchesUp) {
  for (const Subject& subject : std::span(batchedSubjects()).first(simulated() ? 2 : 10)) {
    SCOPED_TRACE(subject.description);
    LiveBatch batch(subject, backend());
    for (int tick = 0; tick < 25; ++tick) batch.tick({&batch.steady});
    batch.unsteady.push(30);
    batch.expectBothToCatchUpAndBeAsAlone();
    EXPECT_EQ(batch.stat("late"), 0);
  }
}

TEST_P(Batch, ALateLiveStreamDelaysNoOtherAndCatchesUpWithItsOwnTimestamps) {
  for (const Subject& subject : {features(), filter()}) {
    SCOPED_TRACE(subject.description);
    LiveBatch batch(subject, backend());
    batch.unsteady.push(20);
    batch.unsteady.call.awaitFrameAt(150 * GST_MSECOND);
    batch.steady.push(20);
    batch.goOnAlone(batch.steady);
    for (int tick = 0; tick < 20; ++tick) {
      batch.tick({&batch.steady});
      LiveBatch::expectOnTime(batch.steady);
    }
    batch.unsteady.push(21);
    batch.expectBothToCatchUpAndBeAsAlone();
    EXPECT_EQ(batch.stat("late"), 1);
  }
}

TEST_P(Batch, ALateStreamWithTooLongAHistoryToKeepBeginsALaterRun) {
  const Subject slow{"cudasosfilter type=lowpass order=1 cutoff=0.01", Subject::Feed::Audio, 1};
  LiveBatch batch(slow, backend());
  auto& late = batch.unsteady;
  late.push(10);
  late.call.awaitFrames(10 * kTick);
  batch.goOnAlone(batch.steady);
  batch.pass(GST_SECOND);
  late.push(10);
  for (const Call* call : {&batch.steady.call, &late.call}) call->send(gst_event_new_eos());
  late.call.awaitEnd();

  const Recording recording = late.call.recording();
  ASSERT_EQ(recording.times.size(), 20 * kTick);
  EXPECT_THAT(recording.runs, testing::ElementsAre(0, 10 * kTick));
  EXPECT_GE(recording.times[10 * kTick], GST_SECOND);
}

TEST_P(Batch, ALiveStreamThatJoinsWhileBatchesCatchUpHoldsNoOtherBack) {
  const Rig rig(Rig::around(filter().description, "slots=2 latency=100000000000"), backend());
  const auto buffers = ticksOf(filter(), 50 * kTick, 1);
  Call older(rig, 0, filter().caps(kRate), true);
  Call newer(rig, 1, filter().caps(kRate), true);
  // The first batch is held up, until both streams have pushed.
  const Owned<GstPad> output(gst_element_get_static_pad(rig.element("in"), "src"));
  const gulong stall = gst_pad_add_probe(
      output.get(),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER),
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
  for (const auto& buffer : buffers) older.push(share(buffer));
  while (gst_pad_is_blocking(output.get()) == FALSE) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(30ms);  // until the older stream's next buffer is overdue
  newer.push(share(buffers[0]));
  gst_pad_remove_probe(output.get(), stall);
  older.awaitFrames(49 * kTick);
}

TEST_P(Batch, NoLiveStreamIsLateWhileThePipelineIsPaused) {
  const Rig rig(Rig::around(features().description, "slots=2 latency=400000000"), backend());
  const auto buffers = buffersOf(features(), kRate, features().noise(8 * kTick), {4 * kTick});
  Call one(rig, 0, features().caps(kRate), true);
  Call other(rig, 1, features().caps(kRate), true);
  one.push(share(buffers[0]));
  one.awaitFrames(1);
  gst_element_set_state(rig.pipeline(), GST_STATE_PAUSED);
  for (const auto& buffer : buffers) other.push(share(buffer));
  std::this_thread::sleep_for(600ms);
  gst_element_set_state(rig.pipeline(), GST_STATE_PLAYING);
  one.push(share(buffers[1]));
  for (const Call* call : {&one, &other}) call->send(gst_event_new_eos());
  for (Call* call : {&one, &other}) expectAsAlone(*call, features(), buffers);
}

TEST_P(Batch, ASinkThatBlocksHoldsBackItsOwnSourceAlone) {
  const Rig rig(Rig::around(features().description, "slots=2 min-block=800"), backend());
  const auto buffers = ticksOf(features(), 4 * kRate, 1);
  Call free(rig, 0, features().caps(kRate));
  Call blocked(rig, 1, features().caps(kRate));
  blocked.block(true);
  std::atomic<std::size_t> pushed = 0;
  const std::jthread source([&] {
    for (const auto& buffer : buffers) pushed += blocked.push(share(buffer)) == GST_FLOW_OK ? 1 : 0;
    blocked.send(gst_event_new_eos());
  });
  play(free, buffers);
  expectAsAlone(free, features(), buffers);
  EXPECT_LT(pushed, buffers.size() * 3 / 4);
  blocked.block(false);
  expectAsAlone(blocked, features(), buffers);
}

TEST_P(Batch, OrLosesFramesThatAreCounted) {
  for (const char* leaky : {"upstream", "downstream"}) {
    const Rig rig(Rig::around(filter().description, "slots=2 min-block=400",
                              concat("max-size-time=500000000 leaky=", leaky)),
                  backend());
    const auto buffers = buffersOf(filter(), kRate, filter().noise(kRate), {400});
    Call free(rig, 0, filter().caps(kRate));
    Call blocked(rig, 1, filter().caps(kRate));
    blocked.block(true);
    for (std::size_t done = 1; const auto& buffer : buffers) {
      for (const Call* call : {&free, &blocked}) call->push(share(buffer));
      free.awaitFrames(400 * done++);
      blocked.awaitFrames(1);
    }
    for (const Call* call : {&free, &blocked}) call->send(gst_event_new_eos());
    expectAsAlone(free, filter(), buffers);
    blocked.block(false);
    blocked.awaitEnd();
    const std::vector<GstClockTime> times = blocked.recording().times;
    EXPECT_EQ(times.size(), 400 + kRate / 2);
    EXPECT_EQ(times.back() > 900 * GST_MSECOND, leaky == std::string("downstream"));
    EXPECT_EQ(statOf(rig.element("out"), "dropped-src-1"), kRate - times.size());
    EXPECT_EQ(statOf(rig.element("out"), "dropped"), kRate - times.size());
    EXPECT_THAT(rig.messages(GST_MESSAGE_WARNING), HasSubstr("src_1 does not keep up"));
  }
}

TEST_P(Batch, ARefusedOrFailingStreamDisturbsNoOther) {
  const Rig rig(Rig::around(filter().description, "slots=3"), backend());
  EXPECT_EQ(gst_element_request_pad_simple(rig.element("in"), "sink_3"), nullptr);
  EXPECT_THAT(rig.messages(GST_MESSAGE_WARNING), HasSubstr("sink_3 is refused: slots=3"));
  const auto buffers = ticksOf(filter(), 2000, 1);
  Call good(rig, 0, filter().caps(kRate));
  Call other(rig, 1, filter().caps(2 * kRate));
  Call failing(rig, 2, filter().caps(kRate));
  failing.failWith(GST_FLOW_ERROR);
  play(good, buffers);
  EXPECT_EQ(other.push(share(buffers[0])), GST_FLOW_NOT_NEGOTIATED);
  EXPECT_THAT(rig.messages(GST_MESSAGE_ERROR),
              testing::ContainsRegex("sink_1 is refused: it has .*16000.*must have .*8000"));
  GstFlowReturn flow = GST_FLOW_OK;
  for (const auto& buffer : buffers) {
    if (flow == GST_FLOW_OK) flow = failing.push(share(buffer));
  }
  // The sink's first answer may have come back already, and has at the latest by its second buffer.
  if (flow == GST_FLOW_OK) {
    failing.awaitFrames(2 * kTick);
    flow = failing.push(share(buffers[0]));
  }
  EXPECT_EQ(flow, GST_FLOW_ERROR);
  failing.send(gst_event_new_eos());
  expectAsAlone(good, filter(), buffers);
}

TEST_P(Batch, ReleasingAStreamThatHasEndedDoesNotTakeTheBatchUpAgain) {
  std::atomic<int> starts = 0;
  const Rig rig(Rig::around(filter().description, "slots=2"), backend());
  Call call(rig, 0, filter().caps(kRate));
  play(call, ticksOf(filter(), kTick, 1));
  const Owned<GstPad> output(gst_element_get_static_pad(rig.element("in"), "src"));
  while (!Owned<GstEvent>(gst_pad_get_sticky_event(output.get(), GST_EVENT_EOS, 0))) {
    std::this_thread::sleep_for(1ms);
  }
  const auto count = [](GstPad*, GstPadProbeInfo* info, gpointer counter) {
    const bool begins = gst_pad_probe_info_get_event(info)->type == GST_EVENT_STREAM_START;
    *static_cast<std::atomic<int>*>(counter) += begins ? 1 : 0;
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(output.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, count, &starts, nullptr);
  call.hangUp();
  std::this_thread::sleep_for(100ms);
  EXPECT_EQ(starts, 0);
}

// The batching thread asks this of each pad, while the application may be releasing it.
TEST_P(Batch, AReleasedPadBelongsToNoFileJob) {
  const Rig rig(Rig::around(filter().description, "slots=2"), backend());
  const Owned<GstPad> input(gst_element_request_pad_simple(rig.element("in"), "sink_0"));
  const Owned<GstPad> output(gst_element_get_static_pad(rig.element("in"), "src"));
  gst_element_release_request_pad(rig.element("in"), input.get());
  EXPECT_EQ(gst::gatheringFor(input.get(), output.get()), gst::Gathering::Never);
}

TEST_P(Batch, ASettingThatRestartsAnElementBeginsANewRunForEveryStream) {
  const Subject subject{"cudastft name=stft fft-size=32 hop=8 pad-mode=zeros", Subject::Feed::Audio,
                        1};
  const Rig rig(Rig::around(subject.description, "slots=2"), backend());
  const Signal signal = subject.noise(20 * kTick);
  const auto buffers = buffersOf(subject, kRate, signal, {10 * kTick});
  Call call(rig, 1, subject.caps(kRate));
  call.push(share(buffers[0]));
  call.awaitFrames(99);
  g_object_set(rig.element("stft"), "hop", 7, nullptr);
  call.push(share(buffers[1]));
  call.send(gst_event_new_eos());
  call.awaitEnd();

  const Recording recording = call.recording();
  ASSERT_EQ(recording.runs.size(), 2);
  const GstClockTime change = recording.times[recording.runs[1]];
  const auto before = static_cast<std::int64_t>(change * kRate / GST_SECOND);
  EXPECT_EQ(recording.runs[1], 1 + before / 8);
  const Recording expected =
      recordAlone({"cudastft fft-size=32 hop=7 pad-mode=zeros", Subject::Feed::Audio, 1}, kRate,
                  buffersOf(subject, kRate, {signal.begin() + before, signal.end()}, {}, change));
  const std::ptrdiff_t frames =
      std::ssize(recording.times) - static_cast<std::ptrdiff_t>(recording.runs[1]);
  expectSame({{recording.bytes.end() - frames * 17 * 8, recording.bytes.end()},
              {recording.times.end() - frames, recording.times.end()},
              {0},
              recording.caps},
             expected);
}

TEST_P(Batch, LongerTapsThatComeWhilePlayingLeaveNoTailInTheNextStream) {
  std::string taps = "1";
  for (int tap = 0; tap < 900; ++tap) taps += ",.01";
  const Subject longer{"cudafirfilter taps=" + taps, Subject::Feed::Audio, 1};
  const Rig rig(Rig::around("cudafirfilter name=fir taps=1,1", "slots=1"), backend());
  const auto buffers = buffersOf(longer, kRate, longer.noise(20 * kTick), {10 * kTick});
  auto first = std::make_unique<Call>(rig, 0, longer.caps(kRate));
  first->push(share(buffers[0]));
  first->awaitFrames(10 * kTick);
  g_object_set(rig.element("fir"), "taps", taps.c_str(), nullptr);
  first->push(share(buffers[1]));
  first.reset();
  Call next(rig, 0, longer.caps(kRate));
  play(next, buffers);
  expectAsAlone(next, longer, buffers);
}

TEST_P(Batch, TheMetaSaysWhoseFramesAreWhose) {
  constexpr int kSlots = 3;
  constexpr std::size_t kFrameBytes = 8 * sizeof(float);
  const Rig rig(concat("cudabatch name=in slots=", kSlots, " ! ", features().description,
                       " ! appsink name=end sync=false async=false wait-on-eos=false"),
                backend());
  const std::map<int, int> lengths{{0, 1500}, {2, 555}};
  std::deque<Call> calls;
  for (const auto& [slot, frames] : lengths) calls.emplace_back(rig, slot, features().caps(kRate));
  for (int call = 0; const auto& [slot, frames] : lengths) {
    play(calls[call++], ticksOf(features(), frames, slot, slot * GST_SECOND));
  }

  std::map<int, Recording> recordings;
  std::map<int, guint32> lastFlags;
  for (GstSample* pulled = nullptr;
       g_signal_emit_by_name(rig.element("end"), "try-pull-sample", 60 * GST_SECOND, &pulled),
                  pulled;) {
    const Owned<GstSample> sample(pulled);
    const Bytes bytes = bytesOf(gst_sample_get_buffer(pulled));
    const GstCudaDspBatchMeta* meta =
        gst_cuda_dsp_buffer_get_batch_meta(gst_sample_get_buffer(pulled));
    ASSERT_NE(meta, nullptr);
    EXPECT_EQ(meta->slots, kSlots);
    gsize count = 0;
    const std::unique_ptr<GstCudaDspSpan, void (*)(void*)> spans(
        gst_cuda_dsp_batch_meta_get_spans(meta, &count), g_free);
    for (const GstCudaDspSpan& span : std::span(spans.get(), count)) {
      Recording& recording = recordings[static_cast<int>(span.slot)];
      EXPECT_EQ(lastFlags[span.slot] & GST_CUDA_DSP_SPAN_LAST, 0);
      lastFlags[span.slot] = span.flags;
      if ((span.flags & GST_CUDA_DSP_SPAN_DISCONT) != 0) recording.runs.push_back(span.offset);
      for (std::size_t frame = 0; frame < span.frames; ++frame) {
        const std::byte* own = &bytes[((span.first + frame) * kSlots + span.slot) * kFrameBytes];
        recording.bytes.insert(recording.bytes.end(), own, own + kFrameBytes);
        recording.times.push_back(span.time + frame * 20 * GST_MSECOND);
      }
    }
  }
  ASSERT_EQ(recordings.size(), lengths.size());
  for (const auto& [slot, frames] : lengths) {
    Recording expected =
        recordAlone(features(), kRate, ticksOf(features(), frames, slot, slot * GST_SECOND));
    expected.caps.clear();
    expectSame(recordings[slot], expected);
    EXPECT_NE(lastFlags[slot] & GST_CUDA_DSP_SPAN_LAST, 0);
  }
}

TEST_P(Batch, UnsignedSamplesHaveExactSilenceAroundThem) {
  for (const std::string& caps : {audioCaps(kRate, 1, "U8"), iqCaps(kRate, 1, "CU8")}) {
    const Subject subject{"cudafirfilter taps=1,1,1,1,1,1,1,1"};
    const Rig rig(Rig::around(subject.description, "slots=2"), backend());
    const Rig aloneRig(aloneOf(subject), "cpu");
    Call batched(rig, 1, caps);
    Call alone(aloneRig, caps);
    for (Call* call : {&batched, &alone}) {
      call->push(makeBuffer(encode(noise(50), SampleType::U8), 0));
      call->send(gst_event_new_eos());
      call->awaitEnd();
    }
    expectSame(batched.recording(), alone.recording());
  }
}

TEST_P(Batch, WhatCannotTreatAStreamAsAloneSaysSo) {
  const auto messagesOf = [](const std::string& chain, GstMessageType type) {
    const Rig rig(Rig::around(chain, "slots=2"), backend());
    Call call(rig, 0, audioCaps(kRate));
    // More than the slot holds, so that the second returns only once the chain has seen the first.
    for (int round = 0; round < 2; ++round) call.push(makeBuffer(Bytes(sizeof(float) * 8400)));
    return rig.messages(type);
  };
  EXPECT_THAT(messagesOf("cudastft", GST_MESSAGE_WARNING), HasSubstr("pad-mode=zeros is the same"));
  EXPECT_EQ(messagesOf("cudastft center=false", GST_MESSAGE_WARNING), "");
  EXPECT_THAT(
      messagesOf("cudasosfilter type=lowpass cutoff=900 zero-phase=true", GST_MESSAGE_ERROR),
      HasSubstr("zero-phase=true: it extends"));
  EXPECT_THAT(messagesOf("cudastft output=power average=0", GST_MESSAGE_ERROR),
              HasSubstr("cannot share a batch"));
  EXPECT_THAT(messagesOf("identity drop-buffer-flags=discont", GST_MESSAGE_ERROR),
              HasSubstr("lost track of its streams"));
}

CUDADSP_TEST_ON(Batch, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::batch_test
