#pragma once

#include <gst/gst.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "plugins/base/common_properties.h"
#include "plugins/base/shared_state.h"
#include "plugins/base/slots/describer.h"
#include "plugins/elements/batch/feed.h"
#include "plugins/elements/batch/sources.h"

namespace cudadsp::gst::batch {

inline constexpr IntProperty kSlots{.name = "slots",
                                    .blurb = "How many streams the batch has room for",
                                    .unit = "streams",
                                    .range = kChannelRange,
                                    .initial = 64,
                                    .change = Change::AtStart};

inline constexpr CountProperty kLatency{
    .name = "latency",
    .blurb = "With live sources, how long a batch waits for a stream that is late",
    .unit = "nanoseconds",
    .change = Change::AtStart,
    .initial = 20 * GST_MSECOND};

inline constexpr IntProperty kBatchFrames{
    .name = kMinBlock.name,
    .blurb = "How much of each stream a batch holds; 0 is 10 ms, or more in a job from files",
    .unit = kMinBlock.unit,
    .range = kMinBlock.range,
    .initial = 0,
    .change = Change::AtStart};

// The life of cudabatch from start to stop: the slots, and the thread that makes batches of them.
// Its functions may be called on any thread.
class Batcher {
 public:
  struct Counts {
    guint64 lateStreams = 0;
    guint64 catchUps = 0;
  };

  Batcher(GstElement* owner, GstPad* srcPad, SharedState& shared, Sources& sources);
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;
  ~Batcher();

  // Waits for the thread, so the source pad must be flushing.
  void stop();

  [[nodiscard]] int slots() const { return static_cast<int>(feeds_.size()); }
  [[nodiscard]] Inbox& inbox(int slot) { return feeds_[slot].inbox(); }
  [[nodiscard]] GstFlowReturn flow() const { return board_.flow; }
  [[nodiscard]] Clock::duration patience() const { return patience_; }
  [[nodiscard]] Counts counts() const { return {lateStreams_, catchUps_}; }

  // The first stream with data decides the format of all. Returns that format.
  StoredFormat agreeOn(const StoredFormat& format);
  [[nodiscard]] std::optional<StoredFormat> format() const;
  // Asks the slot's source, and tells the pipeline if its answer changes the latency.
  bool askIfLive(int slot);
  [[nodiscard]] Sources::Latency latency();
  // No stream is late for the time in which the pipeline is paused.
  void setPlaying(bool plays);
  void restart();
  void sendAhead(SlotFlush flush);
  void lengthenDrain(GstClockTime extra) { extraDrain_ += extra; }

 private:
  void run() noexcept;
  bool awaitReadySlot();
  void awaitOtherSlots();
  std::optional<Clock::time_point> excuseOverdueSlots(Clock::time_point now);
  void prepareRun();
  void sendFormat(const StoredFormat& format);
  void survey();
  void planReplays();
  void makeBatch();
  Filling fill(std::byte* batch);
  void push(BufferPtr samples);
  void endRun(bool isLast);
  void fail(GstFlowReturn flow);
  void reviewAll();
  void announce(Sources::Latency sources);
  [[nodiscard]] std::int64_t batchFramesFor(const StoredFormat& batch) const;
  [[nodiscard]] std::int64_t framesOfNextBatch() const;

  GstElement* owner_;
  GstPad* srcPad_;
  SharedState& shared_;
  Sources& sources_;
  Settings settings_;
  Clock::duration patience_;
  std::shared_ptr<Link> link_;
  Owned<GstAllocator> allocator_;
  Board board_;
  std::deque<Feed> feeds_;

  std::shared_mutex reopening_;  // during which the source pad drops events
  mutable std::mutex mutex_;
  std::optional<StoredFormat> format_;
  Sources::Latency announced_;
  std::optional<Clock::time_point> pausedAt_;
  std::atomic<GstClockTime> gathering_ = 10 * GST_MSECOND;  // before a stream is in a batch
  std::atomic<GstClockTime> extraDrain_ = 0;                // that the plan does not hold yet
  std::atomic<bool> stops_ = false;
  std::atomic<std::uint64_t> lateStreams_ = 0;
  std::atomic<std::uint64_t> catchUps_ = 0;

  // The thread's own.
  Plan plan_;
  StoredFormat batchFormat_;
  bool formatIsSent_ = false;
  BatchDescriber describer_;
  std::vector<Filling> groups_;
  std::int64_t framesAtHand_ = 0;
  Clock::time_point readySince_;
  GstClockTime runStart_ = 0;
  bool hasStarted_ = false;  // a stream downstream
  bool hasEnded_ = false;
  bool isSurveyed_ = false;  // for the present run
  std::thread thread_;
};

}  // namespace cudadsp::gst::batch
