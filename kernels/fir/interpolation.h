// Values between a signal's samples, by Farrow's structure: the weights of the samples around an
// output are polynomials in its place between the middle two.
#pragma once

#include <cstdint>

#include "kernels/fir/pointwise.h"
#include "kernels/fir/signal.h"

namespace cudadsp::kernels::fir {

inline constexpr int kInterpolatorTaps = 20;
inline constexpr int kInterpolatorPowers = 8;

template <class Real>
struct Interpolation {
  static constexpr const char* kAction = "interpolate samples";

  Positions positions;  // of the first frame that each output weighs
  const Real* input;    // both aligned to two numbers, if the lanes are even
  Real* output;
  int lanes;
  int columns;  // on the card, the threads that share out an output's lanes
  // As parameters, the card's arithmetic reads them with no load. From memory they took half its
  // time.
  Real terms[kInterpolatorPowers][kInterpolatorTaps];  // NOLINT(modernize-avoid-c-arrays)

  // From -1 to 1.
  [[nodiscard]] CUDADSP_HOST_DEVICE Real placeOf(std::int64_t row) const {
    const auto fraction = static_cast<std::uint64_t>(positions.at(row));
    return static_cast<Real>(static_cast<std::int64_t>(fraction >> 1)) * Real{0x1p-62} - 1;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE const Real* firstFrameOf(std::int64_t row) const {
    return input + positions.frameBefore(row) * lanes;
  }

  // One thread's share on the card.
  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t row, std::int64_t column,
                                      Tally& /*counts*/) const {
    if (lanes % 2 == 0) {
      weigh<Complex<Real>>(row, column, lanes / 2);
    } else {
      weigh<Real>(row, column, lanes);
    }
  }

  // A frame is `width` values, each of one lane or two.
  template <class Value>
  CUDADSP_HOST_DEVICE void weigh(std::int64_t row, std::int64_t column, int width) const {
    const Real place = placeOf(row);
    Real weights[kInterpolatorTaps];  // NOLINT(modernize-avoid-c-arrays): no std::array on the card
#pragma unroll
    for (int tap = 0; tap < kInterpolatorTaps; ++tap) {
      weights[tap] = 0;
#pragma unroll
      for (int power = kInterpolatorPowers - 1; power >= 0; --power) {
        weights[tap] = weights[tap] * place + terms[power][tap];
      }
    }
    const auto* first = reinterpret_cast<const Value*>(firstFrameOf(row));
    for (std::int64_t at = column; at < width; at += columns) {
      Value sum{};
#pragma unroll
      for (int tap = 0; tap < kInterpolatorTaps; ++tap) {
        sum = sum + weights[tap] * first[at + std::int64_t{tap} * width];
      }
      reinterpret_cast<Value*>(output)[row * width + at] = sum;
    }
  }
};

// The outputs from `first` up to `end`.
void interpolateOnCpu(const Interpolation<float>& job, std::int64_t first, std::int64_t end);
void interpolateOnCpu(const Interpolation<double>& job, std::int64_t first, std::int64_t end);

}  // namespace cudadsp::kernels::fir
