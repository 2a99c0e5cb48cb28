#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/waterfall/launches.h"
#include "kernels/waterfall/trace.h"

namespace cudadsp::kernels::waterfall {
namespace {

// Enough loads to pay for a thread's logarithm and its atomic.
constexpr int kFramesPerThread = 64;
// Enough cells to pay for a block's share of the histogram.
constexpr int kCountedCellsPerThread = 16;

// A thread follows one bin through one piece of a row's frames.
template <class BinPeak>
__global__ void searchPeaks(PeakSearch search, std::int64_t piecesPerRow, Tally* tally) {
  forEachItem(search.rows * piecesPerRow * search.bins, [&](std::int64_t item) {
    const std::int64_t bin = item % search.bins;
    const std::int64_t piece = item / search.bins;
    const std::int64_t row = piece / piecesPerRow;
    const RowFrames frames = framesOfRow(search, row);
    const std::int64_t begin = frames.begin + piece % piecesPerRow * kFramesPerThread;
    if (begin >= frames.end) return;
    const auto count =
        static_cast<int>(std::min(frames.end - begin, std::int64_t{kFramesPerThread}));

    BinPeak peak;
    unsigned nonFinite = 0;
#pragma unroll 8
    for (int i = 0; i < count; ++i) {
      nonFinite += peak.add(search.spectra, begin + i, bin) ? 0 : 1;
    }
    const BinEntry entry = search.entries[bin];
    if (cellOf(entry) != kNoCell) {
      atomicMax(search.levels + row * search.cells + cellOf(entry),
                search.scale.level(peak.strength, entry));
    }
    if (!frames.repeated) addToTally(tally->nonFinite, nonFinite);
  });
}

__global__ void countLevels(LevelCount job) {
  auto* counts = dynamicShared<unsigned>();
  for (unsigned i = threadIdx.x; i < kHistogramSize; i += blockDim.x) counts[i] = 0;
  __syncthreads();
  forEachItem(std::int64_t{job.view.rows} * job.view.cells, [&](std::int64_t item) {
    const auto cell = static_cast<int>(item);
    atomicAdd(&counts[job.view.row(cell / job.view.cells)[cell % job.view.cells] / kLevelsPerDb],
              1U);
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < kHistogramSize; i += blockDim.x) {
    if (counts[i] != 0) atomicAdd(&job.histogram[i], counts[i]);
  }
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const PeakSearch& search, Tally* tally) {
  const double longestRow =
      std::min(search.clock.frames / search.clock.rows + 1, static_cast<double>(search.frames));
  const auto piecesPerRow = static_cast<std::int64_t>(std::ceil(longestRow / kFramesPerThread));
  const Grid grid = gridForItems(search.rows * piecesPerRow * search.bins, stream);
  return visitPeak(search, [&](auto peak) {
    return launch(searchPeaks<decltype(peak)>, grid, stream, search, piecesPerRow, tally);
  });
}

cudaError_t launchPass(const Stream& stream, const LevelCount& job) {
  Grid grid = gridForItems(job.view.rows * job.view.cells / kCountedCellsPerThread, stream);
  grid.sharedBytes = kHistogramSize * sizeof(unsigned);
  return launch(countLevels, grid, stream, job);
}

}  // namespace cudadsp::kernels::waterfall

using namespace cudadsp::kernels;
CUDADSP_COMPILE_FOR_EACH(InRows<waterfall::Rescaling, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<waterfall::Painting, int>);
CUDADSP_COMPILE_FOR_EACH(waterfall::Tracing);
CUDADSP_COMPILE_FOR_EACH(InRows<waterfall::TracePainting, int>);
