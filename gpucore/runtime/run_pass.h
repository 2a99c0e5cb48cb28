#pragma once

#include "gpucore/runtime/for_each.h"

namespace cudadsp {

// For work that forEach cannot do, because each backend has a loop of its own. The namespace of
// `pass` has launchPass(stream, pass), and runOnCpu(pass), which returns the non-finite samples
// that it counted. Pass::kAction completes "CUDA failed to".
template <class Pass>
void runPass(Queue& queue, const Pass& pass) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    const auto launch = [&](const kernels::Stream& stream) { return launchPass(stream, pass); };
    return cuda::launch(queue, Pass::kAction, launch);
  }
#endif
  addToTally(queue.tally()->nonFinite, runOnCpu(pass));
}

}  // namespace cudadsp
