#pragma once

#include <cstddef>
#include <vector>

#include "gpucore/runtime/queue.h"

namespace cudadsp {

// Work on any queues of one device that may still use something, such as a block or a plan.
class PendingWork {
 public:
  // `event` stands for all earlier work on its queue. Null is fine.
  void add(const EventPtr& event);
  // For destructors: adds all that `queue` has been given, or else waits for it.
  void addAllOf(Queue& queue) noexcept;

  [[nodiscard]] bool isComplete() const;
  void wait();
  // For destructors: a device that has failed runs nothing more.
  void waitQuietly() noexcept;
  // Holds `queue` back until the work is complete. That queue's own work then stands for it.
  void handOverTo(Queue& queue);

  [[nodiscard]] std::size_t size() const { return events_.size(); }

 private:
  std::vector<EventPtr> events_;
};

}  // namespace cudadsp
