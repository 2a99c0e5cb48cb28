// Small forward transforms in registers. W(n) stands for exp(-2 pi i / n).
#pragma once

#include <numbers>

#include "kernels/common/launch.cuh"
#include "kernels/fft/real_split.h"

namespace cudadsp::kernels::fft {

// By its power series, because std::cos is no constant expression.
constexpr double cosineOfTurns(double turns) {
  const double x = 2 * std::numbers::pi * turns;
  double sum = 1;
  double term = 1;
  for (int i = 2; i < 40; i += 2) {
    term *= -x * x / (i * (i - 1));
    sum += term;
  }
  return sum;
}

template <int K, int N>
inline constexpr float kCos = static_cast<float>(cosineOfTurns(1.0 * K / N));
template <int K, int N>
inline constexpr float kSin = static_cast<float>(cosineOfTurns(1.0 * K / N - 0.25));

CUDADSP_DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
CUDADSP_DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
CUDADSP_DEVICE float2 operator*(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
CUDADSP_DEVICE float2 conjugate(float2 a) { return {a.x, -a.y}; }
CUDADSP_DEVICE float2 timesMinusI(float2 a) { return {a.y, -a.x}; }

// a W(N)^K. Quarter turns cost nothing.
template <int K, int N>
CUDADSP_DEVICE float2 rotate(float2 a) {
  if constexpr (K == 0) {
    return a;
  } else if constexpr (N % 4 == 0 && K >= N / 4) {
    return timesMinusI(rotate<K - N / 4, N>(a));
  } else {
    return a * float2{kCos<K, N>, -kSin<K, N>};
  }
}

CUDADSP_DEVICE void dft3(float2* v) {
  const float2 sum = v[1] + v[2];
  const float2 difference = timesMinusI(v[1] - v[2]);
  const float2 middle = scaleAdd(-0.5F, sum, v[0]);
  v[0] = v[0] + sum;
  v[1] = scaleAdd(kSin<1, 3>, difference, middle);
  v[2] = scaleAdd(-kSin<1, 3>, difference, middle);
}

CUDADSP_DEVICE void dft5(float2* v) {
  constexpr float kSine = kSin<1, 5>;
  constexpr float kRatio = kSin<2, 5> / kSine;
  const float2 outerSum = v[1] + v[4];
  const float2 innerSum = v[2] + v[3];
  const float2 outerDifference = timesMinusI(v[1] - v[4]);
  const float2 innerDifference = timesMinusI(v[2] - v[3]);
  const float2 even1 = scaleAdd(kCos<1, 5>, outerSum, scaleAdd(kCos<2, 5>, innerSum, v[0]));
  const float2 even2 = scaleAdd(kCos<2, 5>, outerSum, scaleAdd(kCos<1, 5>, innerSum, v[0]));
  const float2 odd1 = scaleAdd(kRatio, innerDifference, outerDifference);
  const float2 odd2 = scaleAdd(-kRatio, outerDifference, innerDifference);
  v[0] = v[0] + outerSum + innerSum;
  v[1] = scaleAdd(kSine, odd1, even1);
  v[2] = scaleAdd(-kSine, odd2, even2);
  v[3] = scaleAdd(kSine, odd2, even2);
  v[4] = scaleAdd(-kSine, odd1, even1);
}

// v[k] = the sum over n of v[n] w^n W(R)^(nk), where R is 1, 3 or 5 times a power of two. The
// twiddle w is folded into the radix-2 stages, so only powers[s] = w^(2^s) is read, for 2^s < R.
// Unless Twiddled, w is 1 and `powers` is not read.
template <int R, bool Twiddled = false>
CUDADSP_DEVICE void dft(float2* v, const float2* powers = nullptr) {
  if constexpr (R == 3) {
    if constexpr (Twiddled) {
      v[1] = v[1] * powers[0];
      v[2] = v[2] * powers[1];
    }
    dft3(v);
  } else if constexpr (R == 5) {
    if constexpr (Twiddled) {
      v[1] = v[1] * powers[0];
      v[2] = v[2] * powers[1];
      v[3] = v[3] * (powers[0] * powers[1]);
      v[4] = v[4] * powers[2];
    }
    dft5(v);
  } else if constexpr (R > 1) {
    static_assert(R % 2 == 0);
    float2 even[R / 2];
    float2 odd[R / 2];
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
        butterfly(even[K], odd[K], float2{kCos<K, R>, -kSin<K, R>}, v[K], v[K + R / 2]);
      } else {
        v[K] = even[K] + rotate<K, R>(odd[K]);
        v[K + R / 2] = even[K] - rotate<K, R>(odd[K]);
      }
    });
  }
}

}  // namespace cudadsp::kernels::fft
