// The arithmetic of demodulation, for both backends.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::demod {

// One real number from each complex sample. A non-finite sample gives a non-finite number, and
// the frequency after it reads 0.
template <class Real>
struct Demodulation {
  static constexpr const char* kAction = "demodulate";
  using Iq = NumberPair<Real>;

  const void* input;
  SampleType type;
  std::int64_t samples;
  int channels;
  bool frequency;      // or else the magnitude
  bool counts;         // the non-finite samples
  Real gain;           // for each radian that a sample turns from the one before
  const Iq* previous;  // the frame before the input
  Iq* last;            // receives the input's last frame
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& tally) const {
    const Iq value = load(index);
    const bool finite = isFinite(value);
    tally.nonFinite += counts && !finite ? 1 : 0;
    if (!frequency) {
      output[index] = std::hypot(value.first, value.second);
      return;
    }
    const Iq before = index < channels ? previous[index] : load(index - channels);
    const Real angle = isFinite(before) ? angleBetween(before, value) : 0;
    output[index] = finite ? angle * gain : static_cast<Real>(NAN);
    if (index >= samples - channels) last[index - (samples - channels)] = value;
  }

 private:
  [[nodiscard]] CUDADSP_HOST_DEVICE Iq load(std::int64_t index) const {
    return {loadSample<Real>(input, 2 * index, type), loadSample<Real>(input, 2 * index + 1, type)};
  }

  static CUDADSP_HOST_DEVICE bool isFinite(Iq value) {
    return std::isfinite(value.first) && std::isfinite(value.second);
  }

  // 0 if either is zero. In double the products of floats are exact, so a small angle keeps its
  // digits.
  static CUDADSP_HOST_DEVICE Real angleBetween(Iq from, Iq to) {
    const double along = double{to.first} * from.first + double{to.second} * from.second;
    const double across = double{to.second} * from.first - double{to.first} * from.second;
    const double size = std::abs(along) + std::abs(across);
    if (size == 0) return 0;
    if (size < 1e-25 || size > 1e25) return static_cast<Real>(std::atan2(across, along));
    return std::atan2(static_cast<Real>(across), static_cast<Real>(along));
  }
};

}  // namespace cudadsp::kernels::demod
