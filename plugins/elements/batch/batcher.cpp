// The part of Batcher that decides when a batch is made.
#include "plugins/elements/batch/batcher.h"

#include <algorithm>
#include <utility>

#include "plugins/base/file_jobs.h"
#include "plugins/base/processor.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst::batch {
namespace {

using std::chrono::milliseconds;

constexpr GstClockTime kUsualBatch = 10 * GST_MSECOND;
constexpr std::size_t kLargestUsualBytes = std::size_t{32} << 20;
constexpr std::int64_t kMostBatchesInOne = 8;
constexpr std::size_t kLargestBytes = std::size_t{4} << 30;
constexpr GstClockTime kLongestFileBatch = GST_SECOND / 2;
constexpr std::size_t kFileBatchBytes = std::size_t{4} << 20;
// As a queue holds by default.
constexpr GstClockTime kLongestQueue = GST_SECOND;
constexpr std::size_t kLargestQueueBytes = std::size_t{10} << 20;
constexpr GstClockTime kLongestPatience = 3600 * GST_SECOND;

Settings checked(Settings settings) {
  settings.checkRanges();
  return settings;
}

std::int64_t framesThatFit(std::size_t bytes, const StoredFormat& format) {
  return static_cast<std::int64_t>(bytes / format.frameBytes());
}

}  // namespace

Batcher::Batcher(GstElement* owner, GstPad* srcPad, SharedState& shared, Sources& sources)
    : owner_(owner),
      srcPad_(srcPad),
      shared_(shared),
      sources_(sources),
      settings_(checked(shared.settings())),
      patience_(std::chrono::nanoseconds(std::min(settings_[kLatency], kLongestPatience))),
      link_(std::make_shared<Link>(chooseDevice(owner, settings_))),
      allocator_(makeAllocator(link_, owner)),
      describer_(settings_[kSlots]) {
  for (int slot = 0; slot < settings_[kSlots]; ++slot) feeds_.emplace_back(board_, slot);

  shared_.setLink(link_);
  sources_.forgetLatency();
  thread_ = std::thread([this] { run(); });
}

Batcher::~Batcher() { stop(); }

void Batcher::stop() {
  if (!thread_.joinable()) return;
  stops_ = true;
  board_.wake();
  thread_.join();
  shared_.setLink(nullptr);
}

std::int64_t Batcher::batchFramesFor(const StoredFormat& batch) const {
  const StreamFormat& stream = batch.stream;
  if (const int samples = settings_[kBatchFrames]; samples > 0) {
    const std::int64_t frames = (samples - 1) / stream.samplesPerFrame() + 1;
    if (frames <= framesThatFit(kLargestBytes, batch)) return frames;
    throw SettingError("min-block=", samples, ": a batch of this input must not exceed ",
                       kLargestBytes, " bytes");
  }
  std::int64_t frames =
      std::min(framesIn(kUsualBatch, stream), framesThatFit(kLargestUsualBytes, batch));
  const auto readsAFile = [&](const Owned<GstPad>& pad) {
    return gatheringFor(pad.get(), srcPad_) == Gathering::AtOnce;
  };
  if (std::ranges::all_of(sources_.pads(), readsAFile)) {
    frames = std::max(frames, std::min(framesIn(kLongestFileBatch, stream),
                                       framesThatFit(kFileBatchBytes, batch)));
  }
  return std::max<std::int64_t>(frames, 1);
}

// A batch costs work for each slot, so live streams that are all behind get longer ones. Few
// lengths occur, since each has its own blocks in the pool.
std::int64_t Batcher::framesOfNextBatch() const {
  std::int64_t frames = plan_.batchFrames;
  if (!plan_.isLive || settings_[kBatchFrames] > 0) return frames;
  const std::int64_t most = std::min(
      {framesAtHand_, kMostBatchesInOne * frames, framesThatFit(kLargestUsualBytes, batchFormat_)});
  while (2 * frames <= most) frames *= 2;
  return frames;
}

StoredFormat Batcher::agreeOn(const StoredFormat& format) {
  if (const std::optional<StoredFormat> agreed = this->format()) return *agreed;
  const std::int64_t frames = batchFramesFor(batchFormatOf(format, slots()));
  const std::scoped_lock lock(mutex_);
  if (format_) return *format_;
  board_.batchFrames = frames;
  board_.mostFramesQueued = std::max(
      2 * frames,
      std::min(framesIn(kLongestQueue, format.stream), framesThatFit(kLargestQueueBytes, format)));
  return format_.emplace(format);
}

std::optional<StoredFormat> Batcher::format() const {
  const std::scoped_lock lock(mutex_);
  return format_;
}

bool Batcher::askIfLive(int slot) {
  const Sources::Latency own = sources_.latencyOf(slot);
  announce(sources_.latencyWith(own));
  return own.isLive;
}

Sources::Latency Batcher::latency() {
  Sources::Latency latency = sources_.latency();
  if (!latency.isLive) return latency;
  if (!board_.isLive.exchange(true)) reviewAll();
  {
    const std::scoped_lock lock(mutex_);
    announced_ = latency;
  }
  latency.least = after(after(latency.least, gathering_), settings_[kLatency]);
  return latency;
}

void Batcher::announce(Sources::Latency sources) {
  if (sources.isLive && !board_.isLive.exchange(true)) reviewAll();
  if (const std::scoped_lock lock(mutex_); std::exchange(announced_, sources) == sources) return;
  gst_element_post_message(owner_, gst_message_new_latency(GST_OBJECT_CAST(owner_)));
}

void Batcher::setPlaying(bool plays) {
  const std::scoped_lock lock(mutex_);
  if (plays && pausedAt_) {
    const Clock::duration pause = board_.now() - *pausedAt_;
    for (Feed& feed : feeds_) feed.inbox().postpone(pause);
  }
  pausedAt_ = board_.now();
  board_.isPlaying = plays;
}

void Batcher::restart() {
  board_.restarts = true;
  reviewAll();
}

void Batcher::reviewAll() {
  for (Feed& feed : feeds_) feed.inbox().review();
}

void Batcher::fail(GstFlowReturn flow) {
  board_.flow = flow;
  reviewAll();
}

void Batcher::run() noexcept {
  pthread_setname_np(pthread_self(), "cudabatch");
  try {
    while (awaitReadySlot()) {
      if (!isSurveyed_) {
        prepareRun();
        if (board_.standings().ready == 0) continue;
      }
      awaitOtherSlots();
      if (!stops_) makeBatch();
    }
  } catch (const std::exception& error) {
    postError(owner_, error);
    fail(GST_FLOW_ERROR);
  }
}

bool Batcher::awaitReadySlot() {
  std::unique_lock lock(board_.mutex);
  const auto hasWork = [&] { return stops_ || board_.standings().ready > 0; };
  if (!hasWork()) {
    board_.news.wait(lock, hasWork);
    readySince_ = board_.now();
  }
  return !stops_ && board_.flow == GST_FLOW_OK;
}

// A stream is late only while another has its frames ready.
void Batcher::awaitOtherSlots() {
  constexpr milliseconds kTimersError{2};
  constexpr milliseconds kLongestWait{100};
  const auto isComplete = [&] { return stops_ || board_.standings().awaited == 0; };
  const auto waitUntil = [&](Clock::time_point limit) {
    std::unique_lock lock(board_.mutex);
    while (!isComplete()) {
      const Clock::duration left = limit - board_.now();
      if (left.count() <= 0) return false;
      board_.news.wait_for(lock, left);
    }
    return true;
  };
  Clock::time_point limit = board_.isLive
                                ? std::max(readySince_ + patience_, board_.now() + patience_ / 4)
                                : board_.now() + kLongestWait;
  while (!waitUntil(limit)) {
    // If this thread was kept from running, so may the sources have been.
    if (board_.now() > limit + kTimersError && waitUntil(board_.now() + patience_ / 2)) return;
    const Clock::time_point now = board_.now();
    limit = std::max(excuseOverdueSlots(now).value_or(now + kLongestWait), now + milliseconds{1});
  }
}

std::optional<Clock::time_point> Batcher::excuseOverdueSlots(Clock::time_point now) {
  std::optional<Clock::time_point> next;
  for (Feed& feed : feeds_) {
    if (const auto limit = feed.inbox().excuseIfOverdue(now, readySince_, patience_)) {
      next = std::min(next.value_or(*limit), *limit);
    }
  }
  return next;
}

}  // namespace cudadsp::gst::batch
