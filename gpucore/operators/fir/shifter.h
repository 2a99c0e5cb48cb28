#pragma once

#include <memory>

#include "gpucore/operators/fir/engine.h"

namespace cudadsp::fir {

// For whole delays, which stay exact and cost the same however long they are. Null unless the rate
// is kept, and each set of taps is real and has at most one that is not zero.
std::unique_ptr<Engine> makeShifter(Queue& queue, const Filter& filter);

}  // namespace cudadsp::fir
