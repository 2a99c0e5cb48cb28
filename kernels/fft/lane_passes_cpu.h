// The transform that works on every lane alike. Highway includes this once for each instruction
// set.
#if defined(CUDADSP_LANE_PASSES_CPU_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDADSP_LANE_PASSES_CPU_H
#undef CUDADSP_LANE_PASSES_CPU_H
#else
#define CUDADSP_LANE_PASSES_CPU_H
#endif

#include <hwy/highway.h>

#include <array>
#include <numbers>
#include <utility>

#include "kernels/fft/dft_plan.h"
#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fft::HWY_NAMESPACE {

using samples::HWY_NAMESPACE::Point;

// The transform of `Radix` points that lie `stride` apart, for powers of two.
template <class Real, int Radix>
HWY_INLINE void evenDft(const Point<Real>* v, std::ptrdiff_t stride, Point<Real>* bins) {
  if constexpr (Radix == 1) {
    bins[0] = v[0];
  } else {
    constexpr int kHalf = Radix / 2;
    evenDft<Real, kHalf>(v, 2 * stride, bins);
    evenDft<Real, kHalf>(v + stride, 2 * stride, bins + kHalf);
#pragma GCC unroll 4
    for (int k = 0; k < kHalf; ++k) {
      const int eighths = 8 * k / Radix;
      Point<Real> odd = eighths >= 2 ? bins[kHalf + k].timesMinusI() : bins[kHalf + k];
      if (eighths % 2 != 0) odd = (odd + odd.timesMinusI()) * (std::numbers::sqrt2_v<Real> / 2);
      bins[kHalf + k] = bins[k] - odd;
      bins[k] = bins[k] + odd;
    }
  }
}

// The same for an odd radix, whose roots lie `stride` apart too. Points j and -j share cosines and
// sines, and so do their bins.
template <class Real, int Most>
HWY_INLINE void oddDft(const Point<Real>* v, std::ptrdiff_t stride, int radix,
                       const std::complex<Real>* roots, Point<Real>* bins) {
  Point<Real> sums[Most / 2 + 1];
  Point<Real> differences[Most / 2 + 1];
  bins[0] = v[0];
#pragma GCC unroll 3
  for (int j = 1; j <= radix / 2; ++j) {
    sums[j] = v[j * stride] + v[(radix - j) * stride];
    differences[j] = v[j * stride] - v[(radix - j) * stride];
    bins[0] = bins[0] + sums[j];
  }
#pragma GCC unroll 3
  for (int k = 1; k <= radix / 2; ++k) {
    Point<Real> even = v[0];
    Point<Real> odd{};
    int turn = 0;
#pragma GCC unroll 3
    for (int j = 1; j <= radix / 2; ++j) {
      turn += turn + k < radix ? k : k - radix;
      even = even + sums[j] * roots[turn * stride].real();
      odd = odd + differences[j] * roots[turn * stride].imag();
    }
    bins[k] = even - odd.timesMinusI();
    bins[radix - k] = even + odd.timesMinusI();
  }
}

// One Stockham pass, after others whose radices multiply to `done`. Its radix is `Most`, unless
// that is kLargestRadix.
template <class Real, int Most>
void pass(const LanePasses<Real>& plan, int anyRadix, std::ptrdiff_t done,
          const Point<Real>* HWY_RESTRICT from, Point<Real>* HWY_RESTRICT to) {
  const int radix = Most == kLargestRadix ? anyRadix : Most;
  const std::ptrdiff_t stride = plan.points / radix;
  const std::complex<Real>* HWY_RESTRICT roots = plan.roots.data();
  for (std::ptrdiff_t first = 0; first < stride; first += done) {
    for (std::ptrdiff_t i = 0; i < done; ++i) {
      Point<Real> bins[Most];
      if constexpr (Most % 2 == 0) {
        evenDft<Real, Most>(from + first + i, stride, bins);
      } else {
        oddDft<Real, Most>(from + first + i, stride, radix, roots, bins);
      }
      Point<Real>* place = to + radix * first + i;
      place[0] = bins[0];
#pragma GCC unroll 8
      for (int r = 1; r < radix; ++r) {
        place[r * done] = first == 0 ? bins[r] : bins[r] * roots[r * first];
      }
    }
  }
}

// The forward transform. Both arrays are overwritten, and the one with the result is returned.
template <class Real>
Point<Real>* transformLanes(const LanePasses<Real>& plan, Point<Real>* from, Point<Real>* to) {
  constexpr auto kAny = pass<Real, kLargestRadix>;
  static constexpr std::array kPasses{pass<Real, 2>, pass<Real, 3>, pass<Real, 4>, pass<Real, 5>,
                                      kAny,          pass<Real, 7>, pass<Real, 8>, kAny};
  std::ptrdiff_t done = 1;
  for (const int radix : plan.radices) {
    kPasses[std::min<std::size_t>(radix - 2, kPasses.size() - 1)](plan, radix, done, from, to);
    std::swap(from, to);
    done *= radix;
  }
  return from;
}

}  // namespace cudadsp::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
