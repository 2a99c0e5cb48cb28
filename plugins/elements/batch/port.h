#pragma once

#include <gst/gst.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "plugins/base/slots/messages.h"

namespace cudadsp::gst::batch {

// What happens to a stream whose sink does not keep up, with the names that a queue has for it.
enum class Leaky : std::uint8_t { No, Upstream, Downstream };

struct Backlog {
  GstClockTime longest = GST_SECOND;
  Leaky leaky = Leaky::No;
};

// Frames of one stream, which become a buffer only on the thread that pushes and so frees it.
struct Frames {
  std::shared_ptr<const std::byte> data;
  std::size_t bytes = 0;  // of each
  std::size_t stride = 0;
  std::int64_t offset = 0;
  std::int64_t count = 0;
  Stamper::Span time{};
  bool discont = false;
  bool resync = false;

  // Lets go of the batch.
  void copyOut();
  [[nodiscard]] Owned<GstBuffer> toBuffer() const;
};

// An event of one stream, or else its frames.
struct Delivery {
  Owned<GstEvent> event;
  Frames frames;
};

// One source pad of cudaunbatch, with the output that waits for it. Any thread may call.
class Port {
 public:
  // A pad that comes while the element runs is there for a stream, even if that has yet to come.
  Port(GstElement* owner, GstPad* pad, int slot, bool expectsAStream)
      : owner_(owner), slot_(slot), pad_(pad), isUsed_(expectsAStream) {}

  [[nodiscard]] int slot() const { return slot_; }
  // A stream that was gone before the pad came is meant for an earlier pad.
  [[nodiscard]] bool isFor(const Ticket& ticket) const { return ticket.releasedAt > createdAt_; }
  [[nodiscard]] std::uint64_t framesDropped() const { return framesDropped_; }
  [[nodiscard]] Owned<GstPad> pad() const;

  // These three return whether `serve` now has to be called. `flushes` is as in a Notice.
  bool post(Delivery delivery, const std::shared_ptr<Ticket>& ticket, int flushes, Backlog backlog);
  // For a pad that no stream has used, whose sink would keep the pipeline from playing or ending.
  bool prerollIfUnused(GstCaps* caps);
  bool endIfUnused();
  // Pushes all that waits, for as long as that takes.
  void serve() noexcept;
  // Whether its sink is likely to make `serve` wait.
  [[nodiscard]] bool mayBlock() const { return longServings_ > 1; }

  // Returns whether `serve` now has to be called.
  bool flush(const Ticket& ticket, GstEvent* event);
  // Forgets the stream and what waits. Without `keepsPad`, the pad is never used again.
  void clear(bool keepsPad);

 private:
  [[nodiscard]] bool isFull(Backlog backlog) const;
  bool schedule();
  bool postOwn(std::initializer_list<GstEvent*> events);
  void dropOldest();
  void count(const Delivery& delivery, int sign);
  void setHolding(bool holds);
  GstFlowReturn push(GstPad* pad, Delivery delivery);

  GstElement* owner_;
  int slot_;
  std::uint64_t createdAt_ = nextMoment();
  std::atomic<std::uint64_t> framesDropped_ = 0;
  std::atomic<int> longServings_ = 0;  // in a row, since one may only have lost its processor

  mutable std::mutex mutex_;
  std::condition_variable pushEnded_;
  GstPad* pad_;
  std::shared_ptr<Ticket> ticket_;  // of the latest output
  std::deque<Delivery> waiting_;
  GstClockTimeDiff duration_ = 0;  // of that
  int events_ = 0;
  GstClockTime resumeAt_ = 0;  // the duration at which a hold ends
  bool isHolding_ = false;
  bool isScheduled_ = false;
  bool isPushing_ = false;
  bool isFlushing_ = false;
  bool isUsed_;
  bool hasLost_ = false;  // the buffer before the next to be posted
  bool hasWarned_ = false;

  // Of whoever is pushing.
  bool hasPushedData_ = false;
  bool hasPushedEnd_ = false;
};

using Ports = std::vector<std::shared_ptr<Port>>;

}  // namespace cudadsp::gst::batch
