#pragma once

#include <utility>

#include "kernels/common/prefetch.cuh"
#include "kernels/istft/any_size_tile.cuh"
#include "kernels/samples/passes.h"

namespace cudadsp::kernels::istft {

// Reads a tile's spectra for MixedRadix::firstPass, as conjugates. It takes the slices from `start`
// to `end`.
class TileSpectra {
 public:
  CUDADSP_DEVICE TileSpectra(const AnySizeIstft& job, const AnySizeLayout& layout, int firstChannel,
                             int start, int end)
      : job_(job),
        layout_(layout),
        start_(start),
        end_(end),
        first_(job.binsOf(start, firstChannel)) {}

  CUDADSP_DEVICE int rows() const { return (end_ - start_) * layout_.group.value(); }
  // The sum of what a real signal ignores: the imaginary parts at DC and Nyquist.
  CUDADSP_DEVICE float ignored() const { return ignored_; }

  template <int R>
  CUDADSP_DEVICE void operator()(const fft::Column& column, float2* points) const {
    if (layout_.reader == BinReader::Paired) {
      readPaired<R>(column, points);
    } else if (layout_.reader == BinReader::InOrder) {
      read<R>(binsOf(column.row) + column.index, points);
    } else {
      const fft::Spaced home(column.home, job_.plan.linePitch, column.index);
      fft::repeat<R>([&](int n) { points[n] = home[n]; });
    }
    fft::repeat<R>([&](int n) { points[n] = fft::conjugate(points[n]); });
  }

  // For the Wrapped reader, each thread first leaves its columns' bins in their points. Past the
  // last bin, IQ goes on from its first, and a real signal's bins run back.
  CUDADSP_DEVICE void stage() const {
    constexpr int kAtOnce = 15;
    const fft::MixedPlan plan = job_.plan;
    const int turn = layout_.turn;
    const int count = layout_.bins;
    const bool real = layout_.shape.parts == 1;
    fft::forEachColumn(plan, rows(), [&](const fft::Column& column) {
      const float2* bins = binsOf(column.row);
#pragma unroll 1
      for (int first = 0; first < plan.first.radix; first += kAtOnce) {
        float2 points[kAtOnce];
        fft::repeat<kAtOnce>([&](int i) {
          const int line = min(first + i, plan.first.radix - 1);
          const int place = column.index + turn + line * plan.columns.value();
          const bool within = place < count;
          points[i] = __ldg(bins + (within ? place : std::abs(place - plan.size)));
          if (real && !within) points[i].y = -points[i].y;
        });
        fft::repeat<kAtOnce>([&](int i) {
          if (first + i < plan.first.radix) column.home[(first + i) * plan.linePitch] = points[i];
        });
      }
      if (real && column.index == 0) ignored_ += std::exchange(column.home->y, 0);
    });
  }

  // Asks for the spectra some slices ahead, up to `end`.
  CUDADSP_DEVICE void prefetch(int end) const {
    constexpr int kLineBins = 128 / sizeof(float2);
    const Divisor& lines = layout_.rowLines;
    const int slices = std::clamp(end - start_ - layout_.stretches.ahead, 0, layout_.tileSlices);
    const int count = slices * layout_.group.value() * lines.value();
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += job_.plan.threads) {
      prefetchToL2(binsOf(lines.quotient(i)) + layout_.aheadBins + lines.remainder(i) * kLineBins);
    }
  }

  // Looks again at a thread's bins, in the slices from `first` on.
  CUDADSP_DEVICE void countNonFinite(int first) const {
    unsigned count = 0;
    fft::forEachColumn(job_.plan, rows(), [&](const fft::Column& column) {
      const int slice = sliceOf(column.row);
      if (slice < first) return;
      const SampleRange bins{binsOf(column.row), SampleType::F32, true};
#pragma unroll 1
      for (int bin = column.index; bin < layout_.bins; bin += job_.plan.columns.value()) {
        count += isNonFinite<float>(bins, (bin + layout_.turn) % layout_.bins);
      }
    });
    addToTally(job_.tally->nonFinite, count);
  }

 private:
  CUDADSP_DEVICE int sliceOf(int row) const { return start_ + layout_.group.quotient(row); }

  CUDADSP_DEVICE const float2* binsOf(unsigned row) const {
    return first_ + row * job_.channelStride +
           unsigned(layout_.group.quotient(row)) * layout_.wrapBins;
  }

  template <int R>
  CUDADSP_DEVICE void read(const float2* first, float2* points) const {
    fft::walk<R>(first, job_.plan.columns.value(),
                 [&](int n, const float2* bin) { points[n] = __ldg(bin); });
  }

  // Merges bins k and size / 2 - k into the spectrum of the samples taken in pairs.
  template <int R>
  CUDADSP_DEVICE void readPaired(const fft::Column& column, float2* points) const {
    const float2* rising = binsOf(column.row) + column.index;
    const float2* falling = binsOf(column.row) + (job_.plan.size - column.index);
    const float2 twiddle =
        __ldg(reinterpret_cast<const float2*>(job_.splitTwiddles) + column.index);
    unroll<R>([&]<int N> {
      points[N] = __ldg(rising);
      float2 mirror = __ldg(falling);
      rising += job_.plan.columns.value();
      falling += layout_.mirrorStep;
      if (N == 0 && column.index == 0) {
        ignored_ += points[N].y - mirror.y;
        points[N].y = mirror.y = 0;
      }
      fft::splitReal(points[N], mirror, fft::conjugate(fft::rotate<N, 2 * R>(twiddle)));
    });
  }

  const AnySizeIstft& job_;
  const AnySizeLayout& layout_;
  int start_;
  int end_;
  const float2* first_;
  mutable float ignored_ = 0;
};

// Returns what the tile's real signals ignore.
inline CUDADSP_SELDOM float stageSpectra(const AnySizeIstft& job, const AnySizeLayout& layout,
                                         int firstChannel, int start, int end) {
  const TileSpectra spectra(job, layout, firstChannel, start, end);
  spectra.stage();
  return spectra.ignored();
}

inline CUDADSP_SELDOM void countNonFiniteBins(const AnySizeIstft& job, const AnySizeLayout& layout,
                                              int firstChannel, int start, int end,
                                              int firstOwned) {
  TileSpectra(job, layout, firstChannel, start, end).countNonFinite(firstOwned);
}

}  // namespace cudadsp::kernels::istft
