// Where the streams' threads meet the one that makes the batches.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "plugins/base/slots/messages.h"
#include "plugins/common/memory.h"
#include "plugins/elements/batch/pacer.h"

namespace cudadsp::gst::batch {

// One thing that came in for a slot.
struct Parcel {
  enum class Kind : std::uint8_t { Data, Event, Join, Flush, Stop, Leave };
  // Whether it ends a run, so that the frames before it need not fill a batch.
  enum class Ends : std::uint8_t { Nothing, ATransformsRun, AnyRun };

  Kind kind = Kind::Data;
  Ends ends = Ends::Nothing;
  std::shared_ptr<Ticket> ticket;  // of a Join
  Owned<GstEvent> event;
  bool stopsOnRequest = false;  // of a segment

  Owned<GstBuffer> buffer;
  std::optional<ReadMapping> mapping;
  const std::byte* data = nullptr;  // null for silence
  std::int64_t frames = 0;
  std::int64_t framesUsed = 0;
  bool isLive = false;
  Arrival arrival;
  Clock::duration overdue{};  // against the pace of the buffers before

  [[nodiscard]] bool is(GstEventType type) const { return event && event->type == type; }
};

using ParcelPtr = std::shared_ptr<Parcel>;

// Counts of slots, in one word so that both change at once.
struct Standings {
  std::int32_t ready = 0;    // have something for the next batch
  std::int32_t awaited = 0;  // keep it back

  bool operator==(const Standings&) const = default;
  [[nodiscard]] std::int64_t word() const { return (std::int64_t{awaited} << 32) + ready; }
  static Standings of(std::int64_t word) {
    const auto ready = static_cast<std::int32_t>(word);
    return {ready, static_cast<std::int32_t>((word - ready) >> 32)};
  }
};

// What all slots share. A buffer costs it one addition, and a lock only if that is news.
struct Board {
  // Adds to the word of the standings, and wakes the batching thread if it has reason to look.
  void count(std::int64_t change);
  void wake();
  [[nodiscard]] Standings standings() const { return Standings::of(word); }
  [[nodiscard]] Clock::time_point now() const {
    return Clock::time_point(std::chrono::nanoseconds(gst_clock_get_internal_time(clock.get())));
  }

  // Its counts are too low while a batch is being filled. Alone in its line of the cache.
  alignas(64) std::atomic<std::int64_t> word = 0;
  alignas(64) std::atomic<std::int64_t> batchFrames = INT64_MAX;  // until there is a format
  std::atomic<std::int64_t> mostFramesQueued = INT64_MAX;         // in each slot
  std::atomic<bool> isLive = false;
  std::atomic<bool> isPlaying = false;
  std::atomic<bool> isFilter = true;
  std::atomic<bool> restarts = false;  // all runs are to end, and none begins until they have
  // Until all streams are back. At other times it is the latest time that there is.
  std::atomic<Clock::time_point> catchesUpSince = Clock::time_point::max();
  std::atomic<GstFlowReturn> flow = GST_FLOW_OK;
  // Not the pipeline's, which may be a device's and take a lock to read.
  std::unique_ptr<GstClock, void (*)(gpointer)> clock{gst_system_clock_obtain(), gst_object_unref};

  std::mutex mutex;
  std::condition_variable news;
};

// The queue of one slot. It outlasts the slot's users, so that one follows the other in order.
class Inbox {
 public:
  // How far the batching thread has got with the slot.
  struct Progress {
    const Ticket* ticket = nullptr;
    bool isRunning = false;
    bool isPlaced = false;  // the run takes part in the batches, and is not set aside
    bool isDraining = false;
    bool canPause = false;  // enough of the run is kept to take it up again
    bool resumesAtOnce = false;
    std::int64_t framesToRepeat = 0;
  };

  explicit Inbox(Board& board) : board_(board) {}

  // For the slot's present user. `post` waits for room, and returns false if it was interrupted.
  bool post(ParcelPtr parcel, Clock::duration duration = {}, Clock::duration patience = {});
  void setInterrupted(bool interrupted);
  // Discards what the user has posted, but for events that outlast a flush.
  void flush();
  void setExpected(bool expected);
  // Time has stood still for the stream for that long.
  void postpone(Clock::duration pause);
  // After something else has changed on which the standing depends.
  void review();

  // For the batching thread. Gives up on a slot that is overdue, or else tells when it will be.
  std::optional<Clock::time_point> excuseIfOverdue(Clock::time_point now,
                                                   Clock::time_point othersReadySince,
                                                   Clock::duration latency);

  // Calls take(), which may use the functions below. It returns the slot's Progress. The caller
  // adds the result to the board's count.
  template <class Take>
  [[nodiscard]] std::int64_t open(const Take& take) {
    const std::scoped_lock lock(mutex_);
    progress_ = take();
    isExcused_ = false;
    if (waiters_ > 0 && !isFull()) room_.notify_all();
    return updateStanding();
  }
  // Leaves a used buffer to the thread that posts the next: it made this one, and frees it faster.
  void handBack(ParcelPtr parcel);
  [[nodiscard]] const ParcelPtr* front() const {
    return parcels_.empty() ? nullptr : &parcels_.front();
  }
  void pop();
  // Of the data at the front, which is popped once it is used up.
  void use(std::int64_t frames);
  // Whether the end of a run has come, so that nothing has to wait for the stream.
  [[nodiscard]] bool hasAnEnd() const;
  [[nodiscard]] bool endsInAGap() const {
    return frames_ == 0 && !parcels_.empty() && parcels_.back()->is(GST_EVENT_GAP);
  }
  [[nodiscard]] bool canFill(std::int64_t frames) const { return frames_ >= frames || hasAnEnd(); }
  [[nodiscard]] bool endsWithoutAFormat() const {
    return board_.batchFrames == INT64_MAX && canFill(INT64_MAX);
  }
  [[nodiscard]] bool isExcused() const { return isExcused_; }
  [[nodiscard]] std::int64_t frames() const { return frames_; }
  // When the next frame came, or will, at the stream's own pace and without its jitter. A file,
  // which keeps its queue full, has none.
  [[nodiscard]] std::optional<Clock::time_point> pace(const StreamFormat& format) const;

 private:
  [[nodiscard]] bool isFull() const;
  [[nodiscard]] bool isHeld() const { return progress_.ticket && progress_.ticket->holds > 0; }
  [[nodiscard]] bool wantsToPause() const { return progress_.canPause && isHeld(); }
  [[nodiscard]] Standings standing() const;
  std::int64_t updateStanding();
  void restand() { board_.count(updateStanding()); }
  void followPace(Parcel& parcel, Clock::duration duration, Clock::duration patience);
  void account(const Parcel& parcel, int sign);

  Board& board_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<ParcelPtr> parcels_;
  ParcelPtr spent_;
  std::int64_t frames_ = 0;
  int others_ = 0;  // parcels that are no data
  int endings_ = 0;
  int transformEndings_ = 0;
  int waiters_ = 0;
  bool isLive_ = false;
  bool isInterrupted_ = false;
  bool lastWasEos_ = false;
  bool isExpected_ = false;  // more will come, so a batch without live sources waits for it
  bool isExcused_ = false;   // from the next batch
  std::optional<Clock::time_point> due_;  // of the next buffer
  GstClockTime nextTime_ = 0;             // its timestamp, if there is no hole
  std::optional<Clock::time_point> heldSince_;
  Progress progress_;
  Standings standing_;
};

}  // namespace cudadsp::gst::batch
