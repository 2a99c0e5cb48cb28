// The part of Feed by which a stream leaves the batch within a run. The elements then forget the
// run, so when it comes back they get as much of it again as they can remember.
#include <algorithm>
#include <utility>

#include "plugins/elements/batch/feed.h"

namespace cudadsp::gst::batch {

void Feed::pauseIfAsked() {
  const bool pausesForSink = isHeld() && (plan_->isLive || inbox_.isExcused());
  if (plan_->restarts || !(pausesForSink || plan_->pacer.catchesUp()) || !hasHistory()) return;
  // The elements have been told what follows: the run after a lead-in, or a spectrum's end.
  if (next_ < 0 || lastFrames_) return;
  cut();
  resumesAtOnce_ = isSetAside_ = !pausesForSink;
}

void Feed::cut() {
  addChange(SlotChange::Kind::Cut);
  isPlaced_ = false;
  freeAt_ = at_ + plan_->quietFrames;
}

bool Feed::stepOutside() {
  const ParcelPtr* front = inbox_.front();
  const bool passesGaps = plan_->isLive && !isHeld();
  const auto needsNoRun = [&](const Parcel& parcel) {
    return parcel.kind == Parcel::Kind::Flush ||
           (passesGaps && parcel.is(GST_EVENT_GAP) && parcel.ends == Parcel::Ends::Nothing);
  };
  if (front != nullptr && needsNoRun(**front)) {
    handle(**front);
    inbox_.pop();
    resumesAtOnce_ |= time_.isRunning() && announcedHoleEndsRun();
    return true;
  }
  // Other events need the run in the batch, and a GAP waits behind them.
  resumesAtOnce_ |= passesGaps && inbox_.endsInAGap();
  return resume();
}

bool Feed::resume() {
  const bool isReady = !isHeld() && (resumesAtOnce_ || inbox_.canFill(plan_->batchFrames));
  if (!plan_->restarts && (!isReady || plan_->pacer.catchesUp())) return false;
  const std::optional<std::int64_t> start = startInThisBatch();
  if (start) enter(*start, SlotChange::Kind::Resume);
  return start.has_value();
}

// There is none if no filter would keep its state until the parcel.
void Feed::checkLeadIn(const Parcel& parcel) {
  const Placement placement = time_.judge(arrivalOf(parcel), {});
  hole_ = placement.room.value_or(0);
  const bool isUnknown = parcel.arrival.discont && !GST_CLOCK_TIME_IS_VALID(parcel.arrival.time);
  const bool isLong =
      !holeIsJitter_ && hole_ > std::max<GstClockTime>(plan_->chain.most.leadIn, kRounding);
  if (placement.startsOver || isUnknown || isLong) leadIn_ = 0;
}

void Feed::enter(std::int64_t start, SlotChange::Kind kind) {
  at_ = start;
  next_ = taken_ - framesToRepeat();
  isPlaced_ = true;
  resumesAtOnce_ = isSetAside_ = false;
  if (next_ < 0) {
    SlotChange& leadIn = addChange(SlotChange::Kind::LeadIn);
    leadIn.holeSeconds = static_cast<double>(hole_) / GST_SECOND;
    leadIn.holeIsJitter = holeIsJitter_;
  }
  SlotChange& change = addChange(kind);
  change.frame += std::max<std::int64_t>(-next_, 0);
  change.count = std::max<std::int64_t>(next_, 0);
}

bool Feed::repeat() {
  const Kept& kept = *std::ranges::upper_bound(kept_, next_, {}, &Kept::end);
  const std::size_t skipped = (next_ - kept.first) * plan_->format.frameBytes();
  addPiece(kept.data != nullptr ? kept.data + skipped : nullptr,
           std::min(kept.end - next_, plan_->end - at_));
  return at_ < plan_->end || next_ == taken_;
}

std::int64_t Feed::firstKept() const {
  return std::max({kept_.empty() ? taken_ : kept_.front().first, -leadIn_, lastReset_});
}

std::int64_t Feed::firstNeeded(const Plan& plan) const {
  if (taken_ < plan.historyFrames) return -leadIn_;
  // In whole batches, so that a live stream's buffers do not come to lie across two.
  const std::int64_t period = plan.chain.period;
  const std::int64_t step =
      plan.isLive && plan.batchFrames % period == 0 ? plan.batchFrames : period;
  return (taken_ - plan.historyFrames) / step * step;
}

std::int64_t Feed::framesToRepeat() const {
  if (isPlaced_) return taken_ - next_;
  // The period may have changed meanwhile.
  const std::int64_t period = plan_->chain.period;
  const std::int64_t kept = firstKept();
  const std::int64_t earliest = kept < 0 ? kept : (kept + period - 1) / period * period;
  return taken_ - std::min(std::max(firstNeeded(*plan_), earliest), taken_);
}

void Feed::releaseBuffers(const Plan& plan) {
  if (std::exchange(runHasEnded_, false)) inbox_.handBack(nullptr);
  const std::int64_t needed = keepsHistory_ ? firstNeeded(plan) : taken_;
  for (; !kept_.empty() && kept_.front().end <= needed; kept_.pop_front()) {
    ParcelPtr& parcel = kept_.front().parcel;
    if (parcel.use_count() == 1) inbox_.handBack(std::move(parcel));
  }
}

}  // namespace cudadsp::gst::batch
