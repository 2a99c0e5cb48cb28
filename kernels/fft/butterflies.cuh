// Small forward transforms in registers, of float2 or double2. W(n) stands for exp(-2 pi i / n).
#pragma once

#include <numbers>
#include <type_traits>

#include "kernels/common/launch.cuh"
#include "kernels/fft/real_split.h"

namespace cudadsp::kernels::fft {

// By a power series about the nearest quarter turn, because std::cos is no constant expression.
constexpr double cosineOfTurns(double turns) {
  const int quarters = static_cast<int>(4 * turns + 4.5) - 4;
  const double x = 2 * std::numbers::pi * (turns - quarters / 4.0);
  const int odd = quarters & 1;
  double sum = 1;
  for (int i = 20 + odd; i > 1; i -= 2) sum = 1 - sum * x * x / (i * (i - 1));
  return ((quarters + 1) & 2 ? -1 : 1) * (odd ? x * sum : sum);
}

template <int K, int N, class Real = float>
inline constexpr Real kCos = static_cast<Real>(cosineOfTurns(1.0 * K / N));
template <int K, int N, class Real = float>
inline constexpr Real kSin = static_cast<Real>(cosineOfTurns(1.0 * K / N - 0.25));

template <class Point>
using RealOf = decltype(Point::x);

#define CUDADSP_DEFINE_COMPLEX_ARITHMETIC(Point)                                       \
  CUDADSP_DEVICE Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }  \
  CUDADSP_DEVICE Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }  \
  CUDADSP_DEVICE Point operator*(Point a, Point b) { /* NOLINT(*-macro-parentheses) */ \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                             \
  }                                                                                    \
  CUDADSP_DEVICE Point conjugate(Point a) { return {a.x, -a.y}; }                      \
  CUDADSP_DEVICE Point timesMinusI(Point a) { return {a.y, -a.x}; }
CUDADSP_DEFINE_COMPLEX_ARITHMETIC(float2)
CUDADSP_DEFINE_COMPLEX_ARITHMETIC(double2)
#undef CUDADSP_DEFINE_COMPLEX_ARITHMETIC

CUDADSP_DEVICE float scaleAdd(float a, float p, float q) { return fmaf(a, p, q); }

// W(N)^K
template <int K, int N, class Point = float2>
CUDADSP_DEVICE Point rootOfUnity() {
  return {kCos<K, N, RealOf<Point>>, -kSin<K, N, RealOf<Point>>};
}

// a W(N)^K. Quarter turns cost nothing.
template <int K, int N, class Point = float2>
CUDADSP_DEVICE Point rotate(Point a) {
  if constexpr (K == 0) {
    return a;
  } else if constexpr (N % 4 == 0 && K >= N / 4) {
    return timesMinusI(rotate<K - N / 4, N>(a));
  } else {
    return a * rootOfUnity<K, N, Point>();
  }
}

template <int R>
inline constexpr int kLeastOddFactor = R % 3 == 0 ? 3 : (R % 5 == 0 ? 5 : 7);

// The transform of an odd prime count of real or complex values. Returns bin 0, and calls
// emit<K>(even, odd) for bins K and P - K, which are even -+ i sin(2 pi K / P) odd.
template <int P, class Real, class Value, class Emit>
CUDADSP_DEVICE Value primeDft(const Value* v, Emit emit) {
  Value sums[P / 2];
  Value differences[P / 2];
  Value total = v[0];
  unroll<P / 2>([&]<int J> {
    sums[J] = v[J + 1] + v[P - 1 - J];
    differences[J] = v[J + 1] - v[P - 1 - J];
    total = total + sums[J];
  });
  const Value first = v[0];
  unroll<P / 2>([&]<int I> {
    Value even = first;
    Value odd = differences[0];
    unroll<P / 2>([&]<int J> {
      constexpr int kTurn = (I + 1) * (J + 1) % P;
      constexpr auto kRatio = static_cast<Real>(kSin<kTurn, P, double> / kSin<I + 1, P, double>);
      even = scaleAdd(kCos<kTurn, P, Real>, sums[J], even);
      if constexpr (J > 0) odd = scaleAdd(kRatio, differences[J], odd);
    });
    emit.template operator()<I + 1>(even, odd);
  });
  return total;
}

template <int R, class Point>
CUDADSP_DEVICE void oddDft(Point* v) {
  using Real = RealOf<Point>;
  constexpr int kPrime = kLeastOddFactor<R>;
  constexpr int kRest = R / kPrime;
  static_assert(kPrime * kRest == R);
  if constexpr (kRest == 1) {
    v[0] = primeDft<R, Real>(v, [&]<int K>(Point even, Point odd) {
      v[K] = scaleAdd(kSin<K, R, Real>, timesMinusI(odd), even);
      v[R - K] = scaleAdd(-kSin<K, R, Real>, timesMinusI(odd), even);
    });
  } else {
    // Coprime factors need no twiddles between them, only another order.
    constexpr bool kCoprime = kRest % kPrime != 0;
    Point rows[kPrime][kRest];
    unroll<kRest>([&]<int J> {
      Point column[kPrime];
      unroll<kPrime>([&]<int I> { column[I] = v[(kRest * I + (kCoprime ? kPrime : 1) * J) % R]; });
      oddDft<kPrime>(column);
      unroll<kPrime>([&]<int I> { rows[I][J] = rotate<kCoprime ? 0 : I * J, R>(column[I]); });
    });
    unroll<kPrime>([&]<int I> { oddDft<kRest>(rows[I]); });
    unroll<R>([&]<int K> { v[K] = rows[K % kPrime][kCoprime ? K % kRest : K / kPrime]; });
  }
}

// v[n] times w^n, for n < R, where powers[s] = w^(2^s).
template <int R, class Point>
CUDADSP_DEVICE void applyTwiddles(Point* v, const Point* powers) {
  Point twiddles[R];
  unroll<R - 1>([&]<int I> {
    constexpr int kN = I + 1;
    constexpr int kTop = (kN >= 2) + (kN >= 4) + (kN >= 8) + (kN >= 16) + (kN >= 32);
    twiddles[kN] = powers[kTop];
    if constexpr (kN != 1 << kTop) twiddles[kN] = powers[kTop] * twiddles[kN - (1 << kTop)];
    v[kN] = v[kN] * twiddles[kN];
  });
}

// v[k] = the sum over n of v[n] w^n W(R)^(nk), where R has no factors but 2, 3, 5 and 7. The
// twiddle w is folded into the radix-2 stages, and only powers[s] = w^(2^s) is read, for 2^s < R.
// Unless Twiddled, w is 1 and `powers` is not read.
template <int R, bool Twiddled = false, class Point = float2>
CUDADSP_DEVICE void dft(Point* v, const std::type_identity_t<Point>* powers = nullptr) {
  if constexpr (R % 2 == 0) {
    Point even[R / 2];
    Point odd[R / 2];
    unroll<R / 2>([&]<int N> {
      even[N] = v[2 * N];
      odd[N] = v[2 * N + 1];
    });
    dft<R / 2, Twiddled>(even, Twiddled ? powers + 1 : nullptr);
    dft<R / 2, Twiddled>(odd, Twiddled ? powers + 1 : nullptr);
    unroll<R / 2>([&]<int K> {
      if constexpr (Twiddled) {
        butterfly(even[K], odd[K], rotate<K, R>(powers[0]), v[K], v[K + R / 2]);
      } else if constexpr (4 * K % R != 0) {
        butterfly(even[K], odd[K], rootOfUnity<K, R, Point>(), v[K], v[K + R / 2]);
      } else {
        v[K] = even[K] + rotate<K, R>(odd[K]);
        v[K + R / 2] = even[K] - rotate<K, R>(odd[K]);
      }
    });
  } else if constexpr (R > 1) {
    if constexpr (Twiddled) applyTwiddles<R>(v, powers);
    oddDft<R>(v);
  }
}

}  // namespace cudadsp::kernels::fft
