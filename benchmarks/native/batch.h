// What the two benchmarks of cudabatch share: streams of 16 kHz tones, in ticks of 10 ms.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>

#include "benchmarks/native/entry.h"

namespace cudadsp::bench {

// A sink's default processing-deadline, which it adds to the latency that elements report.
inline constexpr GstClockTimeDiff kDeadline = 20 * GST_MSECOND;

inline constexpr int kTickFrames = 160;
inline constexpr std::chrono::milliseconds kTick{10};
inline constexpr int kBands = 80;
// Until the high-pass has settled, a stream's frames are not those of a steady tone.
inline constexpr std::uint64_t kSettlingFrames = 30;
inline constexpr const char* kToneCaps =
    "audio/x-raw,format=F32LE,layout=interleaved,rate=16000,channels=1";

// As ctypes lays it out in rows/batch.py.
struct BatchRun {
  const char* chain;  // from cudabatch on; empty for sources and sinks alone
  std::int64_t streams;
  std::int64_t seconds;
  std::int64_t tones;
  const double* frequencies;
  // For each tone: its bands, then the inverses of how far each may lie above and below.
  const float* expected;
  // The rest is set.
  std::int64_t frames;
  std::int64_t lateFrames;
  std::int64_t holes;
  std::int64_t catchUps;
  double cpuSeconds;
  double delay;  // in seconds: the longest of a sink, or the 99th percentile of a batch
  double medianDelay;
  double error;  // as a share of what is allowed

  [[nodiscard]] float errorOf(const float* bands, std::int64_t tone) const {
    const float* own = expected + 3 * kBands * tone;
    // As integers, whose order is that of positive floats with NaN last, and whose loop vectorizes.
    std::int32_t worst = 0;
    for (int band = 0; band < kBands; ++band) {
      const float excess = bands[band] - own[band];
      const float above = own[kBands + band];
      const float below = own[2 * kBands + band];
      worst = std::max(
          worst, std::bit_cast<std::int32_t>(std::abs(excess * (excess > 0 ? above : below))));
    }
    return std::isnan(std::bit_cast<float>(worst)) ? INFINITY : std::bit_cast<float>(worst);
  }
};

inline double cpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// A pipeline that plays, with elements named "in" and "out".
class BatchChain {
 public:
  explicit BatchChain(const char* description) {
    GError* error = nullptr;
    pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(description, &error))));
    if (error != nullptr) throw Error(gst::Owned<GError>(error)->message);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }
  BatchChain(const BatchChain&) = delete;
  BatchChain& operator=(const BatchChain&) = delete;
  ~BatchChain() { stop(); }

  void stop() const { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }
  [[nodiscard]] GstElement* element(const char* name) const {
    GstElement* found = gst_bin_get_by_name(GST_BIN(pipeline_.get()), name);
    gst_object_unref(found);  // the pipeline keeps it
    return found;
  }

  // Called with -1 at the start of what is measured, and with 1 at its end.
  void addCountsTo(BatchRun& run, int sign) const {
    GstStructure* fields = nullptr;
    g_object_get(element("in"), "stats", &fields, nullptr);
    const gst::Owned<GstStructure> stats(fields);
    const auto countOf = [&](const char* name) {
      guint64 count = 0;
      gst_structure_get_uint64(stats.get(), name, &count);
      return sign * static_cast<std::int64_t>(count);
    };
    run.holes += countOf("late");
    run.catchUps += countOf("catch-ups");
  }

  void throwAnyError() const {
    const gst::Owned<GstBus> bus(gst_element_get_bus(pipeline_.get()));
    const gst::Owned<GstMessage> message(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR));
    if (!message) return;
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    throw Error(gst::Owned<GError>(error)->message);
  }

 private:
  gst::Owned<GstElement> pipeline_;
};

}  // namespace cudadsp::bench
