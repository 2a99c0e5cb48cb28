#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "plugins/base/outlet.h"

namespace cudadsp::gst {

// Sends each picture in a buffer of its own, and drops those that would come too late.
class PictureOutlet final : public Outlet {
 public:
  // Another thread sets `lateBefore` to the running time before which a sink finds pictures late.
  PictureOutlet(GstPad* pad, SharedState& shared, std::atomic<GstClockTime>& lateBefore)
      : Outlet(pad, shared), lateBefore_(lateBefore) {
    lateBefore_ = 0;
  }

  // A still is one picture for the whole segment, which comes at its end.
  void setStill(bool still) { still_ = still; }
  // Of the pictures that are about to be made, returns the first that would not come too late, and
  // reports those before it. `push` then drops them.
  std::int64_t skipLate(std::int64_t pictures);

  [[nodiscard]] std::int64_t mostFramesInABuffer() const override { return 1; }
  void place(std::int64_t frame, const Timeline& next, const Placement& placement) override;
  GstFlowReturn push(Owned<GstBuffer> buffer, std::int64_t first, std::int64_t frames) override;
  void endRun(GstClockTime signalEnd) override;
  void flush() override;

 private:
  std::atomic<GstClockTime>& lateBefore_;
  bool still_ = false;
  std::optional<GstClockTime> segmentBegan_;  // where its first run did
  GstClockTime signalEnd_ = 0;
  std::int64_t late_ = 0;  // at the start of the next push
  std::uint64_t dropped_ = 0;
};

}  // namespace cudadsp::gst
