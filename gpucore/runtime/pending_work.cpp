#include "gpucore/runtime/pending_work.h"

#include <algorithm>

#include "gpucore/error.h"

namespace cudadsp {
namespace {

// Asking the device costs time, and is needed only where queues come and go.
constexpr std::size_t kFewEvents = 8;

}  // namespace

void PendingWork::add(const EventPtr& event) {
  if (!event) return;
  const bool prunes = events_.size() >= kFewEvents;
  std::erase_if(events_, [&](const EventPtr& old) {
    return old->queueNumber() == event->queueNumber() || (prunes && old->isComplete());
  });
  events_.push_back(event);
}

void PendingWork::addAllOf(Queue& queue) noexcept {
  try {
    add(queue.record());
  } catch (const std::exception&) {
    queue.finishQuietly();
  }
}

bool PendingWork::isComplete() const { return std::ranges::all_of(events_, &Event::isComplete); }

void PendingWork::wait() {
  for (const EventPtr& event : events_) event->wait();
  events_.clear();
}

void PendingWork::waitQuietly() noexcept {
  try {
    wait();
  } catch (const DeviceError&) {
    events_.clear();
  }
}

void PendingWork::handOverTo(Queue& queue) {
  for (const EventPtr& event : events_) queue.waitFor(event);
  events_.clear();
}

}  // namespace cudadsp
