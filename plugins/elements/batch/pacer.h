// All slots of a batch move in step, so a live stream with a backlog cannot get through it by
// itself. To catch up, all streams leave the batch and come back in the order of their oldest
// frames. Each first repeats as much of its past as the chain remembers.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace cudadsp::gst::batch {

using Clock = std::chrono::steady_clock;

// How some streams stand after a batch. The *pace* of a stream is the time at which its next frame
// for a batch came, or will come, without jitter.
struct Pacing {
  // Of the streams in the batch that it may have to wait for.
  Clock::time_point earliest = Clock::time_point::max();
  Clock::time_point latest = Clock::time_point::min();
  Clock::time_point earliestWaiting = Clock::time_point::max();
  std::int64_t framesAtHand = INT64_MAX;  // in every stream
  int streams = 0;
  int setAside = 0;
  bool allCanPause = true;
  // Of those whose lag is more than is tolerated.
  int laggards = 0;
  double excessSeconds = 0;  // their sum
  Clock::duration longestLag{};

  void add(const Pacing& others);
};

// Follows the pace of the batch itself, and decides when streams catch up.
class Pacer {
 public:
  struct Terms {
    Clock::duration batch{};
    Clock::duration tolerance{};  // of lag
    Clock::duration latency{};
    std::optional<Clock::duration> replay;  // none if too long to keep
  };

  void setTerms(const Terms& terms) { terms_ = terms; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  // A stream begins where the batch's pace has reached its own, so that it holds no other back.
  [[nodiscard]] std::optional<Clock::time_point> pace() const { return pace_; }
  // The pace of the stream that the batch waits for. Lag counts from it.
  [[nodiscard]] std::optional<Clock::time_point> front() const { return front_; }
  // All streams are to leave the batch, and none may enter until its run has ended.
  [[nodiscard]] bool catchesUp() const { return catchesUp_; }
  [[nodiscard]] std::uint64_t catchUps() const { return catchUps_; }

  // After a batch of that length, whose making and sending took from `start` to `now`.
  void follow(const Pacing& streams, Clock::duration length, Clock::time_point start,
              Clock::time_point now);
  void endRun(const Pacing& streams);

 private:
  void decide(const Pacing& streams, Clock::time_point now);

  Terms terms_;
  std::optional<Clock::time_point> pace_;
  std::optional<Clock::time_point> front_;
  // The time that a batch takes, as a share of its length. Catching up makes long ones.
  double load_ = 0;
  double loadOfLongOnes_ = 1;
  std::optional<Clock::time_point> laggingSince_;
  Clock::time_point lastBatch_;
  double harm_ = 0;  // the laggards' excess, summed over that time
  Clock::time_point restsUntil_;
  bool catchesUp_ = false;
  std::uint64_t catchUps_ = 0;
};

}  // namespace cudadsp::gst::batch
