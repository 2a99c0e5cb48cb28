// Lets new filters take over a running stream.
#pragma once

#include <vector>

#include "gpucore/design/cascade/cascade_set.h"

namespace cudadsp {

struct StateMap {
  // [matrix][new state][earlier state], with one matrix for each pair of filters that meet.
  std::vector<double> matrices;
  std::vector<int> matrixOfChannel;  // empty if there is only one
  double worstMiss = 0;  // the largest share of a state's variance that it cannot predict
};

// For each channel, the best prediction of the state that `to` would have now from the state that
// `from` has, had both seen the same input. The two may differ in every way.
StateMap stateMap(const CascadeSet& from, const CascadeSet& to, int channels);

}  // namespace cudadsp
