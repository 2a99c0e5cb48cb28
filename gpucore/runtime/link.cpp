#include "gpucore/runtime/link.h"

#include <chrono>
#include <future>

namespace cudadsp {

struct Link::Opening {
  std::shared_future<std::unique_ptr<Queue>> work;
};

Link::Link(Device& device, const QueueOptions& work) : work_(device.makeQueue(work)) {}

Link::Link(int card) {
  const auto open = [card] { return cudaDevice(card).makeQueue({}); };
  opening_ = std::make_unique<Opening>(Opening{std::async(std::launch::async, open)});
}

Link::~Link() = default;

bool Link::isOpening() const {
  return opening_ && opening_->work.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

Queue& Link::awaitWork() const { return *opening_->work.get(); }

Queue& Link::madeOnce(std::unique_ptr<Queue>& queue) {
  const std::scoped_lock lock(mutex_);
  if (!queue) queue = device().makeQueue({});
  return *queue;
}

}  // namespace cudadsp
