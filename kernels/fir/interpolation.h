// Values between a signal's samples, by Farrow's structure: the weights of the samples around an
// output are polynomials in its place between the middle two.
#pragma once

#include <cstdint>

#include "kernels/fir/pointwise.h"

namespace cudadsp::kernels::fir {

inline constexpr int kInterpolatorTaps = 20;
inline constexpr int kInterpolatorPowers = 8;

template <class Real>
struct Interpolation {
  static constexpr const char* kAction = "interpolate samples";
  struct alignas(16) Weights {
    Real of[kInterpolatorTaps];  // NOLINT(modernize-avoid-c-arrays): the card has no std::array
  };

  Positions positions;         // of the first frame that each output weighs
  const Weights* polynomials;  // the lowest power first
  const Real* input;
  Real* output;
  int lanes;
  int columns;  // on the card, the threads that share out an output's lanes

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
    const Real place = placeOf(row);
    Weights weights = polynomials[kInterpolatorPowers - 1];
    for (int power = kInterpolatorPowers - 2; power >= 0; --power) {
      const Weights terms = polynomials[power];
      for (int tap = 0; tap < kInterpolatorTaps; ++tap) {
        weights.of[tap] = weights.of[tap] * place + terms.of[tap];
      }
    }
    const Real* first = firstFrameOf(row);
    for (auto lane = column; lane < lanes; lane += columns) {
      Real sum = 0;
      for (std::int64_t tap = 0; tap < kInterpolatorTaps; ++tap) {
        sum += weights.of[tap] * first[tap * lanes + lane];
      }
      output[row * lanes + lane] = sum;
    }
  }
};

// The outputs from `first` up to `end`.
void interpolateOnCpu(const Interpolation<float>& job, std::int64_t first, std::int64_t end);
void interpolateOnCpu(const Interpolation<double>& job, std::int64_t first, std::int64_t end);

}  // namespace cudadsp::kernels::fir
