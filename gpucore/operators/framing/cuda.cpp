#include "gpucore/operators/framing/framer.h"

#include "gpucore/runtime/cuda/launch.h"
#include "kernels/framing/gather.h"

namespace cudadsp::cuda {

void gatherRows(Queue& queue, const Gather& gather) {
  launch(queue, "gather frames", kernels::launchGather, gather);
}

void carrySamples(Queue& queue, const Carry& carry) {
  launch(queue, "carry samples over", kernels::launchCarry, carry);
}

}  // namespace cudadsp::cuda
