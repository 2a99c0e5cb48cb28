// The streaming thread's part of rawiqparse: cuts bytes into whole samples, and stamps them.
#pragma once

#include <gst/base/gstadapter.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/files/raw_samples.h"
#include "plugins/base/timekeeper.h"
#include "plugins/common/handles.h"
#include "plugins/elements/sources/live.h"

namespace cudadsp::gst {

class IqStream {
 public:
  // With a `liveLatency`, data that has no timestamps gets them from the pipeline's clock.
  IqStream(GstElement* owner, GstPad* srcPad, std::optional<GstClockTime> liveLatency);

  // What waits to be pushed goes out in the old layout first.
  void setLayout(const RawLayout& layout);
  // Pushes the event, in time if it was in bytes. With `gather`, small buffers are joined.
  bool startSegment(Owned<GstEvent> event, bool gather);
  GstFlowReturn chain(Owned<GstBuffer> buffer);
  // Pushes every whole sample that waits.
  GstFlowReturn drain();
  // As drain, and warns of a sample that is not whole.
  void finish();
  // As finish, and the next sample begins anew.
  void endClip();
  void flush();
  void noteGap(GstEvent* gap);

  // The stream time that output has reached, or -1. Any thread may ask.
  [[nodiscard]] gint64 position() const { return position_; }

 private:
  void endRun();
  GstFlowReturn placeInTime(GstBuffer* buffer);
  [[nodiscard]] GstClockTime taken() const { return durationOf(nextFrame_, layout_.stream); }
  [[nodiscard]] GstClockTime runningTime() const;
  void askForAllocator();
  Owned<GstBuffer> takeFrames(std::int64_t frames);

  GstElement* owner_;
  GstPad* srcPad_;
  std::optional<GstClockTime> liveLatency_;
  LagWatch lag_;  // for live data without timestamps
  RawLayout layout_;
  Owned<GstAllocator> allocator_;
  std::unique_ptr<GstAdapter, decltype(&g_object_unref)> pending_{gst_adapter_new(),
                                                                  g_object_unref};

  Timekeeper time_;
  Stamper stamper_;
  bool upstreamHasTime_ = false;
  bool gather_ = false;
  std::size_t bytesToSkip_ = 0;  // up to the first whole sample of a segment
  std::int64_t nextFrame_ = 0;
  bool discont_ = true;
  bool resync_ = false;
  std::atomic<gint64> position_ = -1;
};

}  // namespace cudadsp::gst
