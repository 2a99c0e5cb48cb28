// Streams that each have a live source and a sink, and share one chain.
#include "benchmarks/native/batch.h"

#include <atomic>
#include <deque>
#include <optional>
#include <thread>

namespace cudadsp::bench {
namespace {

using gst::Owned;

// A sink's default processing-deadline, which it adds to the latency that elements report.
constexpr GstClockTimeDiff kDeadline = 20 * GST_MSECOND;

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
  LiveStream(const BatchRun& run, const BatchChain* chain, int slot,
             const std::atomic<bool>& counts)
      : run_(run), counts_(counts), tone_(slot % run.tones), checks_(chain != nullptr) {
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

  void addTo(BatchRun& run) const {
    if (frames_ == 0) throw Error("a stream gave no output");
    run.frames += frames_;
    run.lateFrames += lateFrames_;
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
    GstMapInfo map;
    if (!counts_ || gst_buffer_map(buffer, &map, GST_MAP_READ) == FALSE) return;
    const std::size_t frames = checks_ ? map.size / (kBands * sizeof(float)) : 1;
    for (std::size_t frame = 0; frame < frames && checks_; ++frame) {
      if (buffer->offset + frame < kSettlingFrames) continue;
      const float* bands = reinterpret_cast<const float*>(map.data) + frame * kBands;
      error_ = std::max(error_, run_.errorOf(bands, tone_));
    }
    gst_buffer_unmap(buffer, &map);
    const GstClockTimeDiff delay =
        GST_CLOCK_DIFF(baseTime_ + buffer->pts + *latency_, gst_clock_get_internal_time(clock_));
    frames_ += static_cast<std::int64_t>(frames);
    lateFrames_ += delay > kDeadline ? static_cast<std::int64_t>(frames) : 0;
    longestDelay_ = std::max(longestDelay_, delay);
  }

  const BatchRun& run_;
  const std::atomic<bool>& counts_;
  std::int64_t tone_;
  bool checks_;
  Owned<GstElement> source_ = make("audiotestsrc");
  Owned<GstElement> filter_ = make("capsfilter");
  Owned<GstElement> sink_ = make("fakesink");
  GstClock* clock_ = nullptr;
  GstClockTime baseTime_ = 0;
  std::optional<GstClockTime> latency_;
  std::int64_t frames_ = 0;
  std::int64_t lateFrames_ = 0;
  GstClockTimeDiff longestDelay_ = -GST_SECOND;
  float error_ = 0;
};

}  // namespace

// Counts from a second after the last stream has started.
extern "C" std::int64_t benchBatchLive(BatchRun* run) {
  return entry([&] {
    const std::unique_ptr<GstClock, void (*)(gpointer)> clock(gst_system_clock_obtain(),
                                                              gst_object_unref);
    std::atomic<bool> counts = false;
    std::deque<LiveStream> streams;
    std::optional<BatchChain> chain;
    if (*run->chain != '\0') chain.emplace(run->chain);
    for (int slot = 0; slot < run->streams; ++slot) {
      streams.emplace_back(*run, chain ? &*chain : nullptr, slot, counts);
    }
    for (LiveStream& stream : streams) stream.play(clock.get(), gst_clock_get_time(clock.get()));
    std::this_thread::sleep_for(std::chrono::seconds(1));

    run->holes = chain ? -chain->holes() : 0;
    const double start = cpuSeconds();
    counts = true;
    std::this_thread::sleep_for(std::chrono::seconds(run->seconds));
    counts = false;
    run->cpuSeconds = cpuSeconds() - start;
    if (chain) {
      run->holes += chain->holes();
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
