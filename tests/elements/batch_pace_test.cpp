// When the live streams of a batch catch up, on numbers alone.
#include <gst/check/gsttestclock.h>
#include <gtest/gtest.h>

#include "plugins/elements/batch/inbox.h"

namespace cudadsp::gst::batch::batch_pace_test {
namespace {

using namespace std::chrono_literals;

// A thousand streams, in batches that take half of their length.
class BatchPace : public testing::Test {
 protected:
  BatchPace() {
    pacer.setTerms({.batch = 10ms, .tolerance = 20ms, .latency = 20ms, .replay = 150ms});
    run(1s, 0);
  }

  void run(Clock::duration length, int laggards, Clock::duration behind = 0ms) {
    for (; length > 0ms && !pacer.catchesUp(); length -= 10ms, now_ += 10ms) {
      const Pacing streams{.earliest = now_ - behind - (laggards > 0 ? 50ms : 0ms),
                           .latest = now_ - behind,
                           .streams = 1000,
                           .laggards = laggards,
                           .excessSeconds = 0.03 * laggards,
                           .longestLag = 50ms};
      pacer.follow(streams, 10ms, now_ - 5ms, now_);
    }
  }

  Pacer pacer;

 private:
  Clock::time_point now_{1h};
};

TEST_F(BatchPace, ManyStreamsThatLagCatchUpSoon) {
  run(500ms, 800);
  EXPECT_EQ(pacer.catchUps(), 1);
}

TEST_F(BatchPace, LagThatHasPassedDoesNotMakeAllWaitForOneStream) {
  run(1s, 800, 100ms);
  run(10s, 1);
  EXPECT_EQ(pacer.catchUps(), 0);
  run(10min, 1);
  EXPECT_EQ(pacer.catchUps(), 1);
}

TEST_F(BatchPace, AStreamDoesNotInheritThePaceOfItsSlotsLastUser) {
  const StreamFormat format{.rate = 16000};
  Board board;
  board.clock.reset(gst_test_clock_new());
  Inbox inbox(board);
  for (int user = 0; user < 2; ++user) {
    const auto data = std::make_shared<Parcel>();
    data->frames = 160;
    inbox.post(std::make_shared<Parcel>(Parcel::Kind::Join));
    inbox.post(data, 10ms, 20ms);
    EXPECT_EQ(inbox.pace(format), board.now() - user * 10ms) << user;
    inbox.post(std::make_shared<Parcel>(Parcel::Kind::Leave, Parcel::Ends::AnyRun));
    gst_test_clock_advance_time(GST_TEST_CLOCK(board.clock.get()), 25 * GST_MSECOND);
  }
}

TEST_F(BatchPace, OnlyASourceThatCatchingUpHoldsUpKeepsItsPace) {
  const auto shiftOfPace = [](bool catchesUp, GstClockTime hole) {
    Board board;
    board.clock.reset(gst_test_clock_new());
    Inbox inbox(board);
    const Clock::time_point start = board.now();
    for (const GstClockTime time : {GstClockTime{0}, 10 * GST_MSECOND + hole}) {
      const auto data = std::make_shared<Parcel>();
      data->frames = 160;
      data->arrival.time = time;
      inbox.post(data, 10ms, 20ms);
      if (catchesUp) board.catchesUpSince = start;
      gst_test_clock_advance_time(GST_TEST_CLOCK(board.clock.get()), 60 * GST_MSECOND);
    }
    return inbox.pace({.rate = 16000}).value_or(Clock::time_point::max()) - start;
  };
  EXPECT_LT(shiftOfPace(true, 0), 1ms);
  EXPECT_EQ(shiftOfPace(true, 50 * GST_MSECOND), 50ms);
  EXPECT_EQ(shiftOfPace(false, 0), 50ms);
}

}  // namespace
}  // namespace cudadsp::gst::batch::batch_pace_test
