#pragma once

#include <memory>

#include "gpucore/operators/fir/engine.h"

namespace cudadsp::fir {

// Whether the taps are the four paths LL, LR, RL and RR from two channels to two, input first.
inline bool isTrueStereo(const Filter& filter) {
  return filter.channels == 2 && filter.tapSets == 4;
}

std::unique_ptr<Engine> makeTrueStereoEngine(Queue& queue, const Filter& filter);

}  // namespace cudadsp::fir
