#pragma once

#include <gst/gst.h>

#include <chrono>
#include <map>
#include <mutex>
#include <vector>

#include "plugins/common/handles.h"

namespace cudadsp::gst::batch {

// The sink pads of cudabatch by their slots, and what is known of the sources behind them. Every
// sink of a pipeline asks for the latency, so an answer must not take a question to each source.
class Sources {
 public:
  struct Latency {
    bool isLive = false;
    GstClockTime least = 0;

    bool operator==(const Latency&) const = default;
  };

  // Returns the slot that is now taken. Throws if `name` is that of none that is free.
  int reserve(const char* name, int slots);
  void set(int slot, GstPad* pad);
  void remove(int slot);
  [[nodiscard]] Owned<GstPad> padOf(int slot) const;
  [[nodiscard]] std::vector<Owned<GstPad>> pads() const;

  // Asks all sources, unless their answers are recent.
  Latency latency();
  [[nodiscard]] Latency latencyOf(int slot) const;
  // Returns that of all, without asking the others.
  Latency latencyWith(Latency own);
  void forgetLatency();

 private:
  using Clock = std::chrono::steady_clock;

  mutable std::mutex mutex_;
  std::map<int, GstPad*> pads_;
  Latency latency_;
  Clock::time_point goodUntil_;
};

}  // namespace cudadsp::gst::batch
