// Transforms in registers whose bins lie between the usual ones. Such a shift is all that joins the
// passes of a long transform, so there is no table of twiddles. W(n) stands for exp(-2 pi i / n).
#pragma once

#include <bit>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/convolution/pass.h"
#include "kernels/fft/butterflies.cuh"

namespace cudadsp::kernels::convolution {

using fft::operator*;
using fft::operator+;

template <class Real>
using Point = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;

// The points that a thread holds.
inline constexpr int kHeld = 32;

// Done to its input and its output, this turns a transform into its inverse.
template <class P>
CUDADSP_DEVICE P swapped(P a) {
  return {a.y, a.x};
}

constexpr double taylorTerm(double x, int power) {
  return power == 0 ? 1 : taylorTerm(x, power - 1) * x / power;
}

// The series of cos(2 pi x / Period) or, with Power 1, of its sine over x, for |x| up to Reach / 2.
template <class Real, int Period, int Reach, int Power>
CUDADSP_DEVICE Real seriesFrom(Real square) {
  constexpr double kRadians = 2 * std::numbers::pi / Period;
  constexpr auto kTerm = static_cast<Real>(taylorTerm(kRadians, Power) * (Power % 4 < 2 ? 1 : -1));
  if constexpr (taylorTerm(kRadians * Reach / 2, Power + 2) <
                std::numeric_limits<Real>::epsilon() / 8) {
    return kTerm;
  } else {
    return seriesFrom<Real, Period, Reach, Power + 2>(square) * square + kTerm;
  }
}

// W(Period)^x, for x from 0 to 1. The card's own sine is ten times less exact, which would show
// beside a loud tone in the stopband.
template <int Period, class Real>
CUDADSP_DEVICE Point<Real> rootPower(Real x) {
  constexpr int kReach = Period == 2 ? 1 : 2;
  if constexpr (Period == 2) x -= Real{0.5};
  const Real cosine = seriesFrom<Real, Period, kReach, 0>(x * x);
  const Real sine = seriesFrom<Real, Period, kReach, 1>(x * x) * x;
  return Period == 2 ? Point<Real>{-sine, -cosine} : Point<Real>{cosine, -sine};
}

// What fft::dft needs for a transform of R points with a shift from 0 to 1.
template <int R, class Real>
struct Shift {
  static constexpr int kStages = std::countr_zero(unsigned{R});
  Point<Real> powers[kStages];

  CUDADSP_DEVICE explicit Shift(Real shift) {
    unroll<kStages>([&]<int S> { powers[S] = rootPower<(R >> S)>(shift); });
  }

  // v[k] = the sum over n of v[n] W(R)^(n (k + shift + More / kHeld)).
  template <int More = 0>
  CUDADSP_DEVICE void transform(Point<Real>* v) const {
    Point<Real> moved[kStages];
    unroll<kStages>([&]<int S> { moved[S] = fft::rotate<(More << S), R * kHeld>(powers[S]); });
    fft::dft<R, true>(v, moved);
  }
};

template <class Real>
CUDADSP_DEVICE void shiftedDft(Point<Real>* v, Real shift) {
  Shift<kHeld, Real>(shift).transform(v);
}

template <class Real>
inline constexpr auto kRightAngle = static_cast<Real>(kBinShift);

// W(kHeld)^(Index kRightAngle)
template <class Real, int Index>
CUDADSP_DEVICE Point<Real> rightAnglePower() {
  return fft::rootOfUnity<3 * Index, 4 * kHeld, Point<Real>>();
}

// The first pass of a segment's transform.
template <class Real>
CUDADSP_DEVICE void rightAngleDft(Point<Real>* v) {
  Point<Real> powers[std::countr_zero(unsigned{kHeld})];
  unroll<std::countr_zero(unsigned{kHeld})>(
      [&]<int S> { powers[S] = rightAnglePower<Real, 1 << S>(); });
  fft::dft<kHeld, true>(v, powers);
}

// The last step of its inverse, for v[r] = point (r + fraction) N / kHeld: undoes the shift, the
// swap and the gain of N.
template <class Real>
CUDADSP_DEVICE void undoRightAngle(Point<Real>* v, Real fraction, Real inverseGain) {
  const Point<Real> w = rootPower<kHeld>(fraction * kRightAngle<Real>);
  const Point<Real> factor{w.x * inverseGain, w.y * inverseGain};
  unroll<kHeld>([&]<int R> { v[R] = swapped(v[R] * (factor * rightAnglePower<Real, R>())); });
}

}  // namespace cudadsp::kernels::convolution
