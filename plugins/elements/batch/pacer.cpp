#include "plugins/elements/batch/pacer.h"

#include <utility>

namespace cudadsp::gst::batch {
namespace {

using Seconds = std::chrono::duration<double>;

// Catching up takes at most one part in so many of the time.
constexpr int kRestsPerCatchUp = 5;

// A mean over so many batches' length.
constexpr int kBatchesRemembered = 16;

}  // namespace

void Pacing::add(const Pacing& others) {
  earliest = std::min(earliest, others.earliest);
  latest = std::max(latest, others.latest);
  earliestWaiting = std::min(earliestWaiting, others.earliestWaiting);
  framesAtHand = std::min(framesAtHand, others.framesAtHand);
  streams += others.streams;
  setAside += others.setAside;
  allCanPause &= others.allCanPause;
  laggards += others.laggards;
  excessSeconds += others.excessSeconds;
  longestLag = std::max(longestLag, others.longestLag);
}

void Pacer::follow(const Pacing& streams, Clock::duration length, Clock::time_point start,
                   Clock::time_point now) {
  if (streams.streams > 0) {
    double& load = length > 2 * terms_.batch ? loadOfLongOnes_ : load_;
    const double weight = Seconds(length) / (kBatchesRemembered * terms_.batch);
    load += weight * (std::min(Seconds(now - start) / length, 1.0) - load);
  }
  if (pace_) *pace_ += length;
  front_.reset();
  // Until all are back, a source that runs faster than time must not keep the others out.
  if (streams.setAside > 0 || catchesUp_) return;
  if (streams.latest < streams.earliest) {
    pace_.reset();
    laggingSince_.reset();
    return;
  }
  // A source that was held up seems slower than it is until it has caught up, so the batch falls
  // further behind only if all streams have.
  pace_ = std::clamp(pace_.value_or(streams.latest), streams.earliest, streams.latest);
  front_ = streams.latest;
  decide(streams, now);
}

void Pacer::decide(const Pacing& streams, Clock::time_point now) {
  const Seconds elapsed = now - std::exchange(lastBatch_, now);
  if (streams.laggards == 0 || !terms_.replay) return laggingSince_.reset();
  harm_ = laggingSince_ ? harm_ + streams.excessSeconds * elapsed.count() : 0;
  laggingSince_ = laggingSince_.value_or(now);
  // What streams have lost that lag no longer is no reason to catch up.
  harm_ = std::min(harm_, streams.excessSeconds * Seconds(now - *laggingSince_).count());
  const bool burstMayGoOn = now - *laggingSince_ < terms_.batch;
  const bool batchIsBehind = now - streams.latest > terms_.tolerance;
  if (burstMayGoOn || batchIsBehind || now < restsUntil_ || !streams.allCanPause) return;

  // The others wait meanwhile. If that makes them late, the laggards must have lost as much.
  const Seconds cost =
      std::min(load_, loadOfLongOnes_) * Seconds(*terms_.replay + streams.longestLag);
  const double excess = Seconds(cost - terms_.latency).count();
  if (harm_ < (streams.streams - streams.laggards) * excess * cost.count()) return;
  restsUntil_ = now + std::chrono::duration_cast<Clock::duration>(kRestsPerCatchUp * cost);
  laggingSince_.reset();
  front_.reset();
  catchesUp_ = true;
  ++catchUps_;
}

void Pacer::endRun(const Pacing& streams) {
  catchesUp_ = false;
  pace_.reset();
  if (streams.earliestWaiting != Clock::time_point::max()) pace_ = streams.earliestWaiting;
}

}  // namespace cudadsp::gst::batch
