// The part of Feed that takes data, and begins and ends runs.
#include "plugins/elements/batch/feed.h"

#include <algorithm>
#include <utility>

namespace cudadsp::gst::batch {
namespace {

using Kind = SlotChange::Kind;

// A live stream that has fallen this far behind no longer pauses for a short hole.
constexpr GstClockTime kLongestBacklog = 200 * GST_MSECOND;

GstClockTime toClockTime(Clock::duration duration) {
  return static_cast<GstClockTime>(std::max<std::int64_t>(
      std::chrono::duration_cast<std::chrono::nanoseconds>(duration).count(), 0));
}

}  // namespace

void Feed::fill(const Plan& plan, Filling& filling) {
  plan_ = &plan;
  filling_ = &filling;
  at_ = plan.first;
  filling.standings += inbox_.open([&] {
    const bool mayPause = !plan.restarts && (plan.isLive || inbox_.isExcused());
    if (isPlaced_ && isHeld() && mayPause && hasHistory()) cut();
    // Until the batch has a format, only streams that end without one go on.
    while ((plan.hasFormat() || inbox_.endsWithoutAFormat()) && step()) continue;

    if (const auto pace = isPlaced_ && plan.isLive ? inbox_.pace(format()) : std::nullopt) {
      filling.paces.add({*pace, *pace});
    }
    keepsHistory_ = time_.isRunning() && (isHeld() || !isPlaced_ || next_ < taken_);
    const bool isDraining = freeAt_ > plan.end;
    filling.needsMore |= isPlaced_ || isDraining || (plan.restarts && time_.isRunning());
    filling.needsBatch |= filling.needsMore || freeAt_ > plan.first;
    const bool isOpen = inbox_.front() != nullptr || (ticket_ && !hasEnded_);
    filling.openStreams += isOpen ? 1 : 0;
    filling.endedStreams += !isOpen && ticket_ ? 1 : 0;
    return Inbox::Progress{ticket_.get(),
                           time_.isRunning(),
                           isPlaced_,
                           isDraining,
                           keepsHistory_ && hasHistory(),
                           isPlaced_ ? taken_ - next_ : 0};
  });
}

bool Feed::step() {
  if (time_.isRunning()) {
    if (!isPlaced_) return resume();
    if (next_ < taken_) return repeat();
    if (plan_->restarts || taken_ >= lastFrames_.value_or(INT64_MAX)) endRun(plan_->restarts);
  }
  const ParcelPtr* front = inbox_.front();
  if (front == nullptr) {
    if (isPlaced_ && at_ < plan_->end) {
      wasMissed_ = plan_->isLive;
      filling_->lateStreams += wasMissed_ ? 1 : 0;
      // Without live sources nothing may depend on timing, so the run has to go on later.
      !wasMissed_&& hasHistory() ? cut() : endRun(true);
    }
    return false;
  }
  if (!isPlaced_ && isHeld()) return false;
  if ((*front)->kind == Parcel::Kind::Data) return at_ < plan_->end && feed(*front);
  handle(**front);
  inbox_.pop();
  return true;
}

Progress Feed::progress() const {
  if (!time_.isRunning()) return {};
  const Survey::Needs& chain = plan_->chain.most;
  return {durationOf(taken_, format()), durationOf(1, format()),
          chain.isFilter ? std::optional(chain.memory) : std::nullopt};
}

std::int64_t Feed::nextStart() const {
  const std::int64_t period = plan_->chain.period;
  const std::int64_t frames = std::max(at_, freeAt_) - plan_->origin;
  return plan_->origin + (frames + period - 1) / period * period;
}

bool Feed::feed(const ParcelPtr& parcel) {
  if (time_.isRunning() && !isJudged_) judge(*parcel);
  if (!time_.isRunning() && !begin(*parcel)) return false;
  const std::int64_t frames = std::min(parcel->frames - parcel->framesUsed, plan_->end - at_);
  const std::byte* data = parcel->data;
  if (data != nullptr) data += parcel->framesUsed * plan_->format.frameBytes();
  kept_.push_back({parcel, data, taken_, taken_ + frames});
  taken_ += frames;
  addPiece(data, frames);
  isJudged_ = parcel->framesUsed + frames < parcel->frames;
  inbox_.use(frames);
  return true;
}

Arrival Feed::arrivalOf(const Parcel& parcel) const {
  if (parcel.framesUsed > 0) return {.time = time_.reached(0)};
  Arrival arrival = parcel.arrival;
  if (GST_CLOCK_TIME_IS_VALID(arrival.time)) arrival.time = after(arrival.time, shift_);
  return arrival;
}

void Feed::judge(const Parcel& parcel) {
  Placement placement = time_.judge(arrivalOf(parcel), progress());
  // Each new run waits for the slot to fall quiet, and a live stream cannot make up for that.
  if (placement.endsRun && plan_->isLive && placement.room && !time_.awaitsDataInNewSegment() &&
      framesIn(*placement.room, format()) < plan_->quietFrames + plan_->chain.period &&
      durationOf(inbox_.frames() - parcel.frames, format()) > kLongestBacklog) {
    placement.endsRun = false;
  }
  if (placement.endsRun) return endRun(true, placement.room);
  passWaitingEvents();
  if (placement.moves) return follow(placement);
  time_.follow(placement, durationOf(taken_, format()));
}

bool Feed::begin(Parcel& parcel) {
  const std::int64_t start = nextStart();
  if (plan_->restarts || start >= plan_->end || !inbox_.canFill(plan_->end - start)) return false;
  // Batches that are catching up hold older frames than these, and would have to wait from here on.
  if (plan_->pace && inbox_.pace(format()) > plan_->pace) return false;
  passWaitingEvents();
  if (std::exchange(wasMissed_, false)) shiftIfLate(parcel, start);
  Placement placement = time_.judge(arrivalOf(parcel), {});
  at_ = start;
  isPlaced_ = true;
  addChange(Kind::Begin);
  follow(placement);
  return true;
}

// The samples cannot come out sooner than they came, so a sink would drop them at their own times.
void Feed::shiftIfLate(const Parcel& parcel, std::int64_t start) {
  const GstClockTime resumed = after(time_.reached(0), toClockTime(parcel.overdue));
  const GstClockTime own = parcel.arrival.time;
  const GstClockTime wait = durationOf(start - plan_->first, format());
  if (!GST_CLOCK_TIME_IS_VALID(own)) {
    time_.announceHole(time_.reached(0), toClockTime(parcel.overdue) + wait);
  } else {
    const bool isLate = resumed > after(own, shift_ > 0 ? 0 : toClockTime(plan_->latency));
    shift_ = isLate ? resumed + wait - own : 0;
  }
}

void Feed::follow(const Placement& placement) {
  const bool begins = !time_.isRunning();
  time_.follow(placement, durationOf(taken_, format()));
  Notice& notice = addNotice(addChange(Kind::Note), Notice::Kind::Place);
  notice.timeline = time_.timeline();
  notice.placement = placement;
  notice.placement.resync &= !begins;
}

void Feed::endRun(bool isBreak, std::optional<GstClockTime> room) {
  if (!time_.isRunning()) return;
  const GstClockTime taken = durationOf(taken_, format());
  const Timeline& timeline = time_.timeline();
  if (const GstClockTime stop = timeline.segment.stop; stopsOnRequest_) {
    room = std::min(room.value_or(GST_CLOCK_TIME_NONE),
                    stop - std::min(stop, timeline.timeAfter(taken)));
  }
  time_.endRun(taken, std::min(plan_->chain.most.tail, room.value_or(GST_CLOCK_TIME_NONE)));
  SlotChange& change = addChange(Kind::End);
  if (room) change.longestSeconds = static_cast<double>(after(taken, *room)) / GST_SECOND;
  Notice& notice = addNotice(change, Notice::Kind::End);
  notice.timeline = timeline;
  notice.isBreak = isBreak;

  freeAt_ = at_ + plan_->quietFrames;
  forgetRun();
}

void Feed::forgetRun() {
  isPlaced_ = isJudged_ = false;
  taken_ = next_ = 0;
  lastFrames_.reset();
  keptOfEarlierRuns_ = kept_.size();
  runHasEnded_ = true;
}

std::int64_t Feed::firstKept() const {
  return keptOfEarlierRuns_ < kept_.size() ? kept_[keptOfEarlierRuns_].first : taken_;
}

std::int64_t Feed::firstNeeded(const Plan& plan) const {
  const std::int64_t period = plan.chain.period;
  return std::max<std::int64_t>(taken_ - plan.historyFrames, 0) / period * period;
}

// The run stays open, and `resume` takes it up again.
void Feed::cut() {
  addChange(Kind::Cut);
  isPlaced_ = false;
  freeAt_ = at_ + plan_->quietFrames;
}

// The elements have forgotten the run, so they get as much of it again as they can remember.
bool Feed::resume() {
  const std::int64_t start = nextStart();
  const std::int64_t period = plan_->chain.period;
  // The period may have changed meanwhile.
  const std::int64_t earliest = (firstKept() + period - 1) / period * period;
  const bool hasEnough = !isHeld() && inbox_.canFill(plan_->end - plan_->first);
  if (start >= plan_->end || !(hasEnough || plan_->restarts)) return false;
  at_ = start;
  next_ = std::min(std::max(firstNeeded(*plan_), earliest), taken_);
  isPlaced_ = true;
  addChange(Kind::Resume).count = next_;
  return true;
}

bool Feed::repeat() {
  const auto own = kept_.begin() + static_cast<std::ptrdiff_t>(keptOfEarlierRuns_);
  const Kept& kept = *std::ranges::upper_bound(own, kept_.end(), next_, {}, &Kept::end);
  const std::size_t skipped = (next_ - kept.first) * plan_->format.frameBytes();
  addPiece(kept.data != nullptr ? kept.data + skipped : nullptr,
           std::min(kept.end - next_, plan_->end - at_));
  return at_ < plan_->end || next_ == taken_;
}

void Feed::releaseBuffers(const Plan& plan) {
  if (std::exchange(runHasEnded_, false)) inbox_.handBack(nullptr);
  for (; keptOfEarlierRuns_ > 0; --keptOfEarlierRuns_) kept_.pop_front();
  const std::int64_t needed = keepsHistory_ ? firstNeeded(plan) : taken_;
  while (!kept_.empty() && kept_.front().end <= needed) {
    ParcelPtr& parcel = kept_.front().parcel;
    // A source may be waiting for a buffer from its pool.
    if (parcel.use_count() == 1 && parcel->buffer->pool == nullptr)
      inbox_.handBack(std::move(parcel));
    kept_.pop_front();
  }
}

void Feed::addPiece(const std::byte* data, std::int64_t frames) {
  if (data != nullptr) {
    filling_->pieces.push_back({data, slot_, at_ - plan_->first, frames});
    prefetch(data, frames * plan_->format.frameBytes());
  }
  at_ += frames;
  next_ += frames;
}

SlotChange& Feed::addChange(Kind kind) {
  return filling_->changes.emplace_back(kind, slot_, at_ - plan_->origin);
}

Notice& Feed::addNotice(SlotChange& change, Notice::Kind kind) {
  const auto notice = std::make_shared<Notice>(kind, ticket_, flushes_);
  change.note = notice;
  return *notice;
}

}  // namespace cudadsp::gst::batch
