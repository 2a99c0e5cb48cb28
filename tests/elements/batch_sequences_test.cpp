// Random sequences of buffers and events on streams that come and go in a batch, each on a thread
// of its own. The model is the same sequence through the same chain alone.
#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <thread>

#include "plugins/common/end_run_event.h"
#include "tests/elements/batch_rig.h"
#include "tests/support/backends.h"

namespace cudadsp::test::batch_sequences_test {
namespace {

constexpr int kRate = 8000;
constexpr GstClockTime kFrameTime = GST_SECOND / kRate;
constexpr int kSlots = 3;

class Sequence {
 public:
  Sequence(const Subject& subject, const Rig& rig, int slot, unsigned seed, bool isLive)
      : subject_(subject),
        random_(seed),
        aloneRig_(aloneOf(subject), "cpu"),
        alone_(aloneRig_, subject.caps(kRate)),
        batched_(rig, slot, subject.caps(kRate), isLive) {}

  void play() {
    for (int steps = below(14); steps > 0; --steps) step();
    // Its frames are still on their way when the slot's next user comes.
    if (below(5) == 0) return;
    SCOPED_TRACE(steps_);
    alone_.send(gst_event_new_eos());
    below(2) == 0 ? batched_.hangUp() : batched_.send(gst_event_new_eos());
    batched_.awaitEnd();
    const std::vector<Recording> actual = batched_.recordings();
    const std::vector<Recording> expected = alone_.recordings();
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t part = 0; part < actual.size(); ++part) {
      expectSame(actual[part], expected[part], part + 1 < actual.size());
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  void step() {
    const int kind = below(20);
    steps_ += concat(" ", kind);
    switch (kind) {
      case 0:
        if (below(2) == 0) send(gst_event_new_gap(now_ - origin_, 100 * GST_SECOND));
        now_ += 100 * GST_SECOND;
        return push(1 + below(900), GST_BUFFER_FLAG_DISCONT);
      case 1:
        now_ += GST_SECOND;
        return send(gst::makeEndRunEvent());
      case 2:
        return seek();
      case 3:
        return breakBriefly();
      case 4:
        return std::this_thread::sleep_for(std::chrono::milliseconds(below(10)));
      case 5:
        return blockTheSink();
      case 6:
        return send(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "call", nullptr)));
      default:
        return push(below(1 << below(12)));
    }
  }

  void send(GstEvent* event) const {
    alone_.send(gst_event_ref(event));
    batched_.send(event);
  }

  void push(int frames, GstBufferFlags flags = {}) {
    steps_ += concat("(", frames, ")");
    const Bytes bytes = encode(subject_.noise(frames, random_()), subject_.inputType());
    // In two buffers, which may part within a frame.
    const auto middle =
        bytes.begin() + (below(3) == 0 ? below(1 + static_cast<int>(bytes.size())) : 0);
    for (const Call* call : {&alone_, &batched_}) {
      auto first = makeBuffer({bytes.begin(), middle != bytes.begin() ? middle : bytes.end()},
                              now_ - origin_);
      gst_buffer_set_flags(first.get(), flags);
      EXPECT_EQ(call->push(std::move(first)), GST_FLOW_OK);
      if (middle == bytes.begin()) continue;
      EXPECT_EQ(call->push(makeBuffer({middle, bytes.end()})), GST_FLOW_OK);
    }
    now_ += frames * kFrameTime;
  }

  void startSegment() {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = below(9) * GST_SECOND;
    segment.base = now_;
    origin_ = segment.base - segment.start;
    send(gst_event_new_segment(&segment));
  }

  void seek() {
    if (below(3) == 0) send(gst_event_new_eos());
    send(gst_event_new_flush_start());
    send(gst_event_new_flush_stop(TRUE));
    now_ = below(9) * GST_SECOND;
    startSegment();
  }

  // Alone, a filter that holds frames back would go on where a transform after it ends its run.
  void breakBriefly() {
    const std::string& chain = subject_.description;
    if (chain.find('!') != std::string::npos && !chain.starts_with("cudasosfilter")) return;
    push(100 + below(900));
    if (below(2) == 0) {
      send(gst_event_new_stream_start(steps_.c_str()));
      startSegment();
    } else {
      now_ += (chain.find('!') != std::string::npos ? 1 + below(60) : 1) * GST_MSECOND;
    }
    push(100 + below(900), GST_BUFFER_FLAG_DISCONT);
  }

  // For long enough that the other streams go on without this one.
  void blockTheSink() {
    if (below(3) > 0) return;
    batched_.block(true);
    push(3000);
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    batched_.block(false);
  }

  const Subject& subject_;
  std::mt19937 random_;
  Rig aloneRig_;
  Call alone_;
  Call batched_;
  GstClockTime now_ = 0;
  GstClockTime origin_ = 0;  // the running time of position 0, modulo 2^64
  std::string steps_ = "steps:";
};

class BatchSequences : public BackendTest {};

TEST_P(BatchSequences, EveryStreamComesOutAsIfItWereAlone) {
  const std::vector<Subject>& subjects = batchedSubjects();
  const unsigned count = countFrom("CUDADSP_SEQUENCES", simulated() ? 160 : 320) / 10;
  const unsigned first = countFrom("CUDADSP_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + count && !HasFailure(); ++seed) {
    const Subject& subject = subjects[seed % subjects.size()];
    const std::string trace = concat(subject.description, ", seed ", seed);
    // Live streams are often late here, and catch up, which must not show in their output.
    const bool isLive = seed % 3 == 1;
    const Rig rig(Rig::around(subject.description,
                              concat("slots=", kSlots, " latency=1000000 min-block=",
                                     simulated() ? 333 : seed % 5 * 111),
                              "max-size-time=50000000"),
                  backend());
    std::vector<std::jthread> users;
    users.reserve(kSlots);
    for (int slot = 0; slot < kSlots; ++slot) {
      users.emplace_back([&, slot] {
        SCOPED_TRACE(trace);
        for (unsigned user = 0; user < 3; ++user) {
          Sequence(subject, rig, slot, 100 * seed + 10 * slot + user, isLive).play();
        }
      });
    }
    users.clear();
    EXPECT_EQ(rig.messages(GST_MESSAGE_ERROR), "") << trace;
  }
}

CUDADSP_TEST_ON(BatchSequences, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::batch_sequences_test
