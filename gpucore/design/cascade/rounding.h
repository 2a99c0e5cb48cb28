// Predicts a cascade's rounding error for the tone that suits it least.
#pragma once

#include <vector>

#include "gpucore/design/cascade/frequency_grid.h"

namespace cudadsp {

// The error that is allowed: ofOutput x the exact output + ofInput x the input.
struct Tolerance {
  double ofOutput;
  double ofInput;
};

struct RoundingEstimate {
  // As multiples of the tolerance.
  double float32 = 0;
  double unbroken = 0;  // float32 that never restarts from a float64 state
  double mixed = 0;     // float64 arithmetic, with float32 between stages and passes
  double float64 = 0;

  double peakGain = 0;
  std::vector<double> stateGains;  // the peak gain from each state to the output
};

// With `twice`, the output is filtered again, as for zero phase.
RoundingEstimate estimateRounding(std::span<const Section> sections, const FrequencyGrid& grid,
                                  const Tolerance& tolerance, bool twice);

}  // namespace cudadsp
