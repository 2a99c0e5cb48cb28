// Streams that each have a live source and a sink, and share one chain.
#include "benchmarks/native/batch.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <thread>

#include "plugins/common/memory.h"

namespace cudadsp::bench {
namespace {

using gst::Owned;

constexpr GstClockTime kTickTime = std::chrono::nanoseconds(kTick).count();

// The clock's times between which the frames count that are stamped there.
struct Window {
  std::atomic<GstClockTime> start = GST_CLOCK_TIME_NONE;
  std::atomic<GstClockTime> end = GST_CLOCK_TIME_NONE;
};

// Returns once `isDone`, or after that long.
template <class IsDone>
void waitFor(std::chrono::seconds longest, const IsDone& isDone) {
  const auto limit = std::chrono::steady_clock::now() + longest;
  while (!isDone() && std::chrono::steady_clock::now() < limit) std::this_thread::sleep_for(kTick);
}

Owned<GstElement> make(const char* factory) {
  return Owned<GstElement>(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(factory, nullptr))));
}

GstPad* onlyPad(const GList* pads) { return GST_PAD(pads->data); }

void link(GstPad* source, GstPad* sink) {
  gst_pad_link_full(source, sink, GST_PAD_LINK_CHECK_NOTHING);
}

// Its elements lie in no bin, whose own work for each child would only lengthen the start.
class LiveStream {
 public:
  LiveStream(const BatchRun& run, const BatchChain* chain, int slot, const Window& window)
      : run_(run), window_(window), tone_(slot % run.tones), checks_(chain != nullptr) {
    g_object_set(source_.get(), "is-live", TRUE, "samplesperbuffer", kTickFrames, "volume", 0.5,
                 "freq", run.frequencies[tone_], nullptr);
    g_object_set(filter_.get(), "caps", parseCapsText(kToneCaps).get(), nullptr);
    g_object_set(sink_.get(), "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
    link(onlyPad(source_->srcpads), onlyPad(filter_->sinkpads));
    GstPad* end = onlyPad(sink_->sinkpads);
    if (chain != nullptr) {
      const auto request = [&](const char* element, const char* prefix) {
        return Owned<GstPad>(
            gst_element_request_pad_simple(chain->element(element), concat(prefix, slot).c_str()));
      };
      link(request("out", "src_").get(), end);
      link(onlyPad(filter_->srcpads), request("in", "sink_").get());
    } else {
      link(onlyPad(filter_->srcpads), end);
    }
    gst_pad_add_probe(end, GST_PAD_PROBE_TYPE_BUFFER, onBuffer, this, nullptr);
  }
  LiveStream(const LiveStream&) = delete;
  LiveStream& operator=(const LiveStream&) = delete;
  ~LiveStream() { setState(GST_STATE_NULL); }

  void play(GstClock* clock, GstClockTime baseTime) {
    clock_ = clock;
    baseTime_ = baseTime;
    gst_element_set_clock(source_.get(), clock);
    gst_element_set_base_time(source_.get(), baseTime);
    setState(GST_STATE_PLAYING);
  }

  void setState(GstState state) const {
    for (const auto* element : {&sink_, &filter_, &source_})
      gst_element_set_state(element->get(), state);
  }
  void pauseSource() const { gst_element_set_state(source_.get(), GST_STATE_PAUSED); }

  [[nodiscard]] bool isOnTime() const { return isOnTime_; }
  [[nodiscard]] bool isThrough() const { return isThrough_; }

  // Frames that never came are late too.
  void addTo(BatchRun& run) const {
    if (!latency_) throw Error("a stream gave no output");
    const std::int64_t due = std::chrono::seconds(run.seconds) / kTick;
    run.frames += frames_;
    run.lateFrames += lateFrames_ + std::max<std::int64_t>(due - frames_, 0);
    run.delay = std::max(run.delay, 1e-9 * static_cast<double>(longestDelay_));
    run.error = std::max<double>(run.error, error_);
  }

 private:
  static GstPadProbeReturn onBuffer(GstPad* pad, GstPadProbeInfo* info, gpointer self) {
    static_cast<LiveStream*>(self)->read(pad, gst_pad_probe_info_get_buffer(info));
    return GST_PAD_PROBE_OK;
  }

  void read(GstPad* pad, GstBuffer* buffer) {
    if (!latency_) {
      const Owned<GstQuery> query(gst_query_new_latency());
      gst_pad_peer_query(pad, query.get());
      gst_query_parse_latency(query.get(), nullptr, &latency_.emplace(), nullptr);
    }
    const GstClockTime start = baseTime_ + buffer->pts;
    const GstClockTimeDiff delay =
        GST_CLOCK_DIFF(start + *latency_, gst_clock_get_internal_time(clock_));
    isOnTime_.store(delay <= kDeadline, std::memory_order_relaxed);
    isThrough_.store(start >= window_.end, std::memory_order_relaxed);
    const gst::ReadMapping mapping(buffer);
    const std::size_t frames = checks_ ? mapping.bytes().size() / (kBands * sizeof(float)) : 1;
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const GstClockTime sinceStart = frame * kTickTime;
      if (start + sinceStart < window_.start || start + sinceStart >= window_.end) continue;
      const GstClockTimeDiff own = delay - static_cast<GstClockTimeDiff>(sinceStart);
      ++frames_;
      lateFrames_ += own > kDeadline ? 1 : 0;
      longestDelay_ = std::max(longestDelay_, own);
      if (!checks_ || buffer->offset + frame < kSettlingFrames) continue;
      const auto* bands = reinterpret_cast<const float*>(mapping.bytes().data()) + frame * kBands;
      error_ = std::max(error_, run_.errorOf(bands, tone_));
    }
  }

  const BatchRun& run_;
  const Window& window_;
  std::int64_t tone_;
  bool checks_;
  Owned<GstElement> source_ = make("audiotestsrc");
  Owned<GstElement> filter_ = make("capsfilter");
  Owned<GstElement> sink_ = make("fakesink");
  GstClock* clock_ = nullptr;
  GstClockTime baseTime_ = 0;
  std::optional<GstClockTime> latency_;
  std::atomic<bool> isOnTime_ = false;
  std::atomic<bool> isThrough_ = false;  // the window
  std::int64_t frames_ = 0;
  std::int64_t lateFrames_ = 0;
  GstClockTimeDiff longestDelay_ = -GST_SECOND;
  float error_ = 0;
};

}  // namespace

// Counts from when every stream has got over its start, or else from three seconds after that.
extern "C" std::int64_t benchBatchLive(BatchRun* run) {
  return entry([&] {
    const std::unique_ptr<GstClock, void (*)(gpointer)> clock(gst_system_clock_obtain(),
                                                              gst_object_unref);
    Window window;
    std::deque<LiveStream> streams;
    std::optional<BatchChain> chain;
    if (*run->chain != '\0') chain.emplace(run->chain);
    for (int slot = 0; slot < run->streams; ++slot) {
      streams.emplace_back(*run, chain ? &*chain : nullptr, slot, window);
    }
    for (LiveStream& stream : streams) stream.play(clock.get(), gst_clock_get_time(clock.get()));
    std::this_thread::sleep_for(kSettlingFrames * kTick);
    waitFor(std::chrono::seconds(3),
            [&] { return std::ranges::all_of(streams, &LiveStream::isOnTime); });

    if (chain) chain->addCountsTo(*run, -1);
    const double start = cpuSeconds();
    window.start = gst_clock_get_time(clock.get()) + kTickTime;
    window.end = window.start + run->seconds * GST_SECOND;
    std::this_thread::sleep_for(std::chrono::seconds(run->seconds));
    run->cpuSeconds = cpuSeconds() - start;
    waitFor(std::chrono::seconds(1),
            [&] { return std::ranges::all_of(streams, &LiveStream::isThrough); });
    if (chain) {
      chain->addCountsTo(*run, 1);
      chain->throwAnyError();
      chain->stop();
    }
    for (const LiveStream& stream : streams) stream.pauseSource();
    for (const LiveStream& stream : streams) stream.setState(GST_STATE_NULL);
    run->delay = -1;
    for (const LiveStream& stream : streams) stream.addTo(*run);
    return 0;
  });
}

}  // namespace cudadsp::bench
