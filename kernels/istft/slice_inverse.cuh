#pragma once

#include "kernels/common/prefetch.cuh"
#include "kernels/fft/stockham.cuh"
#include "kernels/istft/fused.h"
#include "kernels/samples/passes.h"

namespace cudadsp::kernels::istft {

// One thread's part in turning a slice's spectrum into its windowed samples. The inverse transform
// is the forward one between two conjugations.
template <class Fft>
class SliceInverse {
 public:
  CUDADSP_DEVICE SliceInverse(const FusedIstft& job, int channel, int member)
      : job_(job), channel_(channel), member_(member) {
    sincospif(static_cast<float>(-member) / Fft::kPoints, &twiddle_.y, &twiddle_.x);
    twiddle_ = fft::timesMinusI(twiddle_);
  }

  // Returns the sum of what a real signal ignores: the imaginary parts at DC and Nyquist.
  CUDADSP_DEVICE float load(int slice, float2* points) const {
    if (isReal()) return loadReal(binsOf(slice), points);
    loadIq(binsOf(slice), points);
    return 0;
  }

  // The sum of what `load` and `run` returned tells whether there is anything to count.
  CUDADSP_DEVICE void countNonFinite(int slice, float sum) const {
    if (std::isfinite(sum)) return;
    const SampleRange bins{binsOf(slice), SampleType::F32, true};
    unsigned count = 0;
#pragma unroll 1
    for (int bin = member_; bin < binCount(); bin += Fft::kTeam) {
      count += isNonFinite<float>(bins, bin);
    }
    addToTally(job_.tally->nonFinite, count);
  }

  CUDADSP_DEVICE void prefetch(int slice) const {
    constexpr int kLinePoints = 128 / sizeof(float2);
    const float2* bins = binsOf(slice);
    for (int bin = member_ * kLinePoints; bin < Fft::kPoints; bin += Fft::kTeam * kLinePoints) {
      prefetchToL2(bins + bin);
    }
  }

  // Leaves the slice's numbers in `row`, in order. Returns a sum over the points.
  CUDADSP_DEVICE float run(float2* points, float2* row) const {
    const auto* twiddles = reinterpret_cast<const float2*>(job_.twiddles);
    const auto* window = reinterpret_cast<const float2*>(job_.window);
    Fft::firstPass(points, row, member_);
    const float sum = points[0].x + points[0].y;
    Fft::syncTeam();
    Fft::laterPasses(points, row, member_, twiddles, [] { Fft::syncTeam(); });
    Fft::syncTeam();
    Fft::forEachBin(points, member_, twiddles, [&](int index, float2 value) {
      const float2 gain = __ldg(window + index);
      row[index] = {value.x * gain.x, -value.y * gain.y};
    });
    return sum;
  }

 private:
  // Makes the compiler load at fixed offsets from this address, and not work out each one anew.
  static CUDADSP_DEVICE const float2* asBase(const float2* address) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(address));
#endif
    return address;
  }

  CUDADSP_DEVICE bool isReal() const { return job_.overlap.parts == 1; }
  CUDADSP_DEVICE int binCount() const { return Fft::kPoints + (isReal() ? 1 : 0); }

  CUDADSP_DEVICE const float2* binsOf(int slice) const { return job_.binsOf(slice, channel_); }

  CUDADSP_DEVICE void loadIq(const float2* bins, float2* points) const {
    const int turn = job_.shift ? Fft::kPoints / 2 : 0;
    const float2* low = asBase(bins + turn + member_);
    const float2* high = asBase(bins - turn + member_);
    unroll<Fft::kLoaded>([&]<int R> {
      points[R] = fft::conjugate(__ldg((2 * R < Fft::kLoaded ? low : high) + R * Fft::kTeam));
    });
  }

  // Merges bins k and kPoints - k into the spectrum of the samples taken in pairs.
  CUDADSP_DEVICE float loadReal(const float2* bins, float2* points) const {
    const float2* rising = asBase(bins + member_);
    const float2* falling = asBase(bins + Fft::kPoints - member_);
    float ignored = 0;
    unroll<Fft::kLoaded>([&]<int R> {
      points[R] = fft::conjugate(__ldg(rising + R * Fft::kTeam));
      float2 mirror = fft::conjugate(__ldg(falling - R * Fft::kTeam));
      if (R == 0 && member_ == 0) {
        ignored = points[R].y - mirror.y;
        points[R].y = mirror.y = 0;
      }
      fft::splitReal(points[R], mirror, twiddle_,
                     [](float2 odd) { return fft::rotate<R, 2 * Fft::kLoaded>(odd); });
    });
    return ignored;
  }

  const FusedIstft& job_;
  int channel_;
  int member_;      // of its team
  float2 twiddle_;  // -i W(2 kPoints)^member
};

}  // namespace cudadsp::kernels::istft
