#pragma once

#include "gpucore/runtime/for_each.h"
#include "kernels/common/in_rows.h"

namespace cudadsp {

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

}  // namespace cudadsp
