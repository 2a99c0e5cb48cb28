// From a bin to the number that is stored, for both backends.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::stft {

enum class BinForm : std::uint8_t { Complex, Magnitude, Power, Logarithm };

template <class Real>
CUDADSP_HOST_DEVICE Real quickSqrt(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  return std::sqrt(x);
}

// On a card this reads a subnormal as zero, which lies under every floor too.
template <class Real>
CUDADSP_HOST_DEVICE Real quickLog2(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
#endif
  return std::log2(x);
}

// Unlike fmax, lets NaN through: a broken signal must not read as silence.
template <class Real>
CUDADSP_HOST_DEVICE Real atLeast(Real x, Real floor) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<Real, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(floor));
    return x;
  }
#endif
  return x < floor ? floor : x;
}

template <class Real>
CUDADSP_HOST_DEVICE Real powerOf(Real real, Real imaginary) {
  return real * real + imaginary * imaginary;
}

// Scales first, so that the squares neither overflow nor vanish.
template <class Real>
CUDADSP_HOST_DEVICE Real magnitudeOf(Real real, Real imaginary) {
  constexpr auto kUp = static_cast<Real>(std::is_same_v<Real, float> ? 0x1p62 : 0x1p510);
  const bool large = std::fabs(real) + std::fabs(imaginary) > 2;
  const Real scale = large ? 1 / kUp : kUp;
  return quickSqrt(powerOf(real * scale, imaginary * scale)) * (large ? kUp : 1 / kUp);
}

template <class Real>
struct Readout {
  BinForm form = BinForm::Complex;
  Real perOctave = 0;  // a logarithm reads perOctave x log2(power)
  Real floor = 0;      // and no less than this

  template <class Other>
  [[nodiscard]] CUDADSP_HOST_DEVICE Readout<Other> as() const {
    return {form, static_cast<Other>(perOctave), static_cast<Other>(floor)};
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real logarithm(Real power) const {
    return atLeast(perOctave * quickLog2(power), floor);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real ofPower(Real power) const {
    if (form == BinForm::Logarithm) return logarithm(power);
    return form == BinForm::Magnitude ? std::sqrt(power) : power;
  }
};

}  // namespace cudadsp::kernels::stft
