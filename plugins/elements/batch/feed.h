#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "gpucore/format/stored_format.h"
#include "plugins/common/length_event.h"
#include "plugins/elements/batch/inbox.h"
#include "plugins/elements/batch/interleave.h"

namespace cudadsp::gst::batch {

// What holds for all slots while one batch is filled. Frames count from the element's start.
struct Plan {
  StoredFormat format;  // of one stream
  Survey chain;
  std::int64_t quietFrames = 0;  // that a slot needs between two runs
  std::int64_t historyFrames = 0;
  std::int64_t leadInFrames = 0;  // that filters before a transform remember
  std::int64_t batchFrames = 0;   // of a usual batch
  bool isLive = false;
  bool restarts = false;
  Pacer pacer;
  std::optional<Clock::time_point> front;  // the pacer's, at `end`

  std::int64_t origin = 0;  // of the batch's own run
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool hasFormat() const { return end > first; }
  [[nodiscard]] Clock::duration lengthOf(std::int64_t frames) const {
    return std::chrono::nanoseconds(frames > 0 ? durationOf(frames, format.stream) : 0);
  }
  // Whether every stream keeps its history, so that it can leave the batch at any time.
  [[nodiscard]] bool keepsHistories() const { return isLive && pacer.terms().replay; }
};

// What some slots put into one batch.
struct Filling {
  std::vector<Piece> pieces;
  SlotChanges changes;
  std::int64_t standings = 0;  // to add to the board's count
  Pacing pacing;
  bool needsBatch = false;
  bool needsMore = false;  // batches in this run of the batch
  int lateStreams = 0;
  int openStreams = 0;
  int endedStreams = 0;  // that still have their pads
};

// Turns the parcels of one slot into runs in the batch, by the rules for time that an element has.
class Feed {
 public:
  Feed(Board& board, int slot) : inbox_(board), slot_(slot) {}

  [[nodiscard]] Inbox& inbox() { return inbox_; }
  void prefetchParts() const {
    if (ticket_) prefetch(&ticket_->holds, 1);
    if (!kept_.empty()) prefetch(kept_.front().parcel.get(), 1);
  }
  void fill(const Plan& plan, Filling& filling);
  void lengthenDrain(std::int64_t now, std::int64_t frames) {
    if (freeAt_ > now) freeAt_ += frames;
  }
  // Once the pieces are copied.
  void releaseBuffers(const Plan& plan);

 private:
  // Frames that have been in a batch. Those of earlier runs have negative numbers.
  struct Kept {
    ParcelPtr parcel;
    const std::byte* data;
    std::int64_t first;
    std::int64_t end;
  };

  // Each returns whether to go on.
  bool step();
  bool feed(const ParcelPtr& parcel);
  bool begin(Parcel& parcel);

  void judge(const Parcel& parcel);
  [[nodiscard]] Arrival arrivalOf(const Parcel& parcel) const;
  void shiftIfLate(const Parcel& parcel, std::int64_t start);
  void follow(const Placement& placement);
  void endRun(bool isBreak, std::optional<GstClockTime> room = std::nullopt);
  // So that nothing of it goes on into the next.
  void endRunForGood(bool isBreak);
  void forgetRun();
  void miss();
  [[nodiscard]] bool announcedHoleEndsRun() const;

  // Where the stream enters the batch and how it keeps pace, in feed_pace.cpp.
  [[nodiscard]] std::int64_t nextStart() const;
  // That frame, if it lies in this batch.
  std::optional<std::int64_t> startInThisBatch();
  [[nodiscard]] std::optional<Clock::time_point> pace() const;
  void report(Pacing& pacing) const;

  // Leaving the batch within a run and coming back, in feed_replay.cpp.
  void pauseIfAsked();
  void cut();
  bool stepOutside();
  bool resume();
  bool repeat();
  void checkLeadIn(const Parcel& parcel);
  void enter(std::int64_t start, SlotChange::Kind kind);
  // Of the run's frames: the first that is kept, and the first that `resume` has to repeat.
  [[nodiscard]] std::int64_t firstKept() const;
  [[nodiscard]] std::int64_t firstNeeded(const Plan& plan) const;
  [[nodiscard]] bool hasHistory() const { return firstKept() <= firstNeeded(*plan_); }
  [[nodiscard]] std::int64_t framesToRepeat() const;

  // Events, in feed_events.cpp.
  void handle(Parcel& parcel);
  void takeEvent(Parcel& parcel);
  void takeSegment(Parcel& parcel);
  void takeLength(const SignalLength& length);
  void takeFlush();
  void forgetTimes();
  void pass(Owned<GstEvent> event);
  void passWaitingEvents();

  [[nodiscard]] const StreamFormat& format() const { return plan_->format.stream; }
  [[nodiscard]] bool isHeld() const { return ticket_ && ticket_->holds > 0; }
  [[nodiscard]] Progress progress() const;
  void addPiece(const std::byte* data, std::int64_t frames);
  SlotChange& addChange(SlotChange::Kind kind);
  Notice& addNotice(SlotChange& change, Notice::Kind kind);

  Inbox inbox_;
  int slot_;
  // Within `fill`.
  const Plan* plan_ = nullptr;
  Filling* filling_ = nullptr;
  std::int64_t at_ = 0;

  std::int64_t freeAt_ = 0;  // for another run

  std::shared_ptr<Ticket> ticket_;
  int flushes_ = 0;
  bool hasSent_ = false;  // an event, so that a sink may be waiting for its end
  bool hasEnded_ = false;
  Timekeeper time_;
  // Only the next buffer tells whether the run goes on, and so what comes out before these.
  std::vector<Owned<GstEvent>> waiting_;
  bool segmentIsInTime_ = true;
  bool stopsOnRequest_ = false;
  bool wasMissed_ = false;  // by a batch, when it had no history to come back with
  GstClockTime shift_ = 0;  // of its timestamps, for having been late

  bool isPlaced_ = false;
  bool resumesAtOnce_ = false;  // and not when it has a batch of new frames
  bool isSetAside_ = false;     // so that another can catch up
  bool isJudged_ = false;       // the data at the front of the inbox
  std::int64_t taken_ = 0;
  std::int64_t next_ = 0;  // frame of the run to go into a batch; less than taken_ in a repeat
  std::optional<std::int64_t> lastFrames_;  // of a spectrum's run, once upstream has told
  std::int64_t lastReset_ = INT64_MIN;  // of a channel, which a repeat from before it would undo
  // A break ends a transform's run, but a filter before it goes on. So the run begins with a repeat
  // of so many frames from before the hole, which count back from its frame 0.
  std::int64_t leadIn_ = 0;
  GstClockTime hole_ = 0;
  bool holeIsJitter_ = false;
  bool keepsHistory_ = false;
  std::deque<Kept> kept_;
  bool runHasEnded_ = false;  // since buffers were last released
};

}  // namespace cudadsp::gst::batch
