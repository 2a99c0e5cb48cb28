// The part of Feed that takes data, and begins and ends runs.
#include "plugins/elements/batch/feed.h"

#include <algorithm>
#include <utility>

namespace cudadsp::gst::batch {
namespace {

using Kind = SlotChange::Kind;

// A live stream that is this far behind, and cannot catch up, no longer pauses for a short hole.
constexpr GstClockTime kLongestBacklog = 200 * GST_MSECOND;
constexpr GstClockTime kJitter = 40 * GST_MSECOND;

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
    if (isPlaced_) pauseIfAsked();
    // Until the batch has a format, only streams that end without one go on.
    while ((plan.hasFormat() || inbox_.endsWithoutAFormat()) && step()) continue;

    if (plan.isLive && plan.hasFormat()) report(filling.pacing);
    keepsHistory_ = time_.isRunning() ? plan.keepsHistories() || plan.leadInFrames > 0 ||
                                            isHeld() || !isPlaced_ || next_ < taken_
                                      : leadIn_ > 0;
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
                           keepsHistory_ && next_ >= 0 && hasHistory(),
                           resumesAtOnce_,
                           isPlaced_ ? taken_ - next_ : 0};
  });
}

bool Feed::step() {
  if (time_.isRunning()) {
    if (!isPlaced_) return stepOutside();
    if (next_ < taken_) return repeat();
    if (plan_->restarts || taken_ >= lastFrames_.value_or(INT64_MAX))
      endRunForGood(plan_->restarts);
  }
  const ParcelPtr* front = inbox_.front();
  if (front == nullptr) {
    if (isPlaced_ && at_ < plan_->end) miss();
    return false;
  }
  if (!isPlaced_ && isHeld()) return false;
  if ((*front)->kind == Parcel::Kind::Data) return at_ < plan_->end && feed(*front);
  handle(**front);
  inbox_.pop();
  return true;
}

// The batch goes on without the stream. Only its next buffer tells whether its run does.
void Feed::miss() {
  const bool isOver = plan_->isLive && announcedHoleEndsRun();
  filling_->lateStreams += plan_->isLive ? 1 : 0;
  if (!isOver && hasHistory()) return cut();
  wasMissed_ = plan_->isLive && !isOver;
  endRun(true);
}

bool Feed::announcedHoleEndsRun() const {
  const Progress run = progress();
  return time_.announcedHole(run.taken) > run.memory.value_or(0);
}

Progress Feed::progress() const {
  if (!time_.isRunning()) return {};
  const Survey::Needs& chain = plan_->chain.most;
  return {durationOf(taken_, format()), durationOf(1, format()),
          chain.isFilter ? std::optional(chain.memory) : std::nullopt};
}

bool Feed::feed(const ParcelPtr& parcel) {
  if (time_.isRunning() && !isJudged_) judge(*parcel);
  if (!time_.isRunning() && !begin(*parcel)) return false;
  if (next_ < taken_) {
    isJudged_ = true;
    return true;
  }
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
  // Each new run waits for the slot to fall quiet, which adds to the backlog.
  if (placement.endsRun && plan_->isLive && !plan_->keepsHistories() && placement.room &&
      !time_.awaitsDataInNewSegment() &&
      framesIn(*placement.room, format()) < plan_->quietFrames + plan_->chain.period &&
      durationOf(inbox_.frames() - parcel.frames, format()) > kLongestBacklog) {
    placement.endsRun = false;
  }
  if (placement.endsRun) return endRun(true, placement.room);
  // A filter follows a jump among jittery timestamps. Its own are exact, so a transform sees a
  // hole.
  if (plan_->leadInFrames > 0 && placement.resync && placement.room > kJitter) {
    endRun(true, placement.room);
    holeIsJitter_ = true;
    return;
  }
  passWaitingEvents();
  if (placement.moves) return follow(placement);
  time_.follow(placement, durationOf(taken_, format()));
}

bool Feed::begin(Parcel& parcel) {
  if (plan_->restarts || plan_->pacer.catchesUp()) return false;
  if (leadIn_ > 0) checkLeadIn(parcel);
  // An element that takes only one channel, such as a tuner, starts afresh only with the batch.
  if (plan_->chain.slots == 1 && leadIn_ == 0 && at_ != plan_->origin) return false;
  const std::optional<std::int64_t> start = startInThisBatch();
  if (!start || !inbox_.canFill(plan_->end - *start - framesToRepeat())) return false;
  passWaitingEvents();
  if (std::exchange(wasMissed_, false)) shiftIfLate(parcel, *start);
  Placement placement = time_.judge(arrivalOf(parcel), {});
  enter(*start, Kind::Begin);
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
    const bool isLate =
        resumed > after(own, shift_ > 0 ? 0 : toClockTime(plan_->pacer.terms().latency));
    shift_ = isLate ? resumed + wait - own : 0;
  }
}

void Feed::follow(const Placement& placement) {
  const bool begins = !time_.isRunning();
  time_.follow(placement, durationOf(taken_, format()));
  SlotChange& change = addChange(Kind::Note);
  change.frame += std::max<std::int64_t>(-next_, 0);
  Notice& notice = addNotice(change, Notice::Kind::Place);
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
  leadIn_ = std::min(taken_ - firstKept(), plan_->leadInFrames);
  holeIsJitter_ = false;
  forgetRun();
}

void Feed::endRunForGood(bool isBreak) {
  endRun(isBreak);
  leadIn_ = 0;
}

void Feed::forgetRun() {
  for (Kept& kept : kept_) {
    kept.first -= taken_;
    kept.end -= taken_;
  }
  isPlaced_ = isJudged_ = resumesAtOnce_ = isSetAside_ = false;
  taken_ = next_ = 0;
  lastReset_ = INT64_MIN;
  lastFrames_.reset();
  runHasEnded_ = true;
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
