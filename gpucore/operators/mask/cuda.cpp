#include "gpucore/operators/mask/spectrum_mask.h"

#include "gpucore/runtime/cuda/launch.h"
#include "kernels/mask/launches.h"

namespace cudadsp::cuda {

void applyMask(Queue& queue, const Masking& masking) {
  launch(queue, "mask a spectrum", kernels::launchMasking, masking, queue.tally());
}

}  // namespace cudadsp::cuda
