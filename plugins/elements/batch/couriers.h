#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "plugins/elements/batch/port.h"

namespace cudadsp::gst::batch {

// The threads that serve the ports. Waking one for each buffer would cost more than all other work,
// so a few go from port to port, and more join only while sinks keep those waiting.
class Couriers {
 public:
  Couriers() : watcher_([this] { watch(); }) {}
  Couriers(const Couriers&) = delete;
  Couriers& operator=(const Couriers&) = delete;
  // Waits for the pushes that are under way.
  ~Couriers();

  void serve(Ports ports);

 private:
  struct Round {
    Ports ports;
    std::atomic<std::size_t> next = 0;

    [[nodiscard]] std::size_t left() const {
      return ports.size() - std::min(next.load(), ports.size());
    }
  };

  // These two need the lock.
  [[nodiscard]] std::size_t portsLeft() const;
  void rouse(std::size_t count);

  void work();
  void watch();

  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable watcherCalled_;
  std::deque<std::shared_ptr<Round>> rounds_;
  std::size_t portsGiven_ = 0;
  std::size_t sleeping_ = 0;
  std::size_t calls_ = 0;  // that no thread has answered yet
  bool stops_ = false;
  std::vector<std::thread> threads_;
  std::thread watcher_;
};

}  // namespace cudadsp::gst::batch
