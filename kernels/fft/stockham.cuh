// A forward transform of one row by a team of threads, in two or three passes. The points stay in
// registers; shared memory only carries them from pass to pass. Thread t of the team does:
//
//   float2 v[Fft::kHeld];                        v[r] = point t + r * kTeam, for r < kLoaded
//   Fft::firstPass(v, row, t);                   `row` is kPitch points of shared memory
//   sync();                                      such as Fft::syncTeam
//   Fft::laterPasses(v, row, t, twiddles, sync); `twiddles` is from stockhamTwiddles
//   Fft::forEachBin(v, t, twiddles, emit);       others may still be reading `row`
//
// With Real, a point is two successive real samples, and the bins are twice the kPoints + 1 of
// their real transform. Swapping x and y, going in and coming out, inverts a complex transform.
#pragma once

#include "kernels/fft/butterflies.cuh"
#include "kernels/fft/plan.h"

namespace cudadsp::kernels::fft {

template <bool Real, int First, int Second, int Third = 1>
class Stockham {
 public:
  static constexpr bool kReal = Real;
  static constexpr int kPoints = First * Second * Third;
  static constexpr int kBins = Real ? kPoints + 1 : kPoints;
  static constexpr int kLoaded = First;
  static constexpr int kTeam = kPoints / First;
  static constexpr int kPitch = kPoints + kTeam;

 private:
  static constexpr int kLast = Third > 1 ? Third : Second;
  static constexpr int kLastButterflies = kPoints / kLast;
  // In the last pass a job is one butterfly, or with Real a butterfly and its mirror image, so
  // that points k and kPoints - k meet in one thread.
  static constexpr int kJobButterflies = Real ? 2 : 1;
  static constexpr int kJobs = kLastButterflies / kJobButterflies;
  static constexpr int kTurns = (kJobs + kTeam - 1) / kTeam;
  static constexpr int kLastHeld = kTurns * kJobButterflies * kLast;
  static constexpr int kSecondPowers = twiddlePowers(Second);
  static constexpr int kThirdPowers = twiddlePowers(Third);
  static constexpr int kThirdTwiddles = kSecondPowers * First;
  static constexpr int kSplitTwiddles = kThirdTwiddles + kThirdPowers * First * Second;
  static_assert(Third == 1 || First % Second == 0);
  static_assert(!Real || (kLast % 2 == 0 && kLastButterflies % 2 == 0));

 public:
  static constexpr int kHeld = kLastHeld > First ? kLastHeld : First;

  // Where thread t's first pass writes its kLoaded points. The gap spreads threads over the banks.
  static CUDADSP_DEVICE int homeOf(int t) { return t * (First + 1); }

  static CUDADSP_DEVICE void syncTeam() { 32 % kTeam == 0 ? __syncwarp() : __syncthreads(); }

  static CUDADSP_DEVICE void firstPass(float2* v, float2* row, int t) {
    dft<First>(v);
    unroll<First>([&]<int R> { row[homeOf(t) + R] = v[R]; });
  }

  template <class Sync>
  static CUDADSP_DEVICE void laterPasses(float2* v, float2* row, int t, const float2* twiddles,
                                         Sync sync) {
    if constexpr (Third > 1) middlePass(v, row, t, twiddles, sync);
    unroll<kTurns * kJobButterflies>([&]<int B> {
      if (!hasJob<B>(t)) return;
      if constexpr (Third > 1) {
        thirdButterfly(v + B * kLast, row, lastButterfly<B>(t), twiddles);
      } else {
        secondButterfly(v + B * kLast, row, lastButterfly<B>(t), twiddles);
      }
    });
  }

  // Scales the first and the last bin of a real transform, which both come from point 0.
  static CUDADSP_DEVICE void scaleEdgeBins(float2* v, int t, float gain) {
    if (Real && t == 0) v[0] = {v[0].x * gain, v[0].y * gain};
  }

  // Calls emit(bin, value) for each bin that thread t holds.
  template <class Emit>
  static CUDADSP_DEVICE void forEachBin(const float2* v, int t, const float2* twiddles, Emit emit) {
    unroll<kTurns * kJobButterflies>([&]<int B> {
      if (!hasJob<B>(t)) return;
      if constexpr (Real) {
        split<B>(v, t, twiddles, emit);
      } else {
        const int j = lastButterfly<B>(t);
        unroll<kLast>([&]<int R> { emit(j + R * kLastButterflies, v[B * kLast + R]); });
      }
    });
  }

 private:
  template <int B>
  static CUDADSP_DEVICE bool hasJob(int t) {
    constexpr int kFirstJob = B / kJobButterflies * kTeam;
    return kFirstJob + kTeam <= kJobs || kFirstJob + t < kJobs;
  }

  // Butterfly 0 and the middle one are their own mirror images, so they make one job together.
  template <int B>
  static CUDADSP_DEVICE int lastButterfly(int t) {
    const int job = t + B / kJobButterflies * kTeam;
    if constexpr (B % kJobButterflies == 0) return job;
    return B == 1 && t == 0 ? kJobs : kLastButterflies - job;
  }

  template <int Radix, int Powers, int Stride, int Done>
  static CUDADSP_DEVICE void readAndTransform(float2* v, const float2* points,
                                              const float2* twiddles) {
    unroll<Radix>([&]<int R> { v[R] = points[R * Stride]; });
    float2 powers[Powers];
    unroll<Powers>([&]<int S> { powers[S] = __ldg(twiddles + S * Done); });
    dft<Radix, true>(v, powers);
  }

  static CUDADSP_DEVICE void secondButterfly(float2* v, const float2* row, unsigned j,
                                             const float2* twiddles) {
    const unsigned gaps = Third > 1 ? j / First : 0;
    readAndTransform<Second, kSecondPowers, kPitch / Second, First>(v, row + j + gaps,
                                                                    twiddles + (j - gaps * First));
  }

  static CUDADSP_DEVICE void thirdButterfly(float2* v, const float2* row, unsigned j,
                                            const float2* twiddles) {
    readAndTransform<Third, kThirdPowers, First * Second, First * Second>(
        v, row + j, twiddles + kThirdTwiddles + j);
  }

  template <class Sync>
  static CUDADSP_DEVICE void middlePass(float2* v, float2* row, int t, const float2* twiddles,
                                        Sync sync) {
    unroll<First / Second>(
        [&]<int B> { secondButterfly(v + B * Second, row, t + B * kTeam, twiddles); });
    sync();
    unroll<First / Second>([&]<int B> {
      const unsigned j = t + B * kTeam;
      float2* target = row + j / First * First * Second + j % First;
      unroll<Second>([&]<int R> { target[R * First] = v[B * Second + R]; });
    });
    sync();
  }

  // Turns points k and kPoints - k of the half-length transform into those two bins.
  template <int B, class Emit>
  static CUDADSP_DEVICE void split(const float2* v, int t, const float2* twiddles, Emit emit) {
    const int j = lastButterfly<B>(t);
    const float2* own = v + B * kLast;
    const float2 w = timesMinusI(__ldg(twiddles + kSplitTwiddles + j));
    unroll<kLast / 2>([&]<int R> {
      float2 mirror = v[(B ^ 1) * kLast + kLast - 1 - R];
      if (B < 2 && t == 0) mirror = own[B == 0 ? (kLast - R) % kLast : kLast - 1 - R];
      float2 point = own[R];
      splitReal(point, mirror, rotate<R, 2 * kLast>(w));
      emit(j + R * kLastButterflies, point);
      emit(kPoints - j - R * kLastButterflies, mirror);
    });
    if (B == 0 && t == 0) emit(kPoints / 2, conjugate(own[kLast / 2] + own[kLast / 2]));
  }
};

}  // namespace cudadsp::kernels::fft
