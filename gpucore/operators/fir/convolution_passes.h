// The convolution's passes on a queue's device.
#pragma once

#include "gpucore/runtime/device_memory.h"
#include "kernels/convolution/pass.h"

namespace cudadsp::fir {

// What Pass::twiddles points to. A card needs none.
DeviceMemory makeTwiddles(Queue& queue, kernels::convolution::Shape shape, Precision precision);
// Gives the pass as much of `scratch` as it needs.
void runSegments(Queue& queue, kernels::convolution::Pass pass, DeviceMemory& scratch);
void runPastSum(Queue& queue, const kernels::convolution::PastSum& sum);

}  // namespace cudadsp::fir
