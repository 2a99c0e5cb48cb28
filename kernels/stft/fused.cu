#include <algorithm>
#include <utility>

#include "kernels/stft/fused.h"
#include "kernels/stft/tile_clips.cuh"
#include "kernels/stft/tile_input.cuh"
#include "kernels/stft/tile_output.cuh"
#include "kernels/stft/tile_steps.cuh"

namespace cudadsp::kernels::stft {
namespace {

// Leaves the first pass's results in shared memory.
template <class T>
CUDADSP_DEVICE void beginRows(const FusedStft& stft, const TileLayout& layout, unsigned firstRow,
                              int rows, int pitch, float2* v) {
  using Fft = typename T::Fft;
  const int slot = layout.acrossChannels ? threadIdx.x % T::kRows : threadIdx.x / Fft::kTeam;
  const int t = layout.acrossChannels ? threadIdx.x / T::kRows : threadIdx.x % Fft::kTeam;
  float2* row = dynamicShared<float2>() + slot * pitch;
  const bool fresh = firstRow >= layout.firstFreshRow && firstRow + rows <= layout.endFreshRow;
  if (fresh) {
    readFresh<Fft>(stft, layout.reader, firstRow + min(slot, rows - 1), t, v);
  } else {
    stageRows<T>(stft, firstRow, rows, pitch);
    unroll<Fft::kLoaded>([&]<int R> { v[R] = row[Fft::homeOf(t) + R]; });
  }
  if constexpr (T::kSteps) {
    const TeamSteps<T> team(stft.steps, slot, t, layout.acrossChannels ? T::kRows : 1, v);
    runSteps(stft, team, firstRow + min(slot, rows - 1), slot >= rows, !fresh, t, v);
  }
  applyWindow<Fft, T::kLivePoints>(stft.window, t, v);
  Fft::firstPass(v, row, t);
  if (!std::isfinite(v[0].x + v[0].y) && slot < rows && stft.slices.tally != nullptr) {
    tallyNonFinite<Fft>(stft.slices, firstRow + slot, t);
  }
}

template <class T>
CUDADSP_DEVICE void finishRows(const FusedStft& stft, const TileLayout& layout, unsigned firstRow,
                               int rows, const float2* v) {
  using Fft = typename T::Fft;
  const int slot = T::laterSlot();
  const auto forEachBin = [&](auto emit) {
    Fft::forEachBin(v, T::laterMember(), reinterpret_cast<const float2*>(stft.twiddles), emit);
  };
  const bool mel = Fft::kReal && stft.mel.bands > 0;
  const BinForm form = mel ? BinForm::Power : stft.readout.form;
  const int width = form == BinForm::Complex ? 2 * Fft::kBins : Fft::kBins;
  float* target = stft.output + std::uint64_t{firstRow} * unsigned(width);
  const unsigned skew = mel ? 0 : skewFor(target, form);
  float* row = dynamicShared<float>() + skew + slot * (mel ? T::kPowerPitch : width);

  if (T::kSteps && mel && stft.steps.magnitudes) {
    forEachBin([&](int bin, float2 x) { row[bin] = stft.steps.magnitudeOfBin(powerOf(x.x, x.y)); });
  } else if (form == BinForm::Complex) {
    forEachBin([&](int bin, float2 x) { reinterpret_cast<float2*>(row)[bin] = x; });
  } else if (form == BinForm::Logarithm) {
    forEachBin([&](int bin, float2 x) { row[bin] = stft.readout.logarithm(powerOf(x.x, x.y)); });
  } else if (form == BinForm::Power) {
    forEachBin([&](int bin, float2 x) { row[bin] = powerOf(x.x, x.y); });
  } else {
    forEachBin([&](int bin, float2 x) { row[bin] = magnitudeOf(x.x, x.y); });
  }
  if constexpr (Fft::kReal) {
    const PowerTile tile{T::kThreads,  T::kRows,
                         Fft::kBins,   T::kMelLanes,
                         T::kMelLists, static_cast<int>(threadIdx.x / T::kMelLanes),
                         T::kSteps,    layout.quadsReciprocal};
    if (mel) return storeBands<T::kRows / T::kMelLanes>(stft, tile, firstRow, rows);
  }
  storeTile(T::kThreads, target, skew, rows * width, layout.bulkStores);
}

template <class T>
__global__ __launch_bounds__(T::kThreads,
                             T::kBlocksPerMultiprocessor) void fusedStftKernel(FusedStft stft,
                                                                               TileLayout layout) {
  using Fft = typename T::Fft;
  if (blockIdx.x >= layout.tiles) {
    return carryItem(stft.carry, (blockIdx.x - layout.tiles) * T::kThreads + threadIdx.x);
  }
  const unsigned firstRow = blockIdx.x * T::kRows;
  if (!enterClip<T>(stft, layout, firstRow)) return;
  const int rows = min(layout.rows - firstRow, unsigned{T::kRows});
  const int pitch = layout.acrossChannels ? T::kSpreadPitch : Fft::kPitch;
  const auto syncTeam = [] { Fft::syncTeam(); };
  float2 v[Fft::kHeld];

  prefetchAhead<T>(stft.slices.signal.fresh.data, layout, firstRow);
  beginRows<T>(stft, layout, firstRow, rows, pitch, v);
  layout.acrossChannels ? __syncthreads() : syncTeam();

  const int t = T::laterMember();
  Fft::laterPasses(v, dynamicShared<float2>() + T::laterSlot() * pitch, t,
                   reinterpret_cast<const float2*>(stft.twiddles), syncTeam);
  Fft::scaleEdgeBins(v, t, stft.edgeGain);
  __syncthreads();
  finishRows<T>(stft, layout, firstRow, rows, v);
}

// A block works through one bundle of a lone IQ channel, and each thread keeps its bins' sums.
template <class T>
__global__ __launch_bounds__(T::kThreads,
                             T::kSummingBlocks) void fusedBundleKernel(FusedStft stft,
                                                                       TileLayout layout) {
  using Fft = typename T::Fft;
  if (blockIdx.x >= layout.tiles) {
    return carryItem(stft.carry, (blockIdx.x - layout.tiles) * T::kThreads + threadIdx.x);
  }
  const unsigned first = blockIdx.x * stft.bundleFrames;
  const unsigned end = min(first + stft.bundleFrames, layout.rows);
  const auto* twiddles = reinterpret_cast<const float2*>(stft.twiddles);
  const auto syncTeam = [] { Fft::syncTeam(); };
  float2* const row = dynamicShared<float2>() + T::laterSlot() * Fft::kPitch;
  float2 v[Fft::kHeld];
  float sums[Fft::kHeld] = {};
#pragma unroll 1
  for (unsigned firstRow = first; firstRow < end; firstRow += T::kRows) {
    const int rows = min(end - firstRow, unsigned{T::kRows});
    prefetchAhead<T>(stft.slices.signal.fresh.data, layout, firstRow);
    beginRows<T>(stft, layout, firstRow, rows, Fft::kPitch, v);
    syncTeam();
    Fft::laterPasses(v, row, T::laterMember(), twiddles, syncTeam);
    if (T::laterSlot() < rows && stft.maximum) {
      unroll<Fft::kHeld>([&]<int I> { sums[I] = greaterPower(sums[I], powerOf(v[I].x, v[I].y)); });
    } else if (T::laterSlot() < rows) {
      unroll<Fft::kHeld>([&]<int I> { sums[I] += powerOf(v[I].x, v[I].y); });
    }
    __syncthreads();
  }
  unroll<Fft::kHeld>([&]<int I> { v[I].x = sums[I]; });
  Fft::forEachBin(v, T::laterMember(), twiddles, [&](int bin, float2 sum) { row[bin].x = sum.x; });
  __syncthreads();
  for (int bin = threadIdx.x; bin < Fft::kBins; bin += T::kThreads) {
    float sum = 0;
    unroll<T::kRows>([&]<int Slot> {
      const float more = dynamicShared<float2>()[Slot * Fft::kPitch + bin].x;
      sum = stft.maximum ? greaterPower(sum, more) : sum + more;
    });
    stft.output[std::uint64_t{blockIdx.x} * Fft::kBins + bin] = sum;
  }
}

template <class T>
std::size_t sharedBytesFor(int bands) {
  const int floats = std::max(2 * T::kSpreadPitch, T::kPowerPitch + quadPitch(bands));
  return sizeof(float) * T::kRows * floats;
}

// Calls `visit` with the best tile that the card has the shared memory for, if there is one.
template <class Visit>
void chooseTile(const Stream& stream, const FusedStftJob& job, Visit visit) {
  fft::choosePolicy<Tile, kPolicies.size()>([&]<class T>(T tile) {
    const bool fits = T::kPlan.size() == job.size && T::kPlan.real != job.iq &&
                      job.channels >= T::kPolicy.leastChannels && T::kSteps == job.steps &&
                      (T::kPolicy.sliceSize == 0 || T::kPolicy.sliceSize == job.windowedSize) &&
                      std::cmp_less_equal(sharedBytesFor<T>(job.bands), stream.sharedBytesPerBlock);
    if (fits) visit(tile);
    return fits;
  });
}

Reader readerFor(const Slices& slices, const FreshRows& source, const Clips& clips) {
  const SignalView& signal = slices.signal;
  const bool iq = signal.fresh.complex;
  const auto numbers =
      reinterpret_cast<std::uintptr_t>(source.data) / sampleBytes(signal.fresh.type) +
      source.firstSlice;
  const bool evenPitch = clips.inputPitch / sampleBytes(signal.fresh.type) % 2 == 0;
  const bool dense = source.step() == signal.parts() && numbers % 2 == 0 && evenPitch &&
                     (iq || slices.hop % 2 == 0);
  switch (signal.fresh.type) {
    case SampleType::F32:
      return dense ? Reader::DenseF32 : Reader::StridedF32;
    case SampleType::S16:
      return dense ? Reader::DenseS16 : iq ? Reader::General : Reader::StridedS16;
    case SampleType::S24:
      return iq ? Reader::General : Reader::StridedS24;
    case SampleType::S8:
      return dense && iq ? Reader::DenseS8 : Reader::General;
    case SampleType::RtlU8:
      return dense && iq ? Reader::DenseRtl : Reader::General;
    default:
      return Reader::General;
  }
}

// Half a wave of blocks. From much further ahead, their traffic would push it out of the cache.
template <class T>
unsigned prefetchRowsFor(const Stream& stream, std::int64_t rowBytes) {
  constexpr std::int64_t kMostBytes = 4 << 20;
  const std::int64_t tiles = stream.multiprocessors * T::kBlocksPerMultiprocessor / 2;
  return static_cast<unsigned>(std::min(tiles, kMostBytes / (rowBytes * T::kRows)) * T::kRows);
}

template <class T>
TileLayout layoutFor(const Stream& stream, const FusedStft& stft) {
  const Slices& slices = stft.slices;
  const SignalView& signal = slices.signal;
  const auto rowsStartingBefore = [&](std::int64_t position) {
    return static_cast<unsigned>(slices.rowsStartingBefore(position));
  };
  const Reader reader = readerFor(slices, stft.source, stft.clips);
  const bool readsInOrder = slices.hop <= slices.size && stft.source.data == signal.fresh.data;
  const int bytes = signal.parts() * sampleBytes(signal.fresh.type);
  const bool sums = stft.bundleFrames > 1;
  const int blockRows = sums ? stft.bundleFrames : T::kRows;
  return {
      .rows = static_cast<unsigned>(slices.rows()),
      .tiles = static_cast<unsigned>((slices.rows() + blockRows - 1) / blockRows),
      .firstFreshRow = rowsStartingBefore(signal.freshStart),
      .endFreshRow =
          reader == Reader::General ? 0 : rowsStartingBefore(signal.end - T::kPlan.size() + 1),
      .reader = reader,
      .acrossChannels = stft.source.step() > 2 * signal.parts(),
      .bulkStores = stream.bulkCopies,
      .bytesPerRow = readsInOrder ? static_cast<unsigned>(slices.hop * bytes) : 0,
      .prefetchRows =
          sums ? 2 * T::kRows : prefetchRowsFor<T>(stream, std::int64_t{slices.hop} * bytes),
      .prefetchEnd = (signal.end - signal.freshStart) * signal.channels * bytes +
                     (stft.clips.count - 1) * stft.clips.inputPitch,
      .quadsReciprocal = quadsReciprocalFor(stft.mel.bands),
  };
}

}  // namespace

std::optional<FusedStftShape> fusedStftShape(const Stream& stream, const FusedStftJob& job) {
  std::optional<FusedStftShape> shape;
  chooseTile(stream, job, [&]<class T>(T) {
    const int summingBlocks = job.channels == 1 ? T::kSummingBlocks : 0;
    shape = {T::kPlan, T::kMelLists, T::kRows, stream.multiprocessors * summingBlocks};
  });
  return shape;
}

cudaError_t launchFusedStft(const Stream& stream, const FusedStftJob& job, const FusedStft& stft) {
  cudaError_t result = cudaErrorInvalidValue;
  chooseTile(stream, job, [&]<class T>(T) {
    const TileLayout layout = layoutFor<T>(stream, stft);
    const auto carryBlocks =
        static_cast<unsigned>((stft.carry.items() + T::kThreads - 1) / T::kThreads);
    const Grid grid{{layout.tiles + carryBlocks, stft.clips.count},
                    T::kThreads,
                    sharedBytesFor<T>(stft.mel.bands)};
    auto* kernel = fusedStftKernel<T>;
    if constexpr (T::kSummingBlocks > 0) {
      if (stft.bundleFrames > 1) kernel = fusedBundleKernel<T>;
    }
    result = launch(kernel, grid, stream, stft, layout);
  });
  return result;
}

}  // namespace cudadsp::kernels::stft
