// Memory stays flat through a long stream, and through many starts and stops.
#include <gtest/gtest.h>
#include <malloc.h>

#include <chrono>
#include <deque>
#include <iostream>

#include "gpucore/runtime/memory_pool.h"
#include "tests/elements/batch_rig.h"
#include "tests/elements/subjects.h"
#include "tests/support/backends.h"
#include "tests/support/driver.h"

namespace cudadsp::test::endurance_test {
namespace {

constexpr int kRate = 800000;

struct Footprint {
  std::size_t heap = 0;
  std::size_t pool = 0;
  std::size_t card = 0;  // by the driver's count, so with cuFFT's plans and other processes
};

std::ostream& operator<<(std::ostream& out, const Footprint& bytes) {
  return out << "heap " << bytes.heap << ", pool " << bytes.pool << ", card " << bytes.card;
}

std::size_t cardBytesInUse() {
  const PrimaryContext context;
  std::size_t free = 0;
  std::size_t total = 0;
  callDriver("cuMemGetInfo_v2", &free, &total);
  return total - free;
}

// Gets buffers of several sizes round and round, and has its output read on the host.
class Feed {
 public:
  Feed(const Subject& subject, const std::string& backend, std::int64_t largest)
      : harness_(subject.description, backend, subject.caps(kRate)),
        watch_(harness_, [](GstBuffer* buffer) { EXPECT_FALSE(bytesOf(buffer).empty()); }) {
    for (const std::int64_t frames : {largest, std::int64_t{480}, largest / 3 + 1}) {
      inputs_.push_back(makeBuffer(encode(subject.noise(frames), subject.inputType())));
      framesInARound_ += frames;
    }
  }

  std::int64_t round() {
    for (const auto& input : inputs_) {
      EXPECT_EQ(harness_.push(Owned<GstBuffer>(gst_buffer_ref(input.get()))), GST_FLOW_OK);
    }
    return framesInARound_;
  }

  void restart() {
    EXPECT_TRUE(harness_.restart());
    // The harness would keep these for ever.
    static_cast<void>(harness_.pullEvents(GST_EVENT_EOS));
    while (Owned<GstEvent>(gst_harness_try_pull_upstream_event(harness_.raw()))) continue;
    harness_.dropMessages();
  }

  void end() const { harness_.endStream(); }

 private:
  Harness harness_;
  Watch watch_;
  std::vector<Owned<GstBuffer>> inputs_;
  std::int64_t framesInARound_ = 0;
};

// It counts the whole card's memory, so nothing may run beside it.
class AloneEndurance : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (simulated()) GTEST_SKIP() << "too large for the simulator";
  }

  static std::deque<Feed> feeds(std::int64_t largest) {
    std::deque<Feed> all;
    for (const Subject& subject : kSubjects) all.emplace_back(subject, backend(), largest);
    return all;
  }

  [[nodiscard]] Footprint footprint() const {
    const struct mallinfo2 heap = mallinfo2();
    return {heap.uordblks + heap.hblkhd, heldBytes(queue().device()),
            onCuda() ? cardBytesInUse() : 0};
  }

  void expectFlatSince(const Footprint& before, const std::string& work) const {
    const Footprint after = footprint();
    std::cout << work << "\n  bytes before: " << before << "\n  bytes after:  " << after << "\n";
    EXPECT_LE(after.heap, before.heap + (64 << 10));
    EXPECT_LE(after.pool, before.pool);
    EXPECT_LE(after.card, before.card);
  }
};

TEST_P(AloneEndurance, MemoryStaysFlatAtFullRate) {
  const std::chrono::seconds length(countFrom("CUDADSP_SOAK_SECONDS", 0));
  std::deque<Feed> all = feeds(onCuda() ? 1 << 18 : 1 << 13);
  std::int64_t frames = 0;
  const auto play = [&](int rounds) {
    for (; rounds > 0; --rounds) {
      for (Feed& feed : all) frames += feed.round();
    }
  };
  // Blocks of the convolver and of averages meet the buffers in a cycle of many rounds.
  play(onCuda() ? 200 : 40);
  const Footprint warm = footprint();
  const auto end = std::chrono::steady_clock::now() + length;
  do {
    play(40);
  } while (std::chrono::steady_clock::now() < end && !HasFailure());
  expectFlatSince(warm, concat(frames, " frames"));
}

TEST_P(AloneEndurance, MemoryStaysFlatThroughStartsAndStops) {
  const unsigned starts = countFrom("CUDADSP_STARTS", 50);
  std::deque<Feed> all = feeds(3000);
  const auto cycle = [&](unsigned count) {
    for (; count > 0 && !HasFailure(); --count) {
      for (Feed& feed : all) {
        feed.round();
        if (count % 2 == 0) feed.end();
        feed.restart();
      }
    }
  };
  cycle(20);
  const Footprint warm = footprint();
  cycle(starts);
  expectFlatSince(warm, concat(starts, " starts of ", all.size(), " pipelines"));
}

TEST_P(AloneEndurance, MemoryStaysFlatWhileStreamsComeAndGoInABatch) {
  constexpr int kSlots = 8;
  const std::chrono::seconds length(countFrom("CUDADSP_SOAK_SECONDS", 0));
  const Subject& subject = batchedSubjects().front();
  const Rig rig(Rig::around(subject.description, concat("slots=", kSlots)), backend());
  const auto buffers = buffersOf(subject, 8000, subject.noise(900), {100});
  int streams = 0;
  // Each slot has several users, of which all but the last leave with their frames on the way.
  const auto play = [&](int rounds) {
    for (; rounds > 0 && !HasFailure(); --rounds) {
      std::array<std::optional<Call>, kSlots> calls;
      for (int turn = 0; turn < 3 * kSlots; ++turn, ++streams) {
        const Call& call = calls[turn % kSlots].emplace(rig, turn % kSlots, subject.caps(8000));
        for (const auto& buffer : std::span(buffers).first(1 + turn % buffers.size())) {
          EXPECT_EQ(call.push(Owned<GstBuffer>(gst_buffer_ref(buffer.get()))), GST_FLOW_OK);
        }
      }
      for (auto& call : calls) call->hangUp();
      for (auto& call : calls) call->awaitEnd();
      EXPECT_EQ(rig.messages(GST_MESSAGE_ERROR), "");
    }
  };
  play(40);
  Footprint warm = footprint();
  const auto end = std::chrono::steady_clock::now() + length;
  do {
    play(60);
  } while (std::chrono::steady_clock::now() < end && !HasFailure());
  // Timing decides how many streams meet in a batch, and so which small blocks the pool has seen.
  warm.pool += 256 << 10;
  expectFlatSince(warm, concat(streams, " streams"));
}

CUDADSP_TEST_ON(AloneEndurance, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::endurance_test
