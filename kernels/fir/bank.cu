// The polyphase filter bank. A thread folds one column of a strip of several rows, which share most
// of their samples and all their taps. For common sizes the rows stay in shared memory, where the
// same block transforms them.
#include <algorithm>
#include <array>

#include "kernels/fft/stockham.cuh"
#include "kernels/fir/batch.cuh"
#include "kernels/fir/launches.h"

namespace cudadsp::kernels::fir {
namespace {

constexpr int kTapsAtOnce = 12;

// A thread's rows lie `oversample` apart, so that the same samples make their columns. Successive
// strips of such rows interleave.
template <int Rows>
CUDADSP_DEVICE std::int64_t firstRowOf(const Fold& fold, unsigned strip) {
  const unsigned offset = strip & (fold.oversample - 1);
  return std::int64_t{strip - offset} * Rows + offset;
}

std::int64_t stripsOf(const Fold& fold, int rows) {
  return divideUp(fold.outputs, rows * fold.oversample) * fold.oversample;
}

// Rows past the last hold nothing of use.
template <class Real, int Rows>
CUDADSP_DEVICE void foldStrip(const Fold& fold, int channels, int index, std::int64_t firstRow,
                              Complex<Real> (&sums)[Rows]) {
  using Value = Complex<Real>;
  const FoldColumn column = foldColumn(fold.tapCount, channels, index);
  const std::int64_t newest = fold.position + firstRow * fold.hop() - column.lag;
  const Real* table = static_cast<const Real*>(fold.taps) + index;
  unroll<Rows>([&]<int R> { sums[R] = {}; });
#pragma unroll 1
  for (int left = column.count; left > 0; left -= kTapsAtOnce, table += kTapsAtOnce * channels) {
    const std::int64_t oldest = newest - (left - 1) * channels;
    const Batch<Value, kTapsAtOnce + Rows - 1> batch[]{
        {.first = oldest,
         .step = channels,
         .count = std::min(left, +kTapsAtOnce) + Rows - 1,
         .channel = 0,
         .start = 2 * oldest,
         .stride = channels}};
    Real taps[kTapsAtOnce];
    unroll<kTapsAtOnce>([&]<int I> { taps[I] = I < left ? __ldg(table + I * channels) : 0; });
    Value samples[1][kTapsAtOnce + Rows - 1];
    loadFrames(fold.signal, batch, samples);
    loadEarlierFrames(fold.signal, batch[0], samples[0]);
    unroll<kTapsAtOnce>([&]<int I> {
      if (I < left) unroll<Rows>([&]<int R> { sums[R] = sums[R] + taps[I] * samples[0][I + R]; });
    });
  }
  Value all = sums[0];
  unroll<Rows - 1>([&]<int R> { all = all + sums[R + 1]; });
  // Each sample is counted by the first row that it reaches.
  if (!isFinite(all) && column.lag < fold.hop()) {
    const auto rows =
        static_cast<int>(std::min<std::int64_t>(fold.outputs - firstRow, Rows * fold.oversample));
    countNonFiniteFrames<Real>(fold.signal, newest, channels, divideUp(rows, fold.oversample), 0);
  }
}

template <class Real, int Rows>
__global__ void __launch_bounds__(256, 2) foldRows(const Fold fold, const std::int64_t items) {
  const int channels = fold.channels;
  forEachItem(items, [&](std::int64_t item) {
    const std::int64_t firstRow = firstRowOf<Rows>(fold, item / channels);
    const auto column = static_cast<int>(item % channels);
    Complex<Real> sums[Rows];
    foldStrip(fold, channels, column, firstRow, sums);
    auto* target = static_cast<Complex<Real>*>(fold.output) + firstRow * channels +
                   fold.pointOf(firstRow, column);
    unroll<Rows>([&]<int R> {
      const int row = R * fold.oversample;
      if (firstRow + row < fold.outputs) target[row * channels] = sums[R];
    });
  });
}

struct BankPolicy {
  fft::Plan plan;                   // of as many points as there are channels
  int threads = 128;                // in a block
  int blocksPerMultiprocessor = 4;  // which bounds a thread's registers
  int rowsPerThread = 16;           // that it folds at once
};

// The powers of two, and the counts that a round rate over a round spacing gives.
constexpr std::array kPolicies{
    BankPolicy{.plan = {4, 2}},
    BankPolicy{.plan = fft::complexPlan(16)},
    BankPolicy{.plan = fft::complexPlan(32)},
    BankPolicy{.plan = {10, 5}, .threads = 250, .blocksPerMultiprocessor = 2, .rowsPerThread = 20},
    BankPolicy{.plan = fft::complexPlan(64)},
    BankPolicy{.plan = {16, 6}, .threads = 96, .blocksPerMultiprocessor = 5},
    BankPolicy{.plan = {10, 10}, .threads = 100, .rowsPerThread = 20},
    BankPolicy{.plan = fft::complexPlan(128)},
    BankPolicy{.plan = {16, 12}, .threads = 96, .blocksPerMultiprocessor = 5},
    BankPolicy{.plan = fft::complexPlan(200), .threads = 100, .rowsPerThread = 20},
    BankPolicy{.plan = fft::complexPlan(256)},
    BankPolicy{.plan = fft::complexPlan(400),
               .threads = 200,
               .blocksPerMultiprocessor = 2,
               .rowsPerThread = 20},
    BankPolicy{.plan = fft::complexPlan(512), .threads = 256, .blocksPerMultiprocessor = 2},
    BankPolicy{
        .plan = {20, 4, 10}, .threads = 200, .blocksPerMultiprocessor = 2, .rowsPerThread = 15},
    BankPolicy{
        .plan = {20, 5, 10}, .threads = 250, .blocksPerMultiprocessor = 2, .rowsPerThread = 10},
    BankPolicy{.plan = fft::complexPlan(1024), .threads = 512, .blocksPerMultiprocessor = 1},
    BankPolicy{.plan = fft::complexPlan(2048),
               .threads = 512,
               .blocksPerMultiprocessor = 1,
               .rowsPerThread = 12},
};

template <int Index>
struct BankTile {
  static constexpr BankPolicy kPolicy = kPolicies[Index];
  using Fft = fft::Stockham<false, kPolicy.plan.first, kPolicy.plan.second, kPolicy.plan.third>;
  static constexpr int kRowsPerThread = kPolicy.rowsPerThread;
  static constexpr int kThreads = kPolicy.threads;
  static constexpr int kBlocks = kPolicy.blocksPerMultiprocessor;
  static constexpr int kStrips = std::max(kThreads / Fft::kPoints, 1);
  static constexpr int kRows = kStrips * kRowsPerThread;
  static constexpr int kTeams = kThreads / Fft::kTeam;
  static constexpr int kSharedBytes = kRows * Fft::kPitch * sizeof(float2);
  static_assert(kRows % kTeams == 0);
};

template <class Tile>
CUDADSP_DEVICE void transformRow(float2* row, const float2* twiddles, float2* target) {
  using Fft = typename Tile::Fft;
  const auto sync = [] { Fft::syncTeam(); };
  const int t = threadIdx.x % Fft::kTeam;
  float2 v[Fft::kHeld];
  unroll<Fft::kLoaded>([&]<int R> { v[R] = row[t + R * Fft::kTeam]; });
  sync();
  Fft::firstPass(v, row, t);
  sync();
  Fft::laterPasses(v, row, t, twiddles, sync);
  if (target == nullptr) return;
  Fft::forEachBin(v, t, twiddles, [&](int bin, float2 value) { target[bin] = value; });
}

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kBlocks)
    foldAndTransform(const Fold fold, const float2* twiddles) {
  using Fft = typename Tile::Fft;
  float2* rows = dynamicShared<float2>();
  const auto firstRowAt = [&](int strip) {
    return firstRowOf<Tile::kRowsPerThread>(fold, blockIdx.x * Tile::kStrips + strip);
  };
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < Tile::kStrips * Fft::kPoints; item += Tile::kThreads) {
    const int strip = item / Fft::kPoints;
    const int column = item % Fft::kPoints;
    Complex<float> sums[Tile::kRowsPerThread];
    foldStrip(fold, Fft::kPoints, column, firstRowAt(strip), sums);
    float2* target =
        rows + strip * Tile::kRowsPerThread * Fft::kPitch + fold.pointOf(firstRowAt(strip), column);
    unroll<Tile::kRowsPerThread>(
        [&]<int R> { target[R * Fft::kPitch] = {sums[R].re, sums[R].im}; });
  }
  __syncthreads();
#pragma unroll 1
  for (int own = threadIdx.x / Fft::kTeam; own < Tile::kRows; own += Tile::kTeams) {
    const std::int64_t row =
        firstRowAt(own / Tile::kRowsPerThread) + own % Tile::kRowsPerThread * fold.oversample;
    float2* target = static_cast<float2*>(fold.output) + row * Fft::kPoints;
    transformRow<Tile>(rows + own * Fft::kPitch, twiddles, row < fold.outputs ? target : nullptr);
  }
}

// Calls `visit` with the tile for that many channels, if there is one that fits shared memory.
template <class Visit>
void chooseTile(const Stream& stream, int channels, Visit visit) {
  fft::choosePolicy<BankTile, kPolicies.size()>([&]<class Tile>(Tile tile) {
    const bool fits =
        Tile::Fft::kPoints == channels && Tile::kSharedBytes <= stream.sharedBytesPerBlock;
    if (fits) visit(tile);
    return fits;
  });
}

}  // namespace

cudaError_t launchFold(const Stream& stream, const Fold& fold) {
  return visitReal(fold.type.precision, [&]<class Real>(Real) {
    constexpr int kRowsPerThread = sizeof(Real) == 4 ? 16 : 4;
    const std::int64_t items = stripsOf(fold, kRowsPerThread) * fold.channels;
    return launch(foldRows<Real, kRowsPerThread>, gridForItems(items, stream), stream, fold, items);
  });
}

cudaError_t launchBank(const Stream& stream, const Fold& fold, const float* twiddles) {
  cudaError_t result = cudaErrorInvalidValue;
  chooseTile(stream, fold.channels, [&]<class Tile>(Tile) {
    const Grid grid{
        static_cast<unsigned>(divideUp(stripsOf(fold, Tile::kRowsPerThread), Tile::kStrips)),
        Tile::kThreads, Tile::kSharedBytes};
    result = launch(foldAndTransform<Tile>, grid, stream, fold,
                    reinterpret_cast<const float2*>(twiddles));
  });
  return result;
}

std::vector<float> bankTwiddles(const Stream& stream, int channels) {
  std::vector<float> twiddles;
  chooseTile(stream, channels,
             [&]<class Tile>(Tile) { twiddles = fft::stockhamTwiddles(Tile::kPolicy.plan); });
  return twiddles;
}

}  // namespace cudadsp::kernels::fir
