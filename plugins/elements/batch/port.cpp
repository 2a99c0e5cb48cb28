#include "plugins/elements/batch/port.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>
#include <vector>

#include "plugins/base/pads.h"
#include "plugins/common/messages.h"
#include "plugins/elements/batch/interleave.h"
#include "plugins/elements/batch/pads.h"

namespace cudadsp::gst::batch {
namespace {

constexpr const char* kUnusedStream = "cudaunbatch-unused";
constexpr int kMostQueuedEvents = 1024;
constexpr std::size_t kMostUncopied = 8;
constexpr std::chrono::milliseconds kLongPush{1};

bool survivesFlush(const Delivery& delivery) {
  return outlastsFlush(delivery.event.get()) &&
         GST_EVENT_TYPE(delivery.event.get()) != GST_EVENT_EOS;
}

}  // namespace

void Frames::copyOut() {
  const auto own = std::make_shared<std::vector<std::byte>>(count * bytes);
  copyStrided(own->data(), data.get(), stride, bytes, count);
  data = {own, own->data()};
  stride = bytes;
}

Owned<GstBuffer> Frames::toBuffer() const {
  Owned<GstBuffer> buffer(gst_buffer_new_allocate(nullptr, count * bytes, nullptr));
  GstMapInfo map;
  if (!buffer || gst_buffer_map(buffer.get(), &map, GST_MAP_WRITE) == FALSE) throw std::bad_alloc();
  copyStrided(reinterpret_cast<std::byte*>(map.data), data.get(), stride, bytes, count);
  gst_buffer_unmap(buffer.get(), &map);
  stampBuffer(buffer.get(), time, offset, count);
  if (discont) gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (resync) gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  return buffer;
}

Owned<GstPad> Port::pad() const {
  const std::scoped_lock lock(mutex_);
  return Owned<GstPad>(pad_ != nullptr ? static_cast<GstPad*>(gst_object_ref(pad_)) : nullptr);
}

bool Port::isFull(Backlog backlog) const {
  return duration_ > 0 && static_cast<GstClockTime>(duration_) >= backlog.longest;
}

void Port::count(const Delivery& delivery, int sign) {
  if (delivery.event) events_ += sign;
  duration_ += sign * GST_CLOCK_DIFF(delivery.frames.time.start, delivery.frames.time.end);
}

void Port::setHolding(bool holds) {
  if (std::exchange(isHolding_, holds) == holds) return;
  ticket_->holds += holds ? 1 : -1;
  ticket_->onHoldsChanged();
}

bool Port::schedule() {
  return !waiting_.empty() && !isFlushing_ && !std::exchange(isScheduled_, true);
}

void Port::dropOldest() {
  const auto isData = [](const Delivery& delivery) { return !delivery.event; };
  auto oldest = std::ranges::find_if(waiting_, isData);
  framesDropped_ += oldest->frames.count;
  count(*oldest, -1);
  oldest = waiting_.erase(oldest);
  const auto next = std::find_if(oldest, waiting_.end(), isData);
  hasLost_ = next == waiting_.end();
  if (!hasLost_) next->frames.discont = true;
}

bool Port::post(Delivery delivery, const std::shared_ptr<Ticket>& ticket, int flushes,
                Backlog backlog) {
  std::unique_lock lock(mutex_);
  if (pad_ == nullptr || (flushes != ticket->flushes && !survivesFlush(delivery))) return false;
  if (ticket_ != ticket) {
    if (ticket_) setHolding(false);
    ticket_ = ticket;
  }
  isUsed_ = true;
  const bool loses = !delivery.event && backlog.leaky != Leaky::No && isFull(backlog);
  if (loses && backlog.leaky == Leaky::Upstream) {
    framesDropped_ += delivery.frames.count;
    hasLost_ = true;
  } else {
    while (loses && isFull(backlog)) dropOldest();
    if (!delivery.event) {
      delivery.frames.discont |= std::exchange(hasLost_, false);
      // What may have to wait must not keep a whole batch in memory.
      if (isPushing_ || isFlushing_ || waiting_.size() >= kMostUncopied) delivery.frames.copyOut();
    }
    count(delivery, 1);
    waiting_.push_back(std::move(delivery));
  }
  resumeAt_ = backlog.longest / 2;
  if (events_ >= kMostQueuedEvents || (backlog.leaky == Leaky::No && isFull(backlog))) {
    setHolding(true);
  }
  const bool needsServing = schedule();
  const bool warns = loses && !std::exchange(hasWarned_, true);
  lock.unlock();
  if (warns) {
    postWarning(owner_, concat("the sink on src_", slot_, " does not keep up, so it loses frames; ",
                               "the property stats counts them"));
  }
  return needsServing;
}

bool Port::postOwn(std::initializer_list<GstEvent*> events) {
  for (GstEvent* event : events) count(waiting_.emplace_back(Owned<GstEvent>(event)), 1);
  return schedule();
}

bool Port::prerollIfUnused(GstCaps* caps) {
  const std::scoped_lock lock(mutex_);
  if (pad_ == nullptr || isUsed_) return false;
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  return postOwn({gst_event_new_stream_start(kUnusedStream), gst_event_new_caps(caps),
                  gst_event_new_segment(&segment), gst_event_new_gap(0, 0)});
}

bool Port::endIfUnused() {
  const std::scoped_lock lock(mutex_);
  if (pad_ == nullptr || std::exchange(isUsed_, true)) return false;
  return postOwn({gst_event_new_stream_start(kUnusedStream), gst_event_new_eos()});
}

GstFlowReturn Port::push(GstPad* pad, Delivery delivery) {
  if (!delivery.event) {
    hasPushedData_ = true;
    Owned<GstBuffer> buffer = std::exchange(delivery.frames, {}).toBuffer();
    return gst_pad_push(pad, buffer.release());
  }
  const GstEventType type = GST_EVENT_TYPE(delivery.event.get());
  if (type == GST_EVENT_STREAM_START && std::exchange(hasPushedEnd_, false)) {
    if (mayReopenSinks(pad, hasPushedData_)) reopenSinks(pad);
  }
  hasPushedEnd_ |= type == GST_EVENT_EOS;
  gst_pad_push_event(pad, delivery.event.release());
  return GST_FLOW_OK;
}

void Port::serve() noexcept {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  const Owned<GstPad> pad(pad_ != nullptr ? static_cast<GstPad*>(gst_object_ref(pad_)) : nullptr);
  while (!waiting_.empty() && !isFlushing_) {
    Delivery delivery = std::move(waiting_.front());
    waiting_.pop_front();
    count(delivery, -1);
    if (isHolding_ && static_cast<GstClockTime>(duration_) <= resumeAt_ &&
        events_ < kMostQueuedEvents) {
      setHolding(false);
    }
    const std::shared_ptr<Ticket> ticket = ticket_;
    isPushing_ = true;
    lock.unlock();
    const GstFlowReturn flow =
        guarded(owner_, GST_FLOW_ERROR, [&] { return push(pad.get(), std::move(delivery)); });
    // The source may have no buffer left whose flow would tell of this.
    if (flow <= GST_FLOW_EOS && ticket->flow.exchange(flow) == GST_FLOW_OK &&
        flow != GST_FLOW_EOS && flow != GST_FLOW_ERROR) {
      GST_ELEMENT_FLOW_ERROR(owner_, flow);
    }
    lock.lock();
    isPushing_ = false;
    if (isFlushing_) pushEnded_.notify_all();
  }
  isScheduled_ = false;
  const bool wasLong = std::chrono::steady_clock::now() - start > kLongPush;
  longServings_.store(wasLong ? std::min(longServings_ + 1, 2) : 0, std::memory_order_relaxed);
}

bool Port::flush(const Ticket& ticket, GstEvent* event) {
  const Owned<GstPad> own = pad();
  const bool starts = GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START;
  std::unique_lock lock(mutex_);
  // The pad may still be busy with the slot's last user.
  const bool isConcerned = starts ? !ticket_ || ticket_.get() == &ticket : isFlushing_;
  if (!own || !isConcerned) return false;
  if (starts) {
    isFlushing_ = true;
    std::erase_if(waiting_, [&](const Delivery& delivery) {
      if (!survivesFlush(delivery)) count(delivery, -1);
      return !survivesFlush(delivery);
    });
    if (ticket_) setHolding(false);
  } else {
    pushEnded_.wait(lock, [&] { return !isPushing_; });
    hasPushedEnd_ = false;
  }
  lock.unlock();
  gst_pad_push_event(own.get(), gst_event_ref(event));
  lock.lock();
  isFlushing_ = starts;
  return schedule();
}

void Port::clear(bool keepsPad) {
  const std::scoped_lock lock(mutex_);
  if (ticket_) setHolding(false);
  ticket_.reset();
  waiting_.clear();
  duration_ = events_ = 0;
  if (!keepsPad) {
    pad_ = nullptr;
    return;
  }
  isScheduled_ = isFlushing_ = isUsed_ = hasLost_ = hasWarned_ = false;
  hasPushedData_ = hasPushedEnd_ = false;
}

}  // namespace cudadsp::gst::batch
