// Reads out the bins of the any-size kernel's last pass and stores them, for
// MixedRadix::laterPasses.
#pragma once

#include "kernels/stft/any_size_tile.cuh"
#include "kernels/stft/tile_output.cuh"

namespace cudadsp::kernels::stft {

// A real row's first and last bin are real, whatever the twiddles' rounding says.
template <int R>
CUDADSP_DEVICE void scaleEdges(float2* bins, const fft::ButterflyHead& head, float gain) {
  if (!head.holdsEdge) return;
  const bool first = head.target != head.mirror;
  if (first) bins[0] = {bins[0].x * gain, 0};
  if (!first || R % 2 == 0) bins[R / 2] = {bins[R / 2].x * gain, 0};
}

// How many of a butterfly's bins count up from its target. The others count back from its mirror.
template <bool Real, int R>
inline constexpr int kRisingBins = Real ? (R + 1) / 2 : R;

template <bool Real, int R, class Bin>
CUDADSP_DEVICE void storeDirectly(const Bin* bins, const fft::ButterflyHead& head, int step,
                                  float* target) {
  constexpr int kRising = kRisingBins<Real, R>;
  auto* const first = reinterpret_cast<Bin*>(target);
  fft::walk<kRising>(first + head.target, step, [&](int k, Bin* bin) { *bin = bins[k]; });
  if constexpr (Real) {
    fft::walk<R - kRising>(first + head.mirror, step,
                           [&](int k, Bin* bin) { *bin = bins[R - 1 - k]; });
  }
}

template <bool Real>
struct BinWriter {
  const AnySizeStft& stft;
  const AnySizeLayout& layout;
  float* target;
  unsigned skew;  // of the tile in shared memory, unless the plan is direct
  int rows;

  template <int R>
  CUDADSP_DEVICE void operator()(float2* bins, const fft::ButterflyHead& head, int /*job*/) const {
    if (head.row >= rows) return;
    if constexpr (Real) scaleEdges<R>(bins, head, stft.edgeGain);
    if (layout.form == BinForm::Complex) return store<R>(bins, head);
    float levels[R];
    if (layout.form == BinForm::Magnitude) {
      fft::repeat<R>([&](int k) { levels[k] = magnitudeOf(bins[k].x, bins[k].y); });
    } else {
      fft::repeat<R>([&](int k) { levels[k] = powerOf(bins[k].x, bins[k].y); });
      if (layout.form == BinForm::Logarithm) {
        fft::repeat<R>([&](int k) { levels[k] = stft.readout.logarithm(levels[k]); });
      }
    }
    store<R>(levels, head);
  }

  template <int R, class Bin>
  CUDADSP_DEVICE void store(const Bin* bins, const fft::ButterflyHead& head) const {
    constexpr int kRising = kRisingBins<Real, R>;
    if (stft.plan.direct) return storeDirectly<Real, R>(bins, head, stft.plan.binStep, target);
    auto* const tile = reinterpret_cast<Bin*>(dynamicShared<float>() + skew);
    const fft::Spaced rising(tile + head.target, stft.plan.binStep, head.target);
    const fft::Spaced falling(tile + head.mirror, stft.plan.binStep, head.target);
    fft::repeat<kRising>([&](int k) { rising[k] = bins[k]; });
    fft::repeat<R - kRising>([&](int k) { falling[k] = bins[R - 1 - k]; });
  }
};

// A bundle's sums wait in shared memory, each with the thread that makes it.
template <bool Real>
struct PowerSummer {
  const AnySizeStft& stft;
  const AnySizeLayout& layout;
  float* target;
  bool follows;  // earlier slices of the bundles
  int rows;
  int continued;  // the rows that have more slices to come

  template <int R>
  CUDADSP_DEVICE void operator()(float2* bins, const fft::ButterflyHead& head, int job) const {
    constexpr int kQuads = (R + 3) / 4;
    if (head.row >= rows) return;
    if constexpr (Real) scaleEdges<R>(bins, head, stft.edgeGain);
    const fft::Spaced sums(sharedAt<float4>(layout.sumsOffset) + job, stft.plan.last.butterflies,
                           job);
    float powers[4 * kQuads];
    fft::repeat<kQuads>([&](int q) {
      const float4 quad = follows ? sums[q] : float4{};
      memcpy(powers + 4 * q, &quad, sizeof quad);
    });
    if (stft.maximum) {
      fft::repeat<R>(
          [&](int k) { powers[k] = greaterPower(powers[k], powerOf(bins[k].x, bins[k].y)); });
    } else {
      fft::repeat<R>([&](int k) { powers[k] += powerOf(bins[k].x, bins[k].y); });
    }
    if (head.row >= continued)
      return storeDirectly<Real, R>(powers, head, stft.plan.binStep, target);
    fft::repeat<kQuads>([&](int q) {
      sums[q] = {powers[4 * q], powers[4 * q + 1], powers[4 * q + 2], powers[4 * q + 3]};
    });
  }
};

}  // namespace cudadsp::kernels::stft
