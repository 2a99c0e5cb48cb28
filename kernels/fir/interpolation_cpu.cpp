#include "kernels/fir/interpolation.h"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fir/interpolation_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int kTapsAtOnce = 4;
static_assert(kInterpolatorTaps % kTapsAtOnce == 0);

// A vector of polynomials, whose terms lie `pitch` apart.
template <class Tag, class Real>
HWY_INLINE auto evaluate(Tag tag, const Real* terms, std::ptrdiff_t pitch, Real place) {
  auto sum = hn::LoadU(tag, terms + (kInterpolatorPowers - 1) * pitch);
#pragma GCC unroll 8
  for (int power = kInterpolatorPowers - 2; power >= 0; --power) {
    sum = hn::MulAdd(sum, hn::Set(tag, place), hn::LoadU(tag, terms + power * pitch));
  }
  return sum;
}

// Adds the upper half of kCount numbers to the lower, until one is left for each lane.
template <std::size_t kCount, std::size_t kLanes, class Real>
HWY_INLINE void fold(Real* sums) {
  if constexpr (kCount > kLanes) {
    const hn::CappedTag<Real, kCount / 2> tag;
    for (std::size_t i = 0; i < kCount / 2; i += hn::Lanes(tag)) {
      hn::StoreU(hn::Add(hn::LoadU(tag, sums + i), hn::LoadU(tag, sums + kCount / 2 + i)), tag,
                 sums + i);
    }
    fold<kCount / 2, kLanes>(sums);
  }
}

// A vector holds whole frames, so each weight is there once for each lane. The last vector ends
// with the last frame, and has zero weights where it overlaps the one before.
template <std::size_t kLanes, class Real>
void alongTime(const Interpolation<Real> job, std::int64_t first, std::int64_t end) {
  constexpr hn::CappedTag<Real, 16> kTag;
  constexpr std::size_t kWidth = std::max(hn::MaxLanes(kTag), kLanes);
  constexpr std::size_t kNumbers = kInterpolatorTaps * kLanes;
  constexpr std::size_t kPitch = (kNumbers + kWidth - 1) / kWidth * kWidth;
  alignas(64) std::array<Real, kInterpolatorPowers * kPitch> terms{};
  for (std::size_t power = 0; power < kInterpolatorPowers; ++power) {
    for (std::size_t i = 0; i < kNumbers; ++i) {
      const std::size_t overlap = i < kPitch - kWidth ? 0 : kPitch - kNumbers;
      terms[power * kPitch + overlap + i] = job.terms[power][i / kLanes];
    }
  }
  for (std::int64_t row = first; row < end; ++row) {
    const Real place = job.placeOf(row);
    const Real* samples = job.firstFrameOf(row);
    alignas(64) std::array<Real, kWidth> sums;
    for (std::size_t part = 0; part < kWidth; part += hn::Lanes(kTag)) {
      auto sum = hn::Zero(kTag);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kPitch; i += kWidth) {
        sum = hn::MulAdd(evaluate(kTag, &terms[i + part], kPitch, place),
                         hn::LoadU(kTag, samples + std::min(i, kNumbers - kWidth) + part), sum);
      }
      hn::Store(sum, kTag, &sums[part]);
    }
    fold<kWidth, kLanes>(sums.data());
    std::copy_n(sums.begin(), kLanes, job.output + row * std::int64_t{kLanes});
  }
}

// As many lanes from `lane` on as fill whole vectors. Returns the first that is left.
template <class Tag, class Real>
HWY_INLINE int weigh(Tag tag, const Real* weights, const Real* samples, int lane, int lanes,
                     Real* output) {
  for (const auto width = static_cast<int>(hn::Lanes(tag)); lane + width <= lanes; lane += width) {
    auto sum = hn::Zero(tag);
#pragma GCC unroll 20
    for (std::ptrdiff_t tap = 0; tap < kInterpolatorTaps; ++tap) {
      sum =
          hn::MulAdd(hn::Set(tag, weights[tap]), hn::LoadU(tag, samples + tap * lanes + lane), sum);
    }
    hn::StoreU(sum, tag, output + lane);
  }
  return lane;
}

template <class Real>
void acrossLanes(const Interpolation<Real> job, std::int64_t first, std::int64_t end) {
  const hn::CappedTag<Real, kTapsAtOnce> narrow;
  for (std::int64_t row = first; row < end; ++row) {
    std::array<Real, kInterpolatorTaps> weights;
    for (std::size_t tap = 0; tap < weights.size(); tap += hn::Lanes(narrow)) {
      hn::StoreU(evaluate(narrow, &job.terms[0][tap], kInterpolatorTaps, job.placeOf(row)), narrow,
                 &weights[tap]);
    }
    const Real* samples = job.firstFrameOf(row);
    Real* output = job.output + row * job.lanes;
    int lane = weigh(hn::ScalableTag<Real>(), weights.data(), samples, 0, job.lanes, output);
    lane = weigh(narrow, weights.data(), samples, lane, job.lanes, output);
    weigh(hn::CappedTag<Real, 1>(), weights.data(), samples, lane, job.lanes, output);
  }
}

template <class Real>
void interpolate(const Interpolation<Real>& job, std::int64_t first, std::int64_t end) {
  if (job.lanes == 1) return alongTime<1>(job, first, end);
  if (job.lanes == 2) return alongTime<2>(job, first, end);
  acrossLanes(job, first, end);
}

}  // namespace

void interpolateFloats(const Interpolation<float>& job, std::int64_t first, std::int64_t end) {
  interpolate(job, first, end);
}

void interpolateDoubles(const Interpolation<double>& job, std::int64_t first, std::int64_t end) {
  interpolate(job, first, end);
}

}  // namespace cudadsp::kernels::fir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::fir {

HWY_EXPORT(interpolateFloats);
HWY_EXPORT(interpolateDoubles);

void interpolateOnCpu(const Interpolation<float>& job, std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(interpolateFloats)(job, first, end);
}

void interpolateOnCpu(const Interpolation<double>& job, std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(interpolateDoubles)(job, first, end);
}

}  // namespace cudadsp::kernels::fir
#endif
