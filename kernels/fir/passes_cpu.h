// The CPU's inner loops. They read only values: a signal is not tuned, and nothing comes before it.
#pragma once

#include "kernels/fir/convolution.h"

namespace cudadsp::kernels::fir {

// Tunes the values that lie in the intake's target.
void mixOnCpu(const Intake& intake);
// The taps lie as [phase][i], oldest sample first, and a short phase starts at 1. `line` is room
// for one number of each of the signal's frames.
void sumDirectlyOnCpu(const DirectSum& sum, void* line);
void foldRowOnCpu(const Fold& fold, std::int64_t row);
void convolveOnCpu(const Convolution& convolution, ConvolutionPass pass);

}  // namespace cudadsp::kernels::fir
