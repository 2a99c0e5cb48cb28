// Small forward transforms of real numbers in registers, for half the work of complex ones.
#pragma once

#include "kernels/fft/butterflies.cuh"

namespace cudadsp::kernels::fft {

// Bins 0 to R / 2 of the R numbers x[0], x[Step], x[2 Step] and so on.
template <int R, int Step = 1>
CUDADSP_DEVICE void realDft(const float* x, float2* bins) {
  constexpr int kPrime = kLeastOddFactor<R>;
  constexpr int kRest = R / kPrime;
  if constexpr (R == 1) {
    bins[0] = {x[0], 0};
  } else if constexpr (R % 2 == 0) {
    float2 even[R / 4 + 1];
    float2 odd[R / 4 + 1];
    realDft<R / 2, 2 * Step>(x, even);
    realDft<R / 2, 2 * Step>(x + Step, odd);
    bins[0] = {even[0].x + odd[0].x, 0};
    bins[R / 2] = {even[0].x - odd[0].x, 0};
    if constexpr (R % 4 == 0) bins[R / 4] = {even[R / 4].x, -odd[R / 4].x};
    unroll<(R - 1) / 4>([&]<int I> {
      constexpr int kBin = I + 1;
      float2 mirror;
      butterfly(even[kBin], odd[kBin], rootOfUnity<kBin, R>(), bins[kBin], mirror);
      bins[R / 2 - kBin] = conjugate(mirror);
    });
  } else if constexpr (kRest == 1) {
    float dense[R];
    unroll<R>([&]<int N> { dense[N] = x[N * Step]; });
    const auto emit = [&]<int K>(float even, float odd) { bins[K] = {even, -kSin<K, R> * odd}; };
    bins[0] = {primeDft<R, float>(dense, emit), 0};
  } else {
    float2 rows[kPrime / 2 + 1][kRest];
    float sums[kRest];
    unroll<kRest>([&]<int J> {
      float2 column[kPrime / 2 + 1];
      realDft<kPrime, kRest * Step>(x + J * Step, column);
      sums[J] = column[0].x;
      unroll<kPrime / 2>([&]<int I> { rows[I + 1][J] = rotate<(I + 1) * J, R>(column[I + 1]); });
    });
    realDft<kRest>(sums, rows[0]);
    unroll<kPrime / 2>([&]<int I> { dft<kRest>(rows[I + 1]); });
    unroll<R / 2 + 1>([&]<int K> {
      if constexpr (K % kPrime <= kPrime / 2) {
        bins[K] = rows[K % kPrime][K / kPrime];
      } else {
        bins[K] = conjugate(rows[(R - K) % kPrime][(R - K) / kPrime]);
      }
    });
  }
}

}  // namespace cudadsp::kernels::fft
