// Operators that are kept from call to call, so that a call in a loop designs and plans nothing.
#pragma once

#include <cstdint>
#include <memory>

#include "python/native/recipe.h"

namespace cudadsp::python {

// Where work is done.
struct Site {
  Device* device = nullptr;
  // Otherwise the arrays are the host's, and a card works on a stream of its own.
  bool onCallersStream = false;
  void* stream = nullptr;

  bool operator==(const Site&) const = default;
};

// An operator with its queue. It needs a caller's stream only during a Visit.
class Worker {
 public:
  struct Key {
    std::uint64_t recipe;
    Site site;
    StreamKind kind;
    SampleType type;
    int channels;

    Key(const Recipe& recipe, const Site& site, const StreamFormat& format);
    bool operator==(const Key&) const = default;
  };

  // Work that is queued during a visit goes to that stream, and follows that of earlier visits.
  class Visit {
   public:
    Visit(Worker& worker, void* stream);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

   private:
    Worker& worker_;
  };

  Worker(const Recipe& recipe, const Site& site, const StreamFormat& format);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  [[nodiscard]] const Key& key() const { return key_; }
  [[nodiscard]] Queue& queue() const { return *queue_; }
  [[nodiscard]] Operator& op() const { return *operator_; }

 private:
  void moveTo(void* stream);

  Key key_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Operator> operator_;
  void* stream_ = nullptr;
  EventPtr lastWork_;  // unless it went to the default stream, which is always there to ask
};

// The GIL guards the cache, so that a fork never finds it locked. These functions need it, and let
// go of it while they make or destroy a worker.

// A worker at the start of a run, which nobody else has.
std::unique_ptr<Worker> takeWorker(const Recipe& recipe, const Site& site,
                                   const StreamFormat& format);
void keepWorker(std::unique_ptr<Worker> worker);
// Drops the workers that nobody has, and hands their memory back to the driver.
void clearWorkers();

}  // namespace cudadsp::python
