// The rules for time, on numbers alone.
#include "plugins/base/timekeeper.h"

#include <gtest/gtest.h>

namespace cudadsp::gst::timekeeper_test {
namespace {

constexpr GstClockTime kMs = GST_MSECOND;
const StreamFormat kFormat{.rate = 1000};

// Feeds buffers of 20 ms to an element that holds nothing back.
class Rules : public testing::Test {
 protected:
  Placement push(Arrival arrival) {
    const Progress run{durationOf(frames_, kFormat), kMs, memory};
    const Placement placement = time.judge(arrival, run);
    if (placement.endsRun) time.endRun(durationOf(std::exchange(frames_, 0), kFormat));
    time.follow(placement, durationOf(frames_, kFormat));
    stamper_.moveTo(time.timeline(), placement.startsOver);
    last = stamper_.stamp(frames_, 20, kFormat);
    frames_ += 20;
    return placement;
  }

  void startSegment(GstClockTime start, GstClockTime base, double rate = 1) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = start;
    segment.base = base;
    segment.rate = rate;
    time.startSegment(segment);
  }

  Timekeeper time;
  std::optional<GstClockTime> memory = 100 * kMs;
  Stamper::Span last{};

 private:
  Stamper stamper_;
  std::int64_t frames_ = 0;
};

TEST_F(Rules, AFilterGoesOnAcrossAFlagAndPassesItOn) {
  push({0});
  const Placement placement = push({20 * kMs, true});
  EXPECT_FALSE(placement.endsRun);
  EXPECT_TRUE(placement.discont);
  EXPECT_EQ(last.start, 20 * kMs);
  EXPECT_TRUE(push({.discont = true}).endsRun);
  EXPECT_EQ(last.start, 40 * kMs);
}

TEST_F(Rules, ATransformEndsItsRunAtEachBreak) {
  memory.reset();
  push({0});
  EXPECT_TRUE(push({20 * kMs, true}).endsRun);
  startSegment(0, 40 * kMs);
  EXPECT_TRUE(push({0}).endsRun);
  EXPECT_FALSE(push({25 * kMs}).endsRun);
  EXPECT_TRUE(push({90 * kMs}).endsRun);
}

TEST_F(Rules, ASegmentIsJudgedByRunningTime) {
  startSegment(0, 0, 2);
  push({0});
  startSegment(GST_SECOND, 10 * kMs);
  EXPECT_FALSE(push({GST_SECOND}).endsRun);
  EXPECT_EQ(last.start, GST_SECOND);
  startSegment(0, GST_SECOND);
  EXPECT_EQ(push({0}).room, 970 * kMs);
  startSegment(0, 0);
  EXPECT_TRUE(push({0}).endsRun);
  EXPECT_EQ(last.start, 0);
}

TEST_F(Rules, AHoleEndsTheRunOnlyIfItOutlastsTheMemory) {
  push({0});
  EXPECT_FALSE(push({119 * kMs}).endsRun);
  EXPECT_EQ(last.start, 119 * kMs);
  const Placement placement = push({239 * kMs});
  EXPECT_TRUE(placement.endsRun);
  EXPECT_EQ(placement.room, 100 * kMs);
  EXPECT_EQ(last.start, 239 * kMs);
}

TEST_F(Rules, ASmallStepIsJitterUnlessSomethingElseShowsALoss) {
  push({0});
  push({30 * kMs});
  EXPECT_EQ(last.start, 20 * kMs);
  push({40 * kMs});
  push({70 * kMs, true});
  EXPECT_EQ(last.start, 70 * kMs);
  push({.time = 95 * kMs, .skipped = 5 * kMs});
  EXPECT_EQ(last.start, 95 * kMs);
  time.announceHole(115 * kMs, 7 * kMs);
  EXPECT_TRUE(push({122 * kMs}).discont);
  EXPECT_EQ(last.start, 122 * kMs);
}

TEST_F(Rules, AWholeBufferMissingAmongExactTimestampsIsAHole) {
  push({0});
  push({20 * kMs});
  EXPECT_TRUE(push({60 * kMs}).discont);
  EXPECT_EQ(last.start, 60 * kMs);
  EXPECT_FALSE(push({.time = 105 * kMs, .resync = true}).discont);
  EXPECT_TRUE(push({.time = 165 * kMs, .resync = true}).discont);
}

TEST_F(Rules, AGapThatDataOverlapsChangesNothing) {
  memory.reset();
  push({0});
  time.announceHole(20 * kMs, 5 * GST_SECOND);
  EXPECT_EQ(time.announcedHole(20 * kMs), 5 * GST_SECOND);
  const Placement placement = push({21 * kMs});
  EXPECT_FALSE(placement.endsRun || placement.moves);
  EXPECT_EQ(time.announcedHole(40 * kMs), 0);
}

TEST_F(Rules, AClockIsFollowedForHoursWhicheverWayItDriftsAndNeverBackwards) {
  for (const double pace : {1 - 1e-4, 1 + 1e-4, 0.99, 1.01}) {
    const GstClockTime first = last.end + 10 * GST_SECOND;
    push({first});
    for (int i = 1; i < 3 * 3600 * 50; ++i) {
      const GstClockTime before = last.end;
      const GstClockTime stamp = first + static_cast<GstClockTime>(i * pace * 20 * kMs);
      ASSERT_FALSE(push({stamp}).endsRun);
      ASSERT_GE(last.start, before);
      ASSERT_LE(std::abs(GST_CLOCK_DIFF(stamp, last.start)), 40 * kMs);
    }
  }
}

TEST_F(Rules, TimestampsThatStandStillAreNoClock) {
  for (int i = 0; i < 500; ++i) push({0});
  EXPECT_EQ(last.end, 10 * GST_SECOND);
}

TEST_F(Rules, AnOverlapIsRiddenOutAndAResetIsFollowed) {
  push({5 * GST_SECOND});
  EXPECT_FALSE(push({4900 * kMs, true}).endsRun);
  EXPECT_EQ(last.start, 5020 * kMs);
  for (int i = 1; i < 200; ++i) push({(4900 + 20 * i) * kMs});
  EXPECT_EQ(last.end, 8900 * kMs);
  EXPECT_TRUE(push({0, true}).endsRun);
  EXPECT_EQ(last.start, 0);
}

}  // namespace
}  // namespace cudadsp::gst::timekeeper_test
