// Many separate live pipelines, and how long after its time each one's output can be read.
#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>
#include <span>
#include <thread>

#include "benchmarks/native/batch.h"
#include "benchmarks/native/entry.h"

namespace cudadsp::bench {

// As ctypes lays it out in product.py.
struct LiveRun {
  const char* description;  // of floats, and ending in a sink named "end"
  std::int64_t pipelines;
  std::int64_t seconds;
  // The rest is set.
  std::int64_t buffers;
  std::int64_t lateBuffers;
  double longestDelay;  // in seconds
  double leastPeak;     // of the buffers' largest numbers
  double greatestPeak;
};

namespace {

using gst::Owned;

class LivePipeline {
 public:
  LivePipeline(const char* description, const std::atomic<bool>& counting) : counting_(counting) {
    GError* error = nullptr;
    pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(description, &error))));
    if (error != nullptr) throw Error(Owned<GError>(error)->message);
    const Owned<GstElement> sink(gst_bin_get_by_name(GST_BIN(pipeline_.get()), "end"));
    const Owned<GstPad> pad(gst_element_get_static_pad(sink.get(), "sink"));
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, onBuffer, this, nullptr);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }
  LivePipeline(const LivePipeline&) = delete;
  LivePipeline& operator=(const LivePipeline&) = delete;
  ~LivePipeline() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  void stopAndAddTo(LiveRun& run) const {
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
    if (own_.buffers == 0) throw Error("a pipeline gave no output");
    run.buffers += own_.buffers;
    run.lateBuffers += own_.lateBuffers;
    run.longestDelay = std::max(run.longestDelay, own_.longestDelay);
    run.leastPeak = std::min(run.leastPeak, own_.leastPeak);
    run.greatestPeak = std::max(run.greatestPeak, own_.greatestPeak);
  }

 private:
  static GstPadProbeReturn onBuffer(GstPad* pad, GstPadProbeInfo* info, gpointer self) {
    static_cast<LivePipeline*>(self)->read(pad, gst_pad_probe_info_get_buffer(info));
    return GST_PAD_PROBE_OK;
  }

  void read(GstPad* pad, GstBuffer* buffer) {
    GstMapInfo map;
    if (gst_buffer_map(buffer, &map, GST_MAP_READ) == FALSE) return;
    const GstClockTime readable = gst_element_get_current_running_time(pipeline_.get());
    const double peak = std::ranges::max(
        std::span(reinterpret_cast<const float*>(map.data), map.size / sizeof(float)));
    gst_buffer_unmap(buffer, &map);
    if (!counting_) return;
    if (own_.buffers++ == 0) {
      const Owned<GstQuery> query(gst_query_new_latency());
      gst_pad_peer_query(pad, query.get());
      gst_query_parse_latency(query.get(), nullptr, &latency_, nullptr);
    }
    const GstClockTimeDiff delay = GST_CLOCK_DIFF(buffer->pts + latency_, readable);
    own_.lateBuffers += delay > kDeadline ? 1 : 0;
    own_.longestDelay = std::max(own_.longestDelay, 1e-9 * static_cast<double>(delay));
    if (buffer->offset < kSettlingFrames) return;
    own_.leastPeak = std::min(own_.leastPeak, peak);
    own_.greatestPeak = std::max(own_.greatestPeak, peak);
  }

  const std::atomic<bool>& counting_;
  Owned<GstElement> pipeline_;
  GstClockTime latency_ = 0;
  LiveRun own_{.longestDelay = -1, .leastPeak = std::numeric_limits<double>::infinity()};
};

}  // namespace

// Counts from a second after the last pipeline has started.
extern "C" std::int64_t benchLive(LiveRun* run) {
  return entry([&] {
    std::atomic<bool> counting = false;
    std::deque<LivePipeline> all;
    for (std::int64_t i = 0; i < run->pipelines; ++i) all.emplace_back(run->description, counting);
    std::this_thread::sleep_for(std::chrono::seconds(1));
    counting = true;
    std::this_thread::sleep_for(std::chrono::seconds(run->seconds));
    counting = false;
    run->longestDelay = -1;
    run->leastPeak = std::numeric_limits<double>::infinity();
    for (const LivePipeline& pipeline : all) pipeline.stopAndAddTo(*run);
    return 0;
  });
}

}  // namespace cudadsp::bench
