#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "plugins/base/element.h"
#include "plugins/base/outlet.h"
#include "plugins/base/processor.h"
#include "plugins/base/recent_input.h"
#include "plugins/base/shared_state.h"
#include "plugins/base/slots/keeper.h"
#include "plugins/base/timekeeper.h"
#include "plugins/common/length_event.h"

namespace cudadsp::gst {

// An element's life from start to stop, on its streaming thread: turns buffers, events and changed
// settings into the runs of an operator. Any call may throw.
class Stream final : private Runner::Listener {
 public:
  Stream(GstElement* owner, GstPad* sinkPad, GstPad* srcPad, Element& element, SharedState& shared);

  GstFlowReturn chain(GstBuffer* buffer);
  // Takes a serialized event, and returns whether it was accepted.
  bool handle(Owned<GstEvent> event);
  void answer(Survey& survey);
  // Sends on what a file job has gathered.
  void release();
  // By what the pipeline is and not by timing, so that the same command gives the same bits.
  Gathering chooseGathering();
  [[nodiscard]] Processor& processor() { return processor_; }
  // Sends a serialized event after the output so far.
  void pushEvent(Owned<GstEvent> event) {
    pushMade();
    outlet_->pushEvent(std::move(event));
  }
  // After an exception the carried state cannot be trusted: only a flush or new caps let data in
  // again. Returns whether this is the first failure since.
  bool markFailed() { return !std::exchange(failed_, true); }
  void reportIfFatal(GstFlowReturn flow);

 private:
  // Of a hole that is filled only once it is over.
  static constexpr GstClockTime kLongestFill = 60 * GST_SECOND;

  enum class Ending : std::uint8_t { Break, Last };

  // Output that has yet to be pushed.
  struct Made {
    Owned<GstBuffer> buffer;
    std::int64_t first = 0;
    std::int64_t frames = 0;
  };

  // Data.
  [[nodiscard]] bool mayPassUntouched(GstBuffer* buffer) const;
  GstFlowReturn passUntouched(GstBuffer* buffer);
  Placement judge(const GstBuffer* buffer);
  void syncControllers(const Placement& placement);
  void follow(const Placement& placement);
  void feed(GstBuffer* buffer);
  void warnOfStarvedMixer(GstClockTime duration, std::size_t bytes);

  // Events, in stream_events.cpp.
  bool take(Owned<GstEvent> event);
  bool enqueue(Owned<GstEvent> event);
  void passWaitingEvents();
  bool pass(Owned<GstEvent> event);
  void takeCaps(GstEvent* event);
  void takeSegment(GstEvent* event);
  void pushSegment();
  bool takeGap(Owned<GstEvent> event);
  bool passGap(Owned<GstEvent> event);
  bool takeEnd(Owned<GstEvent> event);
  bool takeLength(const SignalLength& length);
  void resetChannel(GstEvent* event);
  bool flush(Owned<GstEvent> event);

  // Changing the operator, in stream_changes.cpp.
  void install(Processor::Successor successor);
  void applyChanges();
  void decideOnGathering();
  void stopGathering();
  void flushBlock();
  void renegotiate();
  void changeOutput();

  // Runs.
  [[nodiscard]] bool isWorking() const { return processor_.hasOperator() && !failed_; }
  [[nodiscard]] const StreamFormat& input() const { return processor_.op().inputFormat(); }
  [[nodiscard]] bool isFilter() const;
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] std::int64_t outputFrameAt(GstClockTime taken) const;
  [[nodiscard]] bool holdsSamples() const;
  void fillHole(GstClockTime length);
  void endRun(Ending ending);
  std::vector<std::byte> drainRun(Ending ending);
  void endStream();
  void endRunIfComplete();
  [[nodiscard]] Run run() const {
    return {processor_.op(), time_.timeline(), processor_.settings()};
  }

  [[nodiscard]] std::int64_t mostOutputFrames() const override {
    return outlet_->mostFramesInABuffer();
  }
  void beforeProcess(std::int64_t inputFrames) override;
  void process(Operator& op, const Input& input, const Output& room) override {
    slots_.noteDrainOf(op, shared_.latency);
    slots_.process(processor_.link()->work(), op, input, room);
  }
  void pushMade();
  bool deliver(BufferPtr output, std::int64_t frames) override;

  GstElement* owner_;
  GstPad* sinkPad_;
  Element& element_;
  SharedState& shared_;
  std::unique_ptr<Outlet> outlet_;
  Processor processor_;
  Timekeeper time_;
  SlotKeeper slots_{owner_, sinkPad_};
  RecentInput recent_;

  // Only the next buffer's time tells whether a run goes on, and so what comes out before these.
  std::deque<Owned<GstEvent>> waiting_;
  std::optional<StoredFormat> nextInput_;  // caps that have no operator yet
  Owned<GstEvent> segment_;                // the latest, from upstream
  bool segmentIsSent_ = true;
  bool segmentWasInTime_ = true;
  bool stopsOnRequest_ = false;
  bool runStopsOnRequest_ = false;  // as the segment of the latest data did
  GstClockTime overhang_ = 0;       // that the segment downstream leaves room for
  std::size_t bytesToSkip_ = 0;     // up to the segment's first whole frame
  bool groupIsDone_ = false;        // and no data has come since

  std::optional<GstClockTime> room_;  // for a tail, before the buffer in hand
  guint64 nextOffset_ = GST_BUFFER_OFFSET_NONE;
  bool discont_ = false;  // of an empty buffer
  bool everRan_ = false;
  bool knowsPipeline_ = false;          // whether gathering has been decided on
  bool isSteered_ = false;              // a property has changed while playing
  std::optional<SignalLength> length_;  // of the run, once upstream has told
  GstClockTime latencyChecked_ = 0;
  Made made_;
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool outputRefused_ = false;  // downstream no longer takes the present format
  bool failed_ = false;
};

}  // namespace cudadsp::gst
