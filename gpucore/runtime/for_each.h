// Runs a pass over memory on either backend.
#pragma once

#include <cstdint>

#include "gpucore/runtime/queue.h"
#include "gpucore/runtime/tally.h"
#include "gpucore/runtime/workers.h"
#include "kernels/common/in_rows.h"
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

// As forEach, but calls job(index, row, column, counts), and the CPU divides nothing to find them.
// What is compiled for the card is InRows<Job, Index>.
template <class Index, class Job>
void forEachInRows(Queue& queue, Index rows, Index columns, const Job& job) {
  if (queue.device().backend() != Backend::Cpu) {
    forEach(queue, std::int64_t{rows} * columns, kernels::InRows<Job, Index>{job, columns});
    return;
  }
  Tally* tally = queue.tally();
  const std::int64_t grain = kLeastNumbersForAWorker / (columns + 1) + 1;
  parallelFor(rows, grain, [&job, tally, columns](std::int64_t first, std::int64_t end) {
    const Job own = job;  // which nothing that it writes can alias
    const Index width = columns;
    Tally counts;
    for (auto row = static_cast<Index>(first); row < end; ++row) {
      for (Index i = 0; i < width; ++i) own(row * width + i, row, i, counts);
    }
    addToTally(tally->nonFinite, counts.nonFinite);
    addToTally(tally->clipped, counts.clipped);
  });
}

// For work that forEach cannot do, because each backend has a loop of its own. The namespace of
// `pass` has launchPass(stream, pass, more...), and runOnCpu(pass, more...), which returns the
// non-finite samples that it counted. Pass::kAction completes "CUDA failed to".
template <class Pass, class... More>
void runPass(Queue& queue, const Pass& pass, More... more) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    const auto launch = [](const auto&... arguments) { return launchPass(arguments...); };
    return cuda::launch(queue, Pass::kAction, launch, pass, more...);
  }
#endif
  addToTally(queue.tally()->nonFinite, runOnCpu(pass, more...));
}

}  // namespace cudadsp
