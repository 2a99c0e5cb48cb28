// The overlap-add of an inverse STFT, for both backends. Each spectrum turns back into a slice of
// `size` frames of the signal. Positions count frames from the start of the call's first slice. A
// lane is one number of a frame: a channel, or its I or Q.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::istft {

struct Overlap {
  std::int64_t slices;
  int size;
  int hop;
  int channels;
  int parts;  // 2 for IQ

  // Unfinished sums, [position][lane], from `lag` before a slice's start to the end of the slice
  // before it. Doubles, because a short hop adds thousands of slices into one sample.
  const double* carried;  // from the calls before; null if there were none
  double* nextCarried;    // for the calls after; null in a drain
  int lag;

  SampleView output;
  std::int64_t outputStart;
  std::int64_t outputFrames;

  // Corrections near a run's ends, where fewer slices overlap than the window was scaled for.
  const double* edgeGains;
  std::int64_t edgeStart;
  std::int64_t edgeEnd;

  [[nodiscard]] CUDADSP_HOST_DEVICE int frameStep() const {
    return static_cast<int>(output.frameStride);
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int lanes() const { return channels * parts; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int carriedFrames() const { return lag + size - hop; }

  [[nodiscard]] CUDADSP_HOST_DEVICE double carriedAt(std::int64_t position, int lane) const {
    if (carried == nullptr || position >= size - hop) return 0;
    return carried[(position + lag) * lanes() + lane];
  }

  // Writes a finished sum, if the output holds that position.
  template <class Real>
  CUDADSP_HOST_DEVICE void emit(std::int64_t position, int lane, double sum) const {
    const std::int64_t frame = position - outputStart;
    if (frame < 0 || frame >= outputFrames) return;
    if (position < edgeEnd) sum *= edgeGains[position - edgeStart];
    const std::int64_t offset = (lane >> (parts - 1)) * output.channelStride + (lane & (parts - 1));
    reinterpret_cast<Real*>(output.data)[frame * frameStep() + offset] = static_cast<Real>(sum);
  }
};

// Adds up slices that are already transformed. Each sum is one thread's, in the slices' order.
struct OverlapAdd {
  Overlap overlap;
  const void* rows;  // [slice][channel][size][part]
  const double* window;

  // The frames of the output, then those that are carried on.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t frames() const {
    return overlap.outputFrames + (overlap.nextCarried != nullptr ? overlap.carriedFrames() : 0);
  }

  template <class Real>
  CUDADSP_HOST_DEVICE void run(std::int64_t frame, int lane) const {
    const std::int64_t kept = frame - overlap.outputFrames;
    if (kept < 0) {
      const std::int64_t position = overlap.outputStart + frame;
      overlap.emit<Real>(position, lane, sumAt<Real>(position, lane));
    } else {
      overlap.nextCarried[kept * overlap.lanes() + lane] =
          sumAt<Real>(overlap.slices * overlap.hop - overlap.lag + kept, lane);
    }
  }

 private:
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE double sumAt(std::int64_t position, int lane) const {
    const Overlap& o = overlap;
    const int part = lane & (o.parts - 1);
    double sum = o.carriedAt(position, lane);
    if (position < 0) return sum;
    const std::int64_t first = position < o.size ? 0 : (position - o.size) / o.hop + 1;
    if (first >= o.slices) return sum;
    auto offset = static_cast<int>(position - first * o.hop);
    const std::int64_t sliceNumbers = std::int64_t{o.size} * o.lanes();
    const Real* row = static_cast<const Real*>(rows) + first * sliceNumbers +
                      std::int64_t{lane - part} * o.size + part;
    const auto count =
        static_cast<int>(std::min<std::int64_t>(offset / o.hop + 1, o.slices - first));
#pragma unroll 4
    for (int i = 0; i < count; ++i, offset -= o.hop) {
      sum += row[i * sliceNumbers + offset * o.parts] * window[offset];
    }
    return sum;
  }
};

template <class Real>
struct OverlapAddAs : OverlapAdd {
  static constexpr const char* kAction = "add overlapping frames";

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    run<Real>(index / overlap.lanes(), static_cast<int>(index % overlap.lanes()));
  }
};

// The same sums, in an order that suits a processor's cache.
void overlapAddOnCpu(const OverlapAdd& pass);

}  // namespace cudadsp::kernels::istft
