#include "plugins/elements/batch/couriers.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "plugins/common/messages.h"

namespace cudadsp::gst::batch {
namespace {

constexpr std::size_t kPortsForAThread = 512;
constexpr std::chrono::milliseconds kLongestStandstill{2};

}  // namespace

Couriers::~Couriers() {
  {
    const std::scoped_lock lock(mutex_);
    stops_ = true;
  }
  called_.notify_all();
  watcherCalled_.notify_one();
  watcher_.join();
  for (std::thread& thread : threads_) thread.join();
}

void Couriers::serve(Ports ports) {
  if (ports.empty()) return;
  static const std::size_t kMost = std::max(std::thread::hardware_concurrency() / 2, 1U);
  const std::size_t wanted = std::min(ports.size() / kPortsForAThread + 1, kMost);
  const std::scoped_lock lock(mutex_);
  portsGiven_ += ports.size();
  rounds_.push_back(std::make_shared<Round>(std::move(ports)));
  // Threads that are awake come to this round by themselves, unless the watcher finds them stuck.
  const std::size_t available = sleeping_ + (wanted - std::min(wanted, threads_.size()));
  rouse(std::min(wanted - std::min(wanted, calls_), available - std::min(available, calls_)));
  watcherCalled_.notify_one();
}

std::size_t Couriers::portsLeft() const {
  std::size_t left = 0;
  for (const auto& round : rounds_) left += round->left();
  return left;
}

void Couriers::rouse(std::size_t count) {
  try {
    for (; count > 0 && !stops_; --count, ++calls_) {
      if (sleeping_ > calls_) {
        called_.notify_one();
        continue;
      }
      threads_.emplace_back([this] { work(); });
      ++sleeping_;
    }
  } catch (const std::system_error& error) {
    GST_WARNING("no further thread: %s", error.what());  // the others come when they are free
  }
}

void Couriers::work() {
  pthread_setname_np(pthread_self(), "cudaunbatch");
  std::unique_lock lock(mutex_);
  for (;; ++sleeping_) {
    called_.wait(lock, [&] { return stops_ || calls_ > 0; });
    if (stops_) return;
    --calls_;
    --sleeping_;
    while (!rounds_.empty() && !stops_) {
      const std::shared_ptr<Round> round = rounds_.front();
      lock.unlock();
      for (std::size_t index = round->next++; index < round->ports.size(); index = round->next++) {
        Port& port = *round->ports[index];
        if (port.mayBlock()) {
          const std::scoped_lock handOver(mutex_);
          if (calls_ == 0 && portsLeft() > 0) rouse(1);
        }
        port.serve();
      }
      lock.lock();
      if (!rounds_.empty() && rounds_.front() == round) rounds_.pop_front();
    }
  }
}

// For sinks that begin to block. Many may do so at once, so it doubles what it sends.
void Couriers::watch() {
  std::unique_lock lock(mutex_);
  std::size_t sent = 0;
  while (!stops_) {
    if (portsLeft() == 0) {
      sent = 0;
      watcherCalled_.wait(lock);
      continue;
    }
    const std::size_t begun = portsGiven_ - portsLeft();
    watcherCalled_.wait_for(lock, kLongestStandstill, [&] { return stops_; });
    if (calls_ > 0) continue;
    const bool isStuck = portsGiven_ - portsLeft() - begun <= sent;
    sent = isStuck ? std::min(std::max<std::size_t>(2 * sent, 1), portsLeft()) : 0;
    rouse(sent);
  }
}

}  // namespace cudadsp::gst::batch
