#pragma once

#include "kernels/stft/passes.h"

namespace cudadsp::cpu {

// Does the pass, with the processor's vectors where it reads powers or their logarithms.
void readBins(const BinPass& pass);

}  // namespace cudadsp::cpu
