// The kernel behind every pointwise job.
#pragma once

#include "kernels/common/for_each.h"
#include "kernels/common/launch.cuh"

namespace cudadsp::kernels {

template <class Job>
__global__ void runForEach(std::int64_t count, const Job job, Tally* tally) {
  Tally counts;
  forEachItem(count, [&](std::int64_t index) { job(index, counts); });
  addToTally(tally->nonFinite, counts.nonFinite);
  addToTally(tally->clipped, counts.clipped);
}

template <class Job>
cudaError_t launchForEach(const Stream& stream, std::int64_t count, const Job& job, Tally* tally) {
  return launch(runForEach<Job>, gridForItems(count, stream), stream, count, job, tally);
}

}  // namespace cudadsp::kernels

// At file scope, once for each type of job.
#define CUDADSP_COMPILE_FOR_EACH(...)                   \
  template cudaError_t cudadsp::kernels::launchForEach( \
      const cudadsp::kernels::Stream&, std::int64_t, const __VA_ARGS__&, cudadsp::Tally*)
