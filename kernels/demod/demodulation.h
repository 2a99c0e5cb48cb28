// The arithmetic of AM and FM, for both backends.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::demod {

// Reads the complex samples `first`, `first + step` and so on, but none beyond `last`. All loads
// come before any arithmetic, so that they are under way together.
template <class Real, int Count>
CUDADSP_HOST_DEVICE void loadIq(NumberPair<Real> (&values)[Count], const void* samples,
                                SampleType type, std::int64_t first, std::int64_t step,
                                std::int64_t last) {
  visitStored(type, [&]<class Stored>(Stored) {
#ifdef __CUDA_ARCH__
    // The usual case, in half the loads and with no bounds to keep.
    if constexpr (std::is_same_v<Stored, Real>) {
      using Sample = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;
      if (reinterpret_cast<std::uintptr_t>(samples) % sizeof(Sample) == 0 && first >= 0 &&
          first + (Count - 1) * step <= last) {
        for (int i = 0; i < Count; ++i) {
          const Sample sample = static_cast<const Sample*>(samples)[first + i * step];
          values[i] = {sample.x, sample.y};
        }
        return;
      }
    }
#endif
    for (int i = 0; i < Count; ++i) {
      const std::int64_t wanted = first + i * step;
      const std::int64_t index = wanted < 0 ? 0 : (wanted < last ? wanted : last);
      const Stored* parts = static_cast<const Stored*>(samples) + 2 * index;
      values[i] = {toReal<Real>(parts[0]), toReal<Real>(parts[1])};
    }
  });
}

// a b - c d, which keeps its digits when the products nearly cancel, and the sign of a zero.
CUDADSP_HOST_DEVICE float differenceOfProducts(float a, float b, float c, float d) {
#ifdef __CUDA_ARCH__
  const float rounded = __fmul_rn(c, d);
  return std::fma(a, b, -rounded) - std::fma(c, d, -rounded);
#else
  return static_cast<float>(double{a} * b - double{c} * d);
#endif
}

// Up to this, and down to its inverse, a float holds a product of two samples with all its digits.
inline constexpr float kLargestProduct = 1e25F;

// A minimax fit to (atan(x) - x) / x^3, by falling powers of x^2.
CUDADSP_HOST_DEVICE constexpr std::array<float, 7> angleSeries() {
  return {-0.004822520F, 0.024734018F, -0.060203072F, 0.099684695F,
          -0.140413267F, 0.199742139F, -0.333323916F};
}

// atan2 within 3e-7 of its value, for numbers that are finite and not both zero.
CUDADSP_HOST_DEVICE float quickAngle(float across, float along) {
  constexpr float kHalfTurn = std::numbers::pi_v<float>;
  const bool isSteep = std::abs(across) > std::abs(along);
  const float slope = std::abs((isSteep ? along : across) / (isSteep ? across : along));
  const float square = slope * slope;
  constexpr auto kTerms = angleSeries();
  float series = kTerms[0];
#pragma unroll
  for (std::size_t i = 1; i < kTerms.size(); ++i) series = series * square + kTerms[i];
  const float octant = series * square * slope + slope;
  const float quadrant = isSteep ? kHalfTurn / 2 - octant : octant;
  return std::copysign(along < 0 ? kHalfTurn - quadrant : quadrant, across);
}

// One real number from each complex sample. A non-finite sample gives a non-finite number, and
// the frequency after it reads 0.
template <class Real>
struct Demodulation {
  static constexpr const char* kAction = "demodulate";
  static constexpr int kSamplesPerItem = 4;
  using Iq = NumberPair<Real>;

  const void* input;
  SampleType type;
  std::int64_t samples;
  int channels;
  bool frequency;      // or else the magnitude
  Real gain;           // for each radian that a sample turns from the one before
  const Iq* previous;  // the frame before the input
  Iq* last;            // receives the input's last frame
  Real* output;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t items() const {
    return (samples + kSamplesPerItem - 1) / kSamplesPerItem;
  }

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& tally) const {
    Iq values[kSamplesPerItem];
    Iq before[kSamplesPerItem] = {};
    loadIq(values, input, type, item, items(), samples - 1);
    if (frequency) loadIq(before, input, type, item - channels, items(), samples - 1);
#pragma unroll
    for (int i = 0; i < kSamplesPerItem; ++i) {
      const std::int64_t index = item + i * items();
      if (index >= samples) break;
      write(index, before[i], values[i], tally);
    }
  }

  // Returns what it has written. In the first frame `before` is ignored.
  CUDADSP_HOST_DEVICE Real write(std::int64_t index, Iq before, Iq value, Tally& tally) const {
    if (!frequency) return output[index] = magnitude(value, tally);
    const Real audio = gain * turn(index < channels ? previous[index] : before, value, tally);
    output[index] = audio;
    if (index >= samples - channels) last[index - (samples - channels)] = value;
    return audio;
  }

 private:
  static CUDADSP_HOST_DEVICE bool isFinite(Iq value) {
    return std::isfinite(value.first) && std::isfinite(value.second);
  }

  static CUDADSP_HOST_DEVICE bool isOrdinary(Real product) {
    return product > 1 / kLargestProduct && product < kLargestProduct;
  }

  CUDADSP_HOST_DEVICE Real magnitude(Iq value, Tally& tally) const {
    const Real power = value.first * value.first + value.second * value.second;
    if (isOrdinary(power)) return std::sqrt(power);
    tally.nonFinite += isFinite(value) ? 0 : 1;
    return std::hypot(value.first, value.second);
  }

  // 0 if either is zero.
  CUDADSP_HOST_DEVICE Real turn(Iq from, Iq to, Tally& tally) const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      const float along = to.first * from.first + to.second * from.second;
      const float across = differenceOfProducts(to.second, from.first, to.first, from.second);
      if (isOrdinary(std::abs(along) + std::abs(across))) return quickAngle(across, along);
    }
    if (!isFinite(to)) {
      ++tally.nonFinite;
      return static_cast<Real>(NAN);
    }
    const double along = double{to.first} * from.first + double{to.second} * from.second;
    const double across = double{to.second} * from.first - double{to.first} * from.second;
    if (!isFinite(from) || (along == 0 && across == 0)) return 0;
    return static_cast<Real>(std::atan2(across, along));
  }
};

}  // namespace cudadsp::kernels::demod
