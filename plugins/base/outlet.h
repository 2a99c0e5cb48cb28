#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <deque>
#include <optional>

#include "plugins/base/pads.h"
#include "plugins/base/shared_state.h"
#include "plugins/base/timekeeper.h"
#include "plugins/common/caps.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// A quarter of what a queue holds by default.
inline constexpr GstClockTime kLongHold = GST_SECOND / 4;

// The source pad's side of a stream: stamped buffers, with events in their places among them. An
// operator may hold samples back, so whatever happens at its input waits here for its frame.
class Outlet {
 public:
  Outlet(GstPad* pad, SharedState& shared) : pad_(pad), shared_(shared) {}
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  [[nodiscard]] GstPad* pad() const { return pad_; }
  [[nodiscard]] bool hasCaps() const { return caps_ != nullptr; }
  void setCaps(Owned<GstCaps> caps);
  void setFormat(const StoredFormat& format);
  [[nodiscard]] const StoredFormat& format() const { return format_; }
  // Whether downstream has asked to renegotiate since the last call.
  [[nodiscard]] bool takeReconfigure() const { return gst_pad_check_reconfigure(pad_) != FALSE; }
  [[nodiscard]] bool isFlushing() const { return gst::isFlushing(pad_); }

  // Returns false if the event was sent at once and refused.
  bool pushEvent(Owned<GstEvent> event);
  // The same, but ahead of any that wait.
  bool send(Owned<GstEvent> event);
  // Further events wait until the run's output has reached that frame.
  void holdEventsUntil(std::int64_t frame) { eventsAt_ = frame; }
  // Sends those that wait, unless one of them begins a stream or a segment.
  bool releaseEvents();
  // The run's output lies on `timeline` from that frame on.
  virtual void place(std::int64_t frame, const Timeline& timeline, const Placement& placement);
  // Until the run ends, no buffer lasts beyond `time`.
  void cutDurationsAt(GstClockTime time) { latest_ = time; }
  // `signalEnd` is where the signal ended, which its last frame may outlast.
  virtual void endRun(GstClockTime signalEnd);
  // After a flush has gone downstream. Events that outlast a flush are sent now.
  virtual void flush();
  [[nodiscard]] GstClockTime reached() const { return stamper_.reached(); }

  [[nodiscard]] virtual std::int64_t mostFramesInABuffer() const { return INT64_MAX; }
  // The run's frames from `first` on.
  virtual GstFlowReturn push(Owned<GstBuffer> buffer, std::int64_t first, std::int64_t frames);
  // An input buffer that is its own output.
  GstFlowReturn pushUntouched(GstBuffer* buffer, std::int64_t frames);
  // Whether a file job's blocks go out in pieces of the size that a parser gives.
  void setCutsPieces(bool cuts) { cutsPieces_ = cuts; }
  // That many frames at the start of the run are not pushed.
  void leaveOut(std::int64_t frames) { leftOut_ = frames; }

  // Notes input that made no output. Returns whether so much has gone by that a sink left waiting
  // to preroll could fill the queues beside it, and so stall the pipeline.
  bool holdsBackLong(GstClockTime duration, std::size_t bytes);
  // An empty GAP, on which a sink can preroll.
  void pushPrerollGap();

 protected:
  [[nodiscard]] const Timeline& timeline() const { return stamper_.timeline(); }
  [[nodiscard]] std::int64_t position() const { return position_; }
  [[nodiscard]] std::uint64_t framesPushed() const { return shared_.framesOut; }
  // Leaves out the next frames.
  void skip(std::int64_t frames);
  GstFlowReturn pushStamped(Owned<GstBuffer> buffer, Stamper::Span span, std::int64_t frames);

 private:
  // An event, or else a new timeline.
  struct Mark {
    std::int64_t frame;
    Owned<GstEvent> event;
    Timeline timeline;
    Placement placement;
  };

  struct Held {
    GstClockTime duration = 0;
    std::size_t bytes = 0;
    int buffers = 0;
  };

  [[nodiscard]] std::int64_t framesInAPiece() const;
  GstFlowReturn pushToPeer(Owned<GstBuffer> buffer, std::int64_t frames);
  void passMarksUpTo(std::int64_t frame);
  void notePreroll();

  GstPad* pad_;
  SharedState& shared_;
  StoredFormat format_;
  Owned<GstCaps> caps_;
  std::deque<Mark> marks_;
  Stamper stamper_;
  std::int64_t position_ = 0;  // the run's next frame
  std::int64_t eventsAt_ = 0;
  std::int64_t leftOut_ = 0;
  GstClockTime latest_ = GST_CLOCK_TIME_NONE;
  bool discont_ = true;
  bool resync_ = false;
  bool cutsPieces_ = false;
  Held held_;
};

}  // namespace cudadsp::gst
