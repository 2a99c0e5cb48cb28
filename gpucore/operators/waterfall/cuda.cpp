#include "kernels/waterfall/waterfall.h"

#include "gpucore/operators/waterfall/engine.h"
#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {

void searchPeaks(Queue& queue, const waterfall::PeakSearch& search) {
  launch(queue, "find a waterfall's peaks", kernels::launchPeakSearch, search, queue.tally());
}

void rescaleGrid(Queue& queue, const waterfall::Rescaling& job) {
  launch(queue, "rescale a waterfall", kernels::launchRescaling, job);
}

void countLevels(Queue& queue, const waterfall::LevelCount& job) {
  launch(queue, "measure a waterfall's levels", kernels::launchLevelCount, job);
}

void paintPicture(Queue& queue, const waterfall::Painting& job) {
  launch(queue, "paint a waterfall", kernels::launchPainting, job);
}

}  // namespace cudadsp::cuda
