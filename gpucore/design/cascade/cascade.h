// Decides how a filter must run to hold the accuracy promise.
#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/design/cascade/state_space.h"

namespace cudadsp {

struct CascadeGoal {
  SampleType output = SampleType::F32;  // F64 has the stricter promise
  bool zeroPhase = false;
  bool keepsOrder =
      false;  // of the sections, in float64, so that each has the state of a given one

  bool operator==(const CascadeGoal&) const = default;
};

struct Cascade {
  Sos given;
  CascadeGoal goal;
  // The same filter, paired, ordered and scaled. There is at least one section.
  std::vector<Section> sections;
  // The least that will do: for the arithmetic, and for the signal between stages and passes.
  Precision precision = Precision::Double;
  Precision innerPrecision = Precision::Double;
  // Whether float32 will do even if the recursion never restarts from a float64 state.
  bool runsUnbroken = false;
  // A state that has decayed to this part of its size no longer shows in the output.
  double negligible = 0;
  // The length of the impulse response, up to a tail that is lost in the output's rounding.
  std::int64_t settlingFrames = 0;
};

// Throws a SettingError for faulty sections, or if no arrangement holds the promise in float64.
Cascade planCascade(const Sos& sos, const CascadeGoal& goal);

}  // namespace cudadsp
