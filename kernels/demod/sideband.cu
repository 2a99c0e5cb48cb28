#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/demod/sideband.h"

namespace cudadsp::kernels::demod {
namespace {

constexpr int kThreads = 256;
constexpr int kWidest = 32;
constexpr int kRun = 16;  // the rows that a thread makes, and the taps that it takes at a time
constexpr int kLoadsAtOnce = 8;

// A block's part of the rows and columns. In shared memory a spare row follows each run, which at
// an even width puts the threads of a warp in different banks.
struct Tiling {
  int width;
  int runs;  // in each column
  int tilesAbreast;

  [[nodiscard]] CUDADSP_DEVICE int placeOf(int row) const { return (row + row / kRun) * width; }
};

// The rows of a column that one thread moves, so that a warp's accesses lie side by side.
template <class Load, class Store>
CUDADSP_DEVICE void moveRows(int first, int step, int end, Load load, Store store) {
  for (int row = first; row < end; row += kLoadsAtOnce * step) {
    decltype(load(0)) values[kLoadsAtOnce] = {};
#pragma unroll
    for (int i = 0; i < kLoadsAtOnce; ++i) {
      if (row + i * step < end) values[i] = load(row + i * step);
    }
#pragma unroll
    for (int i = 0; i < kLoadsAtOnce; ++i) {
      if (row + i * step < end) store(row + i * step, values[i]);
    }
  }
}

CUDADSP_DEVICE void sumRun(float (&sums)[kRun], const Phasing& phasing, const float* samples,
                           int width) {
  float window[2 * kRun];
#pragma unroll
  for (int i = 0; i < kRun; ++i) window[kRun + i] = samples[i * width];
  for (int first = 0; first < phasing.tapCount; first += kRun) {
    samples += (kRun + 1) * width;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      window[i] = window[kRun + i];
      window[kRun + i] = samples[i * width];
    }
#pragma unroll
    for (int tap = 0; tap < kRun; tap += 2) {
      if (first + tap >= phasing.tapCount) break;
      const float2 pair = __ldg(reinterpret_cast<const float2*>(phasing.taps + first + tap));
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        sums[i] = fmaf(pair.y, window[tap + i + 1], fmaf(pair.x, window[tap + i], sums[i]));
      }
    }
  }
}

__global__ void __launch_bounds__(kThreads, 3)
    phase(const Phasing phasing, const Tiling tiling, Tally* tally) {
  const int columns = phasing.columns();
  const int run = static_cast<int>(threadIdx.x) / tiling.width;
  const int lane = static_cast<int>(threadIdx.x) % tiling.width;
  const int column = static_cast<int>(blockIdx.x % tiling.tilesAbreast) * tiling.width + lane;
  const int tileRows = tiling.runs * kRun;
  const std::int64_t top =
      std::int64_t{blockIdx.x / tiling.tilesAbreast} * tileRows * columns + column;
  const std::int64_t left = phasing.outputs - top;
  int rows =
      left >= tileRows * columns ? tileRows : (static_cast<int>(left) + columns - 1) / columns;
  if (run >= tiling.runs || column >= columns) rows = 0;
  float* shared = dynamicShared<float>() + lane;

  visitStored(phasing.iq.type, [&]<class Stored>(Stored) {
    const std::int64_t oldest = phasing.oldest() + top;
    moveRows(
        run, tiling.runs, rows > 0 ? rows + phasing.tapCount - 1 : 0,
        [&](int row) { return phasing.iq.at<Stored>(oldest + row * columns).second; },
        [&](int row, float value) { shared[tiling.placeOf(row)] = value; });
  });
  __syncthreads();
  const bool sumsUp = run * kRun < rows;
  float* own = shared + tiling.placeOf(run * kRun);
  float sums[kRun] = {};
  if (sumsUp) sumRun(sums, phasing, own, tiling.width);
  __syncthreads();
  if (sumsUp) {
#pragma unroll
    for (int i = 0; i < kRun; ++i) own[i * tiling.width] = sums[i];
  }
  __syncthreads();
  Tally counts;
  visitStored(phasing.iq.type, [&]<class Stored>(Stored) {
    moveRows(
        run, tiling.runs, rows,
        [&](int row) { return phasing.iq.at<Stored>(phasing.first + top + row * columns); },
        [&](int row, NumberPair<float> value) {
          phasing.write(top + row * columns, value, shared[tiling.placeOf(row)], counts);
        });
  });
  addToTally(tally->nonFinite, counts.nonFinite);
}

}  // namespace

cudaError_t launchPhasing(const Stream& stream, const Phasing& phasing, Tally* tally) {
  const int tilesAbreast = (phasing.columns() - 1) / kWidest + 1;
  const int width = 2 * ((phasing.channels - 1) / tilesAbreast + 1);
  const Tiling tiling{width, kThreads / width, tilesAbreast};
  const std::int64_t tilesDown = (phasing.rows() - 1) / (tiling.runs * kRun) + 1;
  const int sharedRuns = tiling.runs + (phasing.tapCount - 1) / kRun + 1;
  return launch(phase,
                {static_cast<unsigned>(tilesDown * tilesAbreast), kThreads,
                 sizeof(float) * sharedRuns * (kRun + 1) * width},
                stream, phasing, tiling, tally);
}

}  // namespace cudadsp::kernels::demod

using namespace cudadsp::kernels;

CUDADSP_COMPILE_FOR_EACH(demod::KeepIq);
CUDADSP_COMPILE_FOR_EACH(InRows<demod::SidebandAudio<float>, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<demod::SidebandAudio<double>, std::int64_t>);
