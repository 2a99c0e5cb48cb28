#include "gpucore/operators/fft/array_passes.h"

#include "gpucore/runtime/cuda/launch.h"
#include "kernels/fft/array_launches.h"

namespace cudadsp::cuda {

void rearrange(Queue& queue, const Rearrangement& pass) {
  launch(queue, "rearrange an array", kernels::launchRearrangement, pass);
}

void checkRows(Queue& queue, const RowCheck& check) {
  launch(queue, "count non-finite samples", kernels::launchRowCheck, check, queue.tally());
}

}  // namespace cudadsp::cuda
