#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/operators/runner.h"
#include "plugins/base/element.h"
#include "plugins/base/length_event.h"
#include "plugins/base/outlet.h"
#include "plugins/base/shared_state.h"

namespace cudadsp::gst {

// An element's life from start to stop, on its streaming thread: turns buffers, events and changed
// settings into the runs of an operator. Any call may throw.
class Stream final : private Runner::Listener {
 public:
  Stream(GstElement* owner, GstPad* srcPad, Element& element, SharedState& shared);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override;

  GstFlowReturn chain(GstBuffer* buffer);
  // Takes a serialized event, and returns it if it is to be forwarded.
  Owned<GstEvent> handle(Owned<GstEvent> event);
  void proposeAllocation(GstQuery* query) const;
  [[nodiscard]] Owned<GstBuffer> copyToBuffer(const void* data, std::size_t bytes) const;
  // After an exception the carried state cannot be trusted: only a flush lets data in again.
  void markFailed() { failed_ = true; }
  [[nodiscard]] bool isInARun() const { return running_; }

 private:
  // Making and changing the operator.
  void useDevice(Device& device);
  void followInputDevice(const Buffer* input);
  void setCaps(const GstCaps* caps);
  void configure(const PadFormat& input, const Settings& settings);
  void retune();
  void applyChanges();
  void renegotiate();
  void announce();
  void warnOfIdleSettings();

  // Runs.
  void pushPendingSegment();
  void beginRun(GstClockTime time);
  void endRun();
  std::vector<std::byte> drainRun();
  void endStream();
  void flush();
  [[nodiscard]] bool followsALoss(const GstBuffer* buffer) const;
  void placeInTime(const GstBuffer* buffer);
  void feed(GstBuffer* buffer);
  void feedGap(GstEvent* event);
  bool takeLength(const SignalLength& length);
  void resetChannel(GstEvent* event);
  void afterInput();
  [[nodiscard]] GstClockTime nextOutputTime() const;
  [[nodiscard]] Run run() const { return {runner_->op(), timeline_, settings_}; }

  void beforeProcess(std::int64_t inputFrames) override;
  bool deliver(BufferPtr output, std::int64_t frames) override;

  GstElement* owner_;
  Element& element_;
  SharedState& shared_;
  Outlet outlet_;
  Settings settings_;  // the last that the operator took
  std::shared_ptr<Link> link_;
  Owned<GstAllocator> allocator_;
  PadFormat input_;
  std::unique_ptr<Runner> runner_;
  std::vector<std::string> idleSettings_;  // that have been warned of

  Owned<GstEvent> pendingSegment_;  // waits for the caps
  Timeline timeline_{};
  std::optional<GstClockTime> firstAnchor_;  // of the segment's first run
  bool segmentWasInTime_ = true;
  std::size_t bytesToSkip_ = 0;  // up to the segment's first whole frame
  SlipWatch slip_;
  guint64 nextOffset_ = GST_BUFFER_OFFSET_NONE;   // by upstream's count
  GstClockTime latestEnd_ = GST_CLOCK_TIME_NONE;  // of the output of a drain
  bool running_ = false;
  bool everRan_ = false;
  std::optional<std::int64_t> runLength_;  // in input frames, once upstream has told
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool outputRefused_ = false;  // downstream no longer takes the present format
  bool failed_ = false;
};

}  // namespace cudadsp::gst
