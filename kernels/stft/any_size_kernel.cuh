#pragma once

#include "kernels/stft/any_size_input.cuh"
#include "kernels/stft/any_size_output.cuh"
#include "kernels/stft/any_size_staging.cuh"
#include "kernels/stft/tile_output.cuh"

namespace cudadsp::kernels::stft {

template <class Fft>
CUDADSP_DEVICE void beginSlices(const AnySizeStft& stft, const AnySizeLayout& layout,
                                const SliceTile& tile) {
  const bool fresh = tile.firstSlice >= layout.firstFreshSlice &&
                     tile.sliceOf(stft, layout, tile.rows - 1) < layout.endFreshSlice;
  const bool staged = !fresh || layout.stagesAll;
  if (fresh) prefetchAhead(stft, layout, tile);
  if (staged) stage<Fft::kReal>(stft, layout, tile, fresh);
  const ColumnReader<Fft::kReal> reader(stft, layout, tile, staged);
  if (!std::isfinite(Fft::firstPass(stft.plan, tile.rows, reader)))
    tallyColumns(stft, layout, tile);
}

CUDADSP_DEVICE void finishBands(const AnySizeStft& stft, const AnySizeLayout& layout, int firstRow,
                                int rows) {
  const fft::MixedPlan& plan = stft.plan;
  const PowerTile tile{plan.threads,
                       plan.rows,
                       plan.bins(),
                       plan.rows,
                       layout.melLists,
                       layout.melLanes.quotient(threadIdx.x),
                       true,
                       layout.quadsReciprocal};
  if (stft.steps.magnitudes) {
    __syncthreads();
#pragma unroll 2
    for (int i = threadIdx.x; i < tile.rows * tile.pitch(); i += tile.threads) {
      dynamicShared<float>()[i] = stft.steps.magnitudeOfBin(dynamicShared<float>()[i]);
    }
    __syncthreads();
  }
  storeBands<1>(stft, tile, firstRow, rows);
}

CUDADSP_DEVICE SliceTile tileOf(const AnySizeLayout& layout, int firstRow, int rows,
                                int bundleFrames, int turn) {
  const int slice = layout.channels.quotient(firstRow) * bundleFrames + turn;
  const int channel = layout.channels.remainder(firstRow);
  return {rows, slice, channel,
          layout.firstSlice + unsigned(slice) * layout.hopBytes +
              unsigned(channel) * layout.channelBytes};
}

CUDADSP_DEVICE float* targetOf(const AnySizeStft& stft, const AnySizeLayout& layout, unsigned row) {
  return stft.output + std::uint64_t{row} * unsigned(layout.rowNumbers);
}

CUDADSP_DEVICE const fft::ButterflyEntry* tableOf(const AnySizeStft& stft) {
  return reinterpret_cast<const fft::ButterflyEntry*>(stft.twiddles);
}

template <class Fft>
__global__ __launch_bounds__(Fft::kMostThreads, 1) void anySizeStftKernel(
    const CUDADSP_IN_PLACE AnySizeStft stft, const CUDADSP_IN_PLACE AnySizeLayout layout) {
  const fft::MixedPlan& plan = stft.plan;
  if (blockIdx.x >= unsigned(layout.tiles)) return carryItems(stft, layout);
  const int firstRow = blockIdx.x * plan.rows;
  const int rows = min(layout.rows - firstRow, plan.rows);
  beginSlices<Fft>(stft, layout, tileOf(layout, firstRow, rows, 1, 0));

  const bool mel = Fft::kReal && stft.mel.bands > 0;
  float* const target = targetOf(stft, layout, firstRow);
  const unsigned skew = mel ? 0 : skewFor(target, layout.form);
  Fft::laterPasses(plan, tableOf(stft), BinWriter<Fft::kReal>{stft, layout, target, skew, rows});
  if (plan.direct) return;
  if (mel) return finishBands(stft, layout, firstRow, rows);
  storeTile(plan.threads, target, skew, rows * layout.rowNumbers, layout.bulkStores);
}

// Apart from the kernel above, in which the loop would make the compiler spill registers.
template <class Fft>
__global__ __launch_bounds__(Fft::kMostThreads, 1) void anySizeBundleKernel(
    const CUDADSP_IN_PLACE AnySizeStft stft, const CUDADSP_IN_PLACE AnySizeLayout layout) {
  const fft::MixedPlan& plan = stft.plan;
  if (blockIdx.x >= unsigned(layout.tiles)) return carryItems(stft, layout);
  const int firstRow = blockIdx.x * plan.rows;
  const auto rowsInTurn = [&](int turn) {
    const int all = layout.rows - (turn < layout.lastBundleFrames ? 0 : layout.channels.value());
    return turn < stft.bundleFrames ? min(all - firstRow, plan.rows) : 0;
  };
#pragma unroll 1
  for (int turn = 0;; ++turn) {
    beginSlices<Fft>(stft, layout,
                     tileOf(layout, firstRow, rowsInTurn(turn), stft.bundleFrames, turn));
    const PowerSummer<Fft::kReal> summer{
        stft,     layout,           targetOf(stft, layout, firstRow),
        turn > 0, rowsInTurn(turn), rowsInTurn(turn + 1)};
    Fft::laterPasses(plan, tableOf(stft), summer);
    if (summer.continued <= 0) return;
    __syncthreads();
  }
}

template <bool Real>
cudaError_t launchAnySizeKernel(const Stream& stream, const Grid& grid, const AnySizeStft& stft,
                                const AnySizeLayout& layout) {
  if (stft.bundleFrames > 1) {
    return launch(anySizeBundleKernel<fft::MixedRadix<fft::kBudgetForSums, Real>>, grid, stream,
                  stft, layout);
  }
  return fft::withBudget<Real>(stft.plan, [&]<class Fft>(Fft) {
    return launch(anySizeStftKernel<Fft>, grid, stream, stft, layout);
  });
}

}  // namespace cudadsp::kernels::stft
