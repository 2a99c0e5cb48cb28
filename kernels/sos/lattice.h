// The form in which every second-order section runs, on both backends.
#pragma once

#include <cmath>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::sos {

// A kernel runs this many sections at once: a stage.
inline constexpr int kStageSections = 4;
// The most frames for which a kernel runs the recursion in float32 before it restarts from a
// float64 state.
inline constexpr int kLongestChunk = 65;
// A chunk is made of parts of this length.
inline constexpr int kPartFrames = 13;

// s0' = a00 s0 + a01 s1 + x,  s1' = s0 + a11 s1,  y = c0 s0 + c1 s1 + d x.
// White noise leaves the two states uncorrelated, so the output is never the difference of large
// terms, whether the poles are complex, real, double or zero.
template <class Real>
struct LatticeSection {
  Real a00, a01, a11, c0, c1, d;

  template <class Other>
  [[nodiscard]] LatticeSection<Other> as() const {
    const auto round = [](Real value) { return static_cast<Other>(value); };
    return {round(a00), round(a01), round(a11), round(c0), round(c1), round(d)};
  }
};

using Section = LatticeSection<double>;

// Which of several tables each lane takes. Without a list, all take the first.
struct LaneTable {
  const int* indices = nullptr;

  [[nodiscard]] CUDADSP_HOST_DEVICE int of(int lane) const {
    return indices != nullptr ? indices[lane] : 0;
  }
};

// Advances the first `count` sections, whose states lie in pairs, by one sample. With
// `UnitGains`, all but the last have d = 1, which saves a product.
template <class Real, bool UnitGains = false>
CUDADSP_HOST_DEVICE Real stepSections(const LatticeSection<Real>* sections, int count, Real* state,
                                      Real x) {
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const LatticeSection<Real>& section = sections[i];
    const Real s0 = state[2 * i];
    const Real s1 = state[2 * i + 1];
    state[2 * i] = section.a00 * s0 + (section.a01 * s1 + x);
    state[2 * i + 1] = section.a11 * s1 + s0;
    x = UnitGains && i + 1 < count ? section.c0 * s0 + (section.c1 * s1 + x)
                                   : section.d * x + (section.c0 * s0 + section.c1 * s1);
  }
  return x;
}

// Whether a section's state should be carried on, and not set to zero. One that has died away would
// linger among the slow subnormal numbers, and one that has overflowed would never recover.
CUDADSP_HOST_DEVICE bool isWorthKeeping(double s0, double s1) {
  const double size = std::abs(s0) + std::abs(s1);
  return size > 1e-250 && std::isfinite(size);
}

}  // namespace cudadsp::kernels::sos
