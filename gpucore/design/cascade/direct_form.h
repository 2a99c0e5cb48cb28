// How a cascade's state relates to that of scipy.signal.sosfilt, which runs the given sections in
// the transposed direct form II.
#pragma once

#include <vector>

#include "gpucore/design/cascade/cascade_set.h"
#include "kernels/sos/direct_state.h"

namespace cudadsp {

// [cascade][section], for a set whose goal keeps the given order.
std::vector<kernels::sos::DirectSection> directSections(const CascadeSet& set);

}  // namespace cudadsp
