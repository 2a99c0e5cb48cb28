// How the filters of all channels run side by side: in one precision, and with as many states each.
#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/design/cascade/cascade.h"
#include "gpucore/design/sos_set.h"

namespace cudadsp {

struct CascadeSet {
  // Throws as planCascade does, and names the channel.
  CascadeSet(SosSet filters, const CascadeGoal& goal);

  [[nodiscard]] int states() const { return 2 * sections; }
  // Those of a cascade, followed by sections that do nothing, up to the common count.
  [[nodiscard]] std::vector<Section> paddedSections(const Cascade& cascade) const;
  // [cascade][state]: what a constant input of 1 leads to.
  [[nodiscard]] std::vector<double> steadyStates() const;

  SosSet given;
  CascadeGoal goal;
  std::vector<Cascade> cascades;  // of the given filters
  // The most that any of them has.
  int sections = 0;
  Precision precision = Precision::Single;
  Precision innerPrecision = Precision::Single;
  std::int64_t settlingFrames = 0;
};

}  // namespace cudadsp
