#pragma once

#include <gst/gst.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "plugins/base/segments.h"
#include "plugins/elements/batch/batcher.h"

namespace cudadsp::gst::batch {

// One sink pad of cudabatch. It turns what comes in into parcels of whole frames, on the stream's
// own thread, where a fault stays with that stream.
class Inlet {
 public:
  Inlet(GstElement* owner, GstPad* pad, int slot) : owner_(owner), pad_(pad), slot_(slot) {}

  [[nodiscard]] int slot() const { return slot_; }
  // While the pad is not active.
  void join(std::shared_ptr<Batcher> batcher, std::uint64_t stream);
  void leave();

  // On any thread.
  void noteSeek(GstEvent* seek) { seeks_.noteSeek(seek); }
  void setLinked(bool linked);
  void setActive(bool active);
  void startFlush(Owned<GstEvent> event);

  GstFlowReturn chain(Owned<GstBuffer> buffer) noexcept;
  bool handle(Owned<GstEvent> event) noexcept;

 private:
  struct Membership {
    std::shared_ptr<Batcher> batcher;
    std::shared_ptr<Ticket> ticket;
  };

  [[nodiscard]] Inbox& inbox() const { return member_.batcher->inbox(slot_); }
  void refuse(const std::exception& error) noexcept;
  void agreeOnFormat();
  bool takeData(Owned<GstBuffer> buffer);
  bool post(ParcelPtr parcel, std::span<const std::byte> bytes);
  void noteArrivalOf(const GstBuffer* buffer, bool isEmpty);
  bool takeEvent(Owned<GstEvent> event);
  void stopFlush(Owned<GstEvent> event);
  void dropPartOfAFrame();

  GstElement* owner_;
  GstPad* pad_;
  int slot_;
  mutable std::mutex mutex_;  // for `member_`, where the pad may not be active
  Membership member_;
  SeekWatch seeks_;
  std::atomic<bool> isFlushing_ = false;

  StoredFormat format_;
  bool hasCaps_ = false;
  std::size_t frameBytes_ = 0;  // once the format is agreed on
  bool hasFailed_ = false;
  bool hasData_ = false;
  bool isLive_ = false;
  Arrival arrival_;                        // of the next frame, which may come in several buffers
  std::optional<GstSegment> byteSegment_;  // until its first buffer
  std::size_t bytesToSkip_ = 0;
  std::vector<std::byte> partOfAFrame_;
  guint64 nextOffset_ = GST_BUFFER_OFFSET_NONE;
};

}  // namespace cudadsp::gst::batch
