#include "plugins/base/timeline.h"

#include <algorithm>
#include <cmath>

namespace cudadsp::gst {
namespace {

// So many frames last so many nanoseconds.
struct Pace {
  guint64 frames;
  guint64 nanoseconds;
};

Pace paceOf(const StreamFormat& format) {
  if (format.kind == StreamKind::Video) {
    return {static_cast<guint64>(format.video.framesPerSecondNumerator),
            static_cast<guint64>(format.video.framesPerSecondDenominator) * GST_SECOND};
  }
  if (const auto whole = static_cast<guint64>(format.rate);
      static_cast<double>(whole) == format.rate) {
    return {whole, GST_SECOND};
  }
  // A fractional rate is scaled up as far as the nanoseconds allow, which is to 2^-33 Hz.
  int shift = 0;
  while (shift < 33 &&
         std::ldexp(format.rate, shift) != std::floor(std::ldexp(format.rate, shift))) {
    ++shift;
  }
  return {static_cast<guint64>(std::llround(std::ldexp(format.rate, shift))),
          static_cast<guint64>(GST_SECOND) << shift};
}

}  // namespace

GstClockTime durationOfSamples(std::int64_t samples, const StreamFormat& format) {
  const Pace pace = paceOf(format);
  if (pace.frames == 0) return 0;
  return std::min<guint64>(
      gst_util_uint64_scale(static_cast<guint64>(samples), pace.nanoseconds, pace.frames),
      G_MAXINT64);
}

GstClockTime durationOf(std::int64_t frames, const StreamFormat& format) {
  std::int64_t samples = 0;
  if (__builtin_mul_overflow(frames, format.samplesPerFrame(), &samples)) return G_MAXINT64;
  return durationOfSamples(samples, format);
}

GstClockTime after(GstClockTime time, GstClockTime duration) {
  constexpr GstClockTime kLatest = GST_CLOCK_TIME_NONE - 1;
  return time >= kLatest ? kLatest : time + std::min(duration, kLatest - time);
}

std::int64_t framesIn(GstClockTime duration, const StreamFormat& format) {
  const Pace pace = paceOf(format);
  const guint64 samples = gst_util_uint64_scale_round(duration, pace.frames, pace.nanoseconds);
  const std::int64_t step = format.samplesPerFrame();
  return (static_cast<std::int64_t>(std::min<guint64>(samples, G_MAXINT64 / 2)) + step / 2) / step;
}

}  // namespace cudadsp::gst
