#include "gpucore/operators/samples.h"

#include "gpucore/cuda/launch.h"
#include "kernels/common/sample_launches.h"

namespace cudadsp::cuda {

void convertSamples(Queue& queue, const Conversion& conversion) {
  launch(queue, "convert samples", kernels::launchConversion, conversion, queue.tally());
}

void fillSamples(Queue& queue, const Fill& fill) {
  launch(queue, "fill samples", kernels::launchFill, fill);
}

void repackSamples(Queue& queue, const Repacking& repacking) {
  launch(queue, "repack samples", kernels::launchRepacking, repacking);
}

void transposeSamples(Queue& queue, const Transposition& transposition) {
  launch(queue, "transpose samples", kernels::launchTransposition, transposition);
}

void countNonFinite(Queue& queue, const SampleRange& samples) {
  launch(queue, "count non-finite samples", kernels::launchNonFiniteCount, samples, queue.tally());
}

}  // namespace cudadsp::cuda
