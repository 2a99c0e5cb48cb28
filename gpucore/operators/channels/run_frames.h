#pragma once

#include "gpucore/runtime/for_each.h"
#if CUDADSP_WITH_CUDA
#include "kernels/channels/launches.h"
#endif

namespace cudadsp::channels {

// Runs a job of kernels/channels on either backend. `frameCost` counts numbers moved, or the like.
template <class Job>
void runFrames(Queue& queue, const Job& job, std::int64_t frameCost) {
  Tally* tally = queue.tally();
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    const auto launch = [](const auto&... arguments) { return launchFrames(arguments...); };
    return cuda::launch(queue, Job::kAction, launch, job, tally);
  }
#endif
  const std::int64_t grain = kLeastNumbersForAWorker / frameCost + 1;
  parallelFor(job.frames.count, grain, [&](std::int64_t first, std::int64_t end) {
    const Tally counts = runOnCpu(job, static_cast<int>(first), static_cast<int>(end));
    addToTally(tally->nonFinite, counts.nonFinite);
    addToTally(tally->clipped, counts.clipped);
  });
}

}  // namespace cudadsp::channels
