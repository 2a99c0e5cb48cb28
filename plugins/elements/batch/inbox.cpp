#include "plugins/elements/batch/inbox.h"

#include <algorithm>
#include <utility>

#include "plugins/base/pads.h"

namespace cudadsp::gst::batch {
namespace {

constexpr int kMostEvents = 1024;
// Setting a stream aside costs work, so a sink that is only a little behind is waited for.
constexpr std::chrono::milliseconds kPatienceWithASink{100};
// A stream's pace gives way by one part in so many to a buffer that comes after its time.
constexpr int kSteadiness = 64;
constexpr Standings kReady{.ready = 1};
constexpr Standings kAwaited{.awaited = 1};

}  // namespace

void Board::count(std::int64_t change) {
  if (change == 0) return;
  const std::int64_t before = word.fetch_add(change);
  const Standings old = Standings::of(before);
  const Standings now = Standings::of(before + change);
  if (now.ready > 0 && (old.ready == 0 || (now.awaited == 0 && old.awaited > 0))) wake();
}

void Board::wake() {
  {
    const std::scoped_lock lock(mutex);
  }
  news.notify_one();
}

bool Inbox::isFull() const { return frames_ >= board_.mostFramesQueued || others_ >= kMostEvents; }

void Inbox::account(const Parcel& parcel, int sign) {
  frames_ += sign * (parcel.frames - parcel.framesUsed);
  others_ += parcel.kind != Parcel::Kind::Data ? sign : 0;
  endings_ += parcel.ends == Parcel::Ends::AnyRun ? sign : 0;
  transformEndings_ += parcel.ends == Parcel::Ends::ATransformsRun ? sign : 0;
}

bool Inbox::post(ParcelPtr parcel, Clock::duration duration, Clock::duration patience) {
  ParcelPtr spent;  // freed after the lock
  std::unique_lock lock(mutex_);
  spent.swap(spent_);
  const bool isData = parcel->kind == Parcel::Kind::Data;
  if (isData || parcel->kind == Parcel::Kind::Event) {
    ++waiters_;
    room_.wait(lock, [&] {
      return isInterrupted_ || board_.flow != GST_FLOW_OK ||
             (isData ? !isFull() : others_ < kMostEvents);
    });
    --waiters_;
    if (isInterrupted_ || board_.flow != GST_FLOW_OK) return false;
  }
  if (isData) {
    followPace(*parcel, duration, patience);
    isLive_ = parcel->isLive;
    isExpected_ = true;
  } else if (parcel->kind == Parcel::Kind::Join) {
    due_.reset();
  } else if (parcel->ends == Parcel::Ends::AnyRun) {
    isExpected_ = false;
  }
  // A stream that has ended leaves with the next batch. To begin a run for it would send a query
  // just as the application stops, and the queue of GStreamer 1.22 may then never answer.
  if (lastWasEos_ && parcel->kind == Parcel::Kind::Leave) parcel->ends = Parcel::Ends::Nothing;
  lastWasEos_ = parcel->is(GST_EVENT_EOS);
  account(*parcel, 1);
  parcels_.push_back(std::move(parcel));
  restand();
  return true;
}

// The earliest pace holds, but for a clock that runs slow, or a pause that nobody waited for.
void Inbox::followPace(Parcel& parcel, Clock::duration duration, Clock::duration patience) {
  const Clock::time_point now = board_.now();
  const Clock::time_point due = due_.value_or(now);
  const Clock::duration overdue = parcel.overdue = now - due;
  const GstClockTime time = parcel.arrival.time;
  const bool followsOn = time <= after(nextTime_, kRounding);
  // Catching up holds the sources up. If that moved their pace, they would come back in the wrong
  // order, and have to catch up again.
  const bool wasHeldUp = followsOn && due + patience >= board_.catchesUpSince.load();
  const bool isJitter = overdue.count() > 0 && (overdue <= patience || wasHeldUp);
  due_ = (isJitter ? due + std::min(overdue, patience) / kSteadiness : now) + duration;
  nextTime_ = after(time, std::chrono::nanoseconds(duration).count());
}

void Inbox::setInterrupted(bool interrupted) {
  const std::scoped_lock lock(mutex_);
  isInterrupted_ = interrupted;
  room_.notify_all();
}

void Inbox::flush() {
  const std::scoped_lock lock(mutex_);
  // What lies before the user's Join is the end of the last user.
  const auto isJoin = [](const ParcelPtr& parcel) { return parcel->kind == Parcel::Kind::Join; };
  const auto own = std::find_if(parcels_.rbegin(), parcels_.rend(), isJoin).base();
  const auto isDiscarded = [&](const ParcelPtr& parcel) {
    GstEvent* event = parcel->event.get();
    if (parcel->kind == Parcel::Kind::Flush ||
        (outlastsFlush(event) && GST_EVENT_TYPE(event) != GST_EVENT_EOS)) {
      return false;
    }
    account(*parcel, -1);
    return true;
  };
  parcels_.erase(std::remove_if(own, parcels_.end(), isDiscarded), parcels_.end());
  parcels_.push_back(std::make_shared<Parcel>(Parcel::Kind::Flush, Parcel::Ends::AnyRun));
  account(*parcels_.back(), 1);
  due_.reset();
  isExpected_ = lastWasEos_ = false;
  isInterrupted_ = true;
  room_.notify_all();
  restand();
}

void Inbox::setExpected(bool expected) {
  const std::scoped_lock lock(mutex_);
  isExpected_ = expected;
  restand();
}

void Inbox::postpone(Clock::duration pause) {
  const std::scoped_lock lock(mutex_);
  if (due_) *due_ += pause;
}

void Inbox::review() {
  const std::scoped_lock lock(mutex_);
  if (waiters_ > 0) room_.notify_all();
  restand();
}

std::optional<Clock::time_point> Inbox::excuseIfOverdue(Clock::time_point now,
                                                        Clock::time_point othersReadySince,
                                                        Clock::duration latency) {
  const std::scoped_lock lock(mutex_);
  if (standing_ != kAwaited || !(heldSince_ || (board_.isLive && board_.isPlaying)))
    return std::nullopt;
  const Clock::time_point limit =
      heldSince_ ? *heldSince_ + kPatienceWithASink
                 : std::max(due_.value_or(othersReadySince), othersReadySince) + latency;
  if (now < limit) return limit;
  isExcused_ = true;
  restand();
  return std::nullopt;
}

void Inbox::handBack(ParcelPtr parcel) {
  const std::scoped_lock lock(mutex_);
  parcel.swap(spent_);
}

void Inbox::pop() {
  account(*parcels_.front(), -1);
  parcels_.pop_front();
}

void Inbox::use(std::int64_t frames) {
  Parcel& parcel = *parcels_.front();
  parcel.framesUsed += frames;
  frames_ -= frames;
  if (parcel.framesUsed == parcel.frames) pop();
}

bool Inbox::hasAnEnd() const {
  return endings_ > 0 || (transformEndings_ > 0 && !board_.isFilter) || others_ >= kMostEvents;
}

std::optional<Clock::time_point> Inbox::pace(const StreamFormat& format) const {
  if (!due_ || (!isLive_ && frames_ > board_.mostFramesQueued / 2)) return std::nullopt;
  return *due_ - std::chrono::nanoseconds(frames_ > 0 ? durationOf(frames_, format) : 0);
}

Standings Inbox::standing() const {
  const bool isLive = board_.isLive;
  const bool hasEnough = canFill(board_.batchFrames - progress_.framesToRepeat);
  if (board_.restarts) return progress_.isRunning || progress_.isDraining ? kReady : Standings{};
  if (progress_.isPlaced) {
    if (wantsToPause() ? isLive : hasEnough) return kReady;
    return isExcused_ ? Standings{} : kAwaited;
  }
  if (progress_.isDraining) return kReady;
  if (isHeld()) return {};
  // A sink may need a GAP to preroll.
  const bool passesAGap = (isLive || !progress_.isRunning) && endsInAGap();
  if (hasEnough || passesAGap || progress_.resumesAtOnce) return kReady;
  return isExpected_ && !isLive ? kAwaited : Standings{};
}

std::int64_t Inbox::updateStanding() {
  if (!progress_.isPlaced || !wantsToPause()) {
    heldSince_.reset();
  } else if (!heldSince_) {
    heldSince_ = board_.now();
  }
  const Standings now = standing();
  return now.word() - std::exchange(standing_, now).word();
}

}  // namespace cudadsp::gst::batch
