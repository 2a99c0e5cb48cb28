// Runs pointwise work, written once, on either backend.
#pragma once

#include <cstdint>

#include "gpucore/runtime/queue.h"
#include "gpucore/runtime/tally.h"
#include "gpucore/runtime/workers.h"
#if CUDADSP_WITH_CUDA
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/common/for_each.h"
#endif

namespace cudadsp {

// Calls job(index, counts) for each index below `count`, in any order and at once. What it adds to
// `counts` goes to the queue's tally. Job::kAction completes "CUDA failed to", and a file under
// kernels/ compiles the job for the card with CUDADSP_COMPILE_FOR_EACH.
template <class Job>
void forEach(Queue& queue, std::int64_t count, const Job& job) {
  if (count <= 0) return;
  Tally* tally = queue.tally();
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    cuda::launch(queue, Job::kAction, kernels::launchForEach<Job>, count, job, tally);
    return;
  }
#endif
  parallelFor(count, kLeastNumbersForAWorker, [&](std::int64_t first, std::int64_t end) {
    const Job own = job;  // which nothing that it writes can alias
    Tally counts;
    for (std::int64_t index = first; index < end; ++index) own(index, counts);
    addToTally(tally->nonFinite, counts.nonFinite);
    addToTally(tally->clipped, counts.clipped);
  });
}

}  // namespace cudadsp
