// The part of Feed that finds where a stream enters the batch, and tells the pacer how it stands.
#include <algorithm>

#include "plugins/elements/batch/feed.h"

namespace cudadsp::gst::batch {
namespace {

std::int64_t roundUp(std::int64_t frames, std::int64_t step) {
  return (frames + step - 1) / step * step;
}

}  // namespace

std::int64_t Feed::nextStart() const {
  std::int64_t start = std::max(at_, freeAt_);
  // Batches that are catching up hold older frames than these, and would have to wait from here on.
  const auto ofBatch = plan_->pacer.catchesUp() ? std::nullopt : plan_->pacer.pace();
  if (const auto own = ofBatch && !inbox_.hasAnEnd() ? pace() : std::nullopt;
      own && own > ofBatch) {
    const std::int64_t ahead = framesIn((*own - *ofBatch).count(), format());
    start = std::max(start, plan_->first + roundUp(ahead, plan_->batchFrames));
  }
  const std::int64_t lead = std::max<std::int64_t>(framesToRepeat() - taken_, 0);
  return plan_->origin + roundUp(start + lead - plan_->origin, plan_->chain.period) - lead;
}

std::optional<std::int64_t> Feed::startInThisBatch() {
  const std::int64_t start = nextStart();
  if (start < plan_->end) return start;
  // Before a lead-in there may be a wait even in a new run of the batch.
  filling_->needsMore |= framesToRepeat() > taken_;
  return std::nullopt;
}

std::optional<Clock::time_point> Feed::pace() const {
  const std::optional<Clock::time_point> ofInbox = inbox_.pace(format());
  return ofInbox ? std::optional(*ofInbox - plan_->lengthOf(framesToRepeat())) : std::nullopt;
}

void Feed::report(Pacing& pacing) const {
  const bool waits =
      !isPlaced_ && !isHeld() && (resumesAtOnce_ || inbox_.frames() >= plan_->batchFrames);
  if (!isPlaced_ && !waits) return;
  ++pacing.streams;
  pacing.setAside += waits && isSetAside_ ? 1 : 0;
  pacing.allCanPause &= waits || hasHistory();
  const bool mayRunOut = !inbox_.hasAnEnd();
  if (mayRunOut) {
    const std::int64_t wait = waits ? std::max<std::int64_t>(nextStart() - plan_->end, 0) : 0;
    pacing.framesAtHand = std::min(pacing.framesAtHand, wait + framesToRepeat() + inbox_.frames());
  }

  const std::optional<Clock::time_point> own = pace();
  if (!own) return;
  if (waits) {
    pacing.earliestWaiting = std::min(pacing.earliestWaiting, *own);
  } else if (mayRunOut) {
    pacing.earliest = std::min(pacing.earliest, *own);
    pacing.latest = std::max(pacing.latest, *own);
  }
  if (!plan_->front || inbox_.frames() == 0 || isHeld()) return;
  const Clock::duration lag = *plan_->front - *own;
  if (const std::chrono::duration<double> excess = lag - plan_->pacer.terms().tolerance;
      excess.count() > 0) {
    ++pacing.laggards;
    pacing.excessSeconds += excess.count();
    pacing.longestLag = std::max(pacing.longestLag, lag);
  }
}

}  // namespace cudadsp::gst::batch
