// The part of Batcher that makes batches and sends them, in runs that last while any slot is busy.
#include <algorithm>
#include <iterator>
#include <utility>

#include "gpucore/runtime/workers.h"
#include "plugins/base/pads.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/messages.h"
#include "plugins/elements/batch/batcher.h"
#include "plugins/elements/batch/pads.h"

namespace cudadsp::gst::batch {
namespace {

// Whole lines of the cache in every frame, so that threads share none.
constexpr int kSlotsInAGroup = 64;
// What a slot costs, as so many bytes to copy.
constexpr std::size_t kBytesForASlot = 1024;
constexpr std::size_t kLeastBytesForAWorker = 512 << 10;
// Of the input that is kept to take a run up again.
constexpr GstClockTime kLongestHistory = 60 * GST_SECOND;
constexpr std::size_t kMostBytesOfLiveHistory = std::size_t{1} << 30;

}  // namespace

void Batcher::sendAhead(SlotFlush flush) {
  const std::shared_lock lock(reopening_);
  gst_pad_push_event(srcPad_, std::move(flush).toEvent().release());
}

void Batcher::prepareRun() {
  if (std::exchange(hasEnded_, false)) {
    if (mayReopenSinks(srcPad_, plan_.first > 0)) {
      const std::scoped_lock lock(reopening_);
      reopenSinks(srcPad_);
    }
    hasStarted_ = false;
    formatIsSent_ = false;
  }
  if (!std::exchange(hasStarted_, true)) {
    const Owned<gchar> id(g_strdup_printf("cudabatch-%08x", g_random_int()));
    GstEvent* start = gst_event_new_stream_start(id.get());
    gst_event_set_group_id(start, gst_util_group_id_next());
    gst_pad_push_event(srcPad_, start);
    announce(sources_.latency());
  }
  const std::optional<StoredFormat> agreed = format();
  if (!agreed) return;
  if (!std::exchange(formatIsSent_, true)) sendFormat(*agreed);
  survey();
  reviewAll();
}

void Batcher::sendFormat(const StoredFormat& format) {
  plan_.format = format;
  batchFormat_ = batchFormatOf(format, slots());
  // Caps that are refused show in the flow of the first batch.
  gst_pad_push_event(srcPad_, gst_event_new_caps(makeCaps(batchFormat_).get()));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(srcPad_, gst_event_new_segment(&segment));
}

void Batcher::survey() {
  const StreamFormat& stream = plan_.format.stream;
  Survey& chain = plan_.chain = {.slots = slots()};
  chain.askPeerOf(srcPad_);
  plan_.quietFrames = framesIn(chain.most.quiet, stream) + 1;
  plan_.historyFrames = framesIn(std::min(chain.most.history, kLongestHistory), stream) + 1;
  board_.isFilter = chain.most.isFilter;
  isSurveyed_ = true;

  const std::int64_t frames = plan_.batchFrames = board_.batchFrames;
  const GstClockTime gathering =
      durationOf(frames + (frames % chain.period != 0 ? chain.period : 0), stream);
  if (gathering_.exchange(gathering) != gathering && board_.isLive) {
    gst_element_post_message(owner_, gst_message_new_latency(GST_OBJECT_CAST(owner_)));
  }
  planReplays();
}

void Batcher::planReplays() {
  // Half of the latency is for lag, and the rest for the work.
  Pacer::Terms terms{.batch = plan_.lengthOf(plan_.batchFrames),
                     .tolerance = std::chrono::nanoseconds(gathering_) +
                                  std::max(patience_ / 2, plan_.lengthOf(plan_.batchFrames) / 2),
                     .latency = patience_};
  if (plan_.chain.most.history <= kLongestHistory &&
      std::cmp_less_equal(plan_.historyFrames,
                          kMostBytesOfLiveHistory / batchFormat_.frameBytes())) {
    terms.replay = plan_.lengthOf(plan_.quietFrames + plan_.historyFrames);
  }
  plan_.pacer.setTerms(terms);
  const Survey::Needs& chain = plan_.chain.most;
  const bool needsLeadIn = terms.replay && !chain.isFilter && chain.leadIn > 0;
  plan_.leadInFrames = needsLeadIn ? framesIn(chain.leadIn, plan_.format.stream) : 0;
}

void Batcher::makeBatch() {
  // A format that came meanwhile has to be sent first.
  if (!isSurveyed_ && format()) return;
  const Clock::time_point start = board_.now();
  if (const GstClockTime extra = extraDrain_.exchange(0); extra > 0) {
    const std::int64_t frames = framesIn(extra, plan_.format.stream) + 1;
    plan_.chain.most.quiet += extra;
    plan_.quietFrames += frames;
    plan_.historyFrames += frames;
    for (Feed& feed : feeds_) feed.lengthenDrain(plan_.first, frames);
    planReplays();
  }
  plan_.isLive = board_.isLive;
  plan_.restarts = board_.restarts;
  plan_.end = plan_.first + (isSurveyed_ ? framesOfNextBatch() : 0);
  const Clock::duration length = plan_.lengthOf(plan_.end - plan_.first);
  plan_.front = plan_.pacer.front();
  if (plan_.front) *plan_.front += length;
  BufferPtr samples;
  if (isSurveyed_) {
    samples = Buffer::forHost(link_, (plan_.end - plan_.first) * batchFormat_.frameBytes());
  }
  Filling all = fill(samples ? samples->map(Buffer::Access::Write) : nullptr);
  board_.word += all.standings;
  framesAtHand_ = all.pacing.framesAtHand != INT64_MAX ? all.pacing.framesAtHand : 0;
  lateStreams_ += all.lateStreams;
  if (!all.changes.empty()) {
    describer_.add(all.changes);
    const double quiet = static_cast<double>(plan_.chain.most.quiet) / GST_SECOND;
    gst_pad_push_event(srcPad_,
                       BatchChanges{slots(), quiet, std::move(all.changes)}.toEvent().release());
  }
  if (all.needsBatch) push(std::move(samples));
  plan_.pacer.follow(all.pacing, length, start, board_.now());
  const bool someAreOut = plan_.pacer.catchesUp() || all.pacing.setAside > 0;
  board_.catchesUpSince =
      someAreOut ? std::min(board_.catchesUpSince.load(), start) : Clock::time_point::max();
  catchUps_ = plan_.pacer.catchUps();
  if (plan_.pacer.catchesUp()) framesAtHand_ = std::min(framesAtHand_, plan_.quietFrames);
  if (all.needsMore) return;
  plan_.pacer.endRun(all.pacing);
  endRun(all.openStreams == 0 && all.endedStreams > 0);
}

Filling Batcher::fill(std::byte* batch) {
  const std::int64_t frames = plan_.end - plan_.first;
  const std::size_t groupBytes =
      kSlotsInAGroup * (kBytesForASlot + frames * plan_.format.frameBytes());
  groups_.resize((slots() + kSlotsInAGroup - 1) / kSlotsInAGroup);
  const auto fillGroup = [&](int group) {
    const int first = group * kSlotsInAGroup;
    const int end = std::min(first + kSlotsInAGroup, slots());
    Filling& filling = groups_[group] = {.pieces = std::move(groups_[group].pieces)};
    filling.pieces.clear();
    for (int slot = first; slot < end; ++slot) {
      if (slot + 2 < end) prefetch(&feeds_[slot + 2], sizeof(Feed));
      if (slot + 1 < end) feeds_[slot + 1].prefetchParts();
      feeds_[slot].fill(plan_, filling);
    }
    interleave(filling.pieces, plan_.format, {batch, frames, slots(), first, end});
    for (int slot = first; slot < end; ++slot) feeds_[slot].releaseBuffers(plan_);
  };
  parallelFor(std::ssize(groups_),
              static_cast<std::int64_t>(kLeastBytesForAWorker / groupBytes) + 1,
              [&](std::int64_t first, std::int64_t end) {
                for (; first < end; ++first) fillGroup(static_cast<int>(first));
              });

  Filling all;
  for (Filling& group : groups_) {
    std::ranges::move(group.changes, std::back_inserter(all.changes));
    all.standings += group.standings;
    all.pacing.add(group.pacing);
    all.needsBatch |= group.needsBatch;
    all.needsMore |= group.needsMore;
    all.openStreams += group.openStreams;
    all.endedStreams += group.endedStreams;
    all.lateStreams += group.lateStreams;
  }
  return all;
}

void Batcher::push(BufferPtr samples) {
  const StreamFormat& stream = batchFormat_.stream;
  const std::int64_t first = plan_.first - plan_.origin;
  const std::int64_t frames = plan_.end - plan_.first;
  Owned<GstBuffer> buffer = wrapBuffer(allocator_.get(), std::move(samples));
  if (first == 0) {
    gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    const GstClockTime now = gst_element_get_current_running_time(owner_);
    if (plan_.isLive && GST_CLOCK_TIME_IS_VALID(now)) {
      runStart_ = now - std::min(now, durationOf(frames, stream));
    }
  }
  stampBuffer(
      buffer.get(),
      {runStart_ + durationOf(first, stream), runStart_ + durationOf(first + frames, stream)},
      first, frames);
  describer_.describe(buffer.get(), frames, stream);
  plan_.first = plan_.end;
  shared_.framesIn += frames;
  shared_.framesOut += frames;

  const GstFlowReturn flow = gst_pad_push(srcPad_, buffer.release());
  if (flow == GST_FLOW_OK) return;
  // The sources may have no buffer left whose flow would tell of this.
  if (flow == GST_FLOW_NOT_LINKED || (flow < GST_FLOW_EOS && flow != GST_FLOW_ERROR)) {
    GST_ELEMENT_FLOW_ERROR(owner_, flow);
  }
  fail(flow);
  if (flow == GST_FLOW_EOS) gst_pad_push_event(srcPad_, gst_event_new_eos());
}

void Batcher::endRun(bool isLast) {
  if (isLast || isSurveyed_) {
    gst_pad_push_event(srcPad_, isLast ? gst_event_new_eos() : makeEndRunEvent());
  }
  describer_.restart();
  runStart_ += durationOf(plan_.first - plan_.origin, plan_.format.stream);
  plan_.origin = plan_.first;
  hasEnded_ = isLast;
  isSurveyed_ = false;
  if (board_.restarts.exchange(false)) reviewAll();
}

}  // namespace cudadsp::gst::batch
