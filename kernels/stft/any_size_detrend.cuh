// Removes each slice's mean from the samples that the any-size kernel has staged.
#pragma once

#include "kernels/stft/any_size_tile.cuh"

namespace cudadsp::kernels::stft {

template <bool Real>
class MeanRemover {
 public:
  CUDADSP_DEVICE MeanRemover(const AnySizeStft& stft, const AnySizeLayout& layout, int rows)
      : plan_(stft.plan),
        steps_(stft.steps),
        rows_(rows),
        sums_(sharedAt<double>(layout.meansOffset)) {}

  CUDADSP_DEVICE void run() const {
    fft::forEachColumn(plan_, rows_, [&](const fft::Column& column) {
      fft::repeat<kParts>(
          [&](int part) { sumsOf(column.row, part)[column.index] = sumOf(column, part); });
    });
    __syncthreads();
    takeMeans();
    __syncthreads();
    fft::forEachColumn(plan_, rows_, [&](const fft::Column& column) { subtract(column); });
  }

 private:
  static constexpr int kParts = Real ? 1 : 2;
  static constexpr int kWarp = 32;

  CUDADSP_DEVICE double* sumsOf(int row, int part) const {
    return sums_ + (row * kParts + part) * plan_.columns.value();
  }

  // Of differences from one sample, so that a large offset is not rounded at every step.
  CUDADSP_DEVICE double sumOf(const fft::Column& column, int part) const {
    const auto linesBefore = [&](int offset) {
      return plan_.columns.quotient(offset - column.index + plan_.columns.value() - 1);
    };
    const int first = linesBefore(steps_.spanFirst);
    const int end = linesBefore(steps_.spanFirst + steps_.spanSize);
    if (first == end) return 0;
    const auto sampleIn = [&](int line) {
      return stagedSample<Real>(plan_, column.home, line)[part];
    };
    const float pivot = sampleIn(first);
    float sum = 0;
#pragma unroll 4
    for (int line = first; line < end; ++line) sum += sampleIn(line) - pivot;
    return sum + double{pivot} * (end - first);
  }

  // Leaves each in place of its first column's sum.
  CUDADSP_DEVICE void takeMeans() const {
    const int lane = threadIdx.x % kWarp;
#pragma unroll 1
    for (int i = threadIdx.x / kWarp; i < rows_ * kParts; i += plan_.threads / kWarp) {
      double* sums = sumsOf(0, i);
      double sum = 0;
#pragma unroll 1
      for (int column = lane; column < plan_.columns.value(); column += kWarp) sum += sums[column];
      for (int bit = 1; bit < kWarp; bit *= 2) sum += __shfl_xor_sync(~0U, sum, bit);
      if (lane == 0) sums[0] = sum / steps_.spanSize;
    }
  }

  // In two steps, because a float rounds the mean at the size of the offset.
  CUDADSP_DEVICE void subtract(const fft::Column& column) const {
    const double means[] = {*sumsOf(column.row, 0), *sumsOf(column.row, kParts - 1)};
    const float2 most{static_cast<float>(means[0]), static_cast<float>(means[1])};
    const float2 rest{static_cast<float>(means[0] - most.x), static_cast<float>(means[1] - most.y)};
#pragma unroll 4
    for (int i = 0; i < stagedPoints<Real>(plan_); ++i) {
      float2& point = column.home[i * plan_.linePitch];
      point = {point.x - most.x - rest.x, point.y - most.y - rest.y};
    }
  }

  fft::MixedPlan plan_;
  FrameSteps steps_;
  int rows_;
  double* sums_;
};

}  // namespace cudadsp::kernels::stft
