// Ways to write the same filter. None changes a digit of any coefficient, but they decide how far
// later sections magnify what earlier ones round.
#pragma once

#include <random>

#include "gpucore/design/cascade/frequency_grid.h"

namespace cudadsp {

// Any few sections in a row then have poles from all over the range. So they resemble the whole
// filter, and leave little for the others to undo.
Sos withPolesSpread(const Sos& sos);

// The sections that remember longest come first.
Sos withSlowestFirst(Sos sos);

// Two sections change places, or exchange their numerators.
Sos withRandomSwap(Sos sos, std::minstd_rand& random);

// Moves powers of two along the numerators until every inner signal has a peak gain near 1.
Sos withLevelGains(Sos sos, const FrequencyGrid& grid);

}  // namespace cudadsp
