// Converts, tunes, filters and decimates in one kernel. A block makes a tile of one channel's
// outputs. It sorts the tile's input by phase into rows of shared memory, where each row needs a
// plain short filter. A thread slides a window of registers along a row, so that one read feeds
// kWindow outputs. Teams of threads take the rows in turn, and their sums are added at the end.
#include <algorithm>

#include "kernels/common/prefetch.cuh"
#include "kernels/fir/batch.cuh"
#include "kernels/fir/launches.h"

namespace cudadsp::kernels::fir {
namespace {

constexpr int kWarp = 32;
constexpr int kMostTeams = 5;
constexpr int kMostRows = 10;
// The outputs of one thread. Odd, so that the windows of neighbouring threads fall in different
// banks.
constexpr int kWindow = 9;
// A thread loads a little over a whole number of windows, because of the overlap between tiles.
constexpr int kBatchSize = kWindow + 1;

struct Tiling {
  int rows;  // phases in shared memory at a time
  int teams;
  int teamThreads;
  int outputs;
  int pitch;
  int longestPhase;  // in taps; the first `longPhases` are this long, and the rest one shorter
  int longPhases;
  int loadStep;  // along a row, from one of a thread's loads to the next

  [[nodiscard]] int threads() const { return teams * teamThreads; }
  [[nodiscard]] std::size_t sharedBytes(ValueType type) const {
    return (rows * pitch + teams * outputs) * type.bytes() +
           rows * longestPhase * realBytes(type.precision);
  }
};

// How far the mixer turns from one of a thread's loads to the next, and from batch to batch.
template <class Real>
struct Rotations {
  Complex<Real> perLoad;
  Complex<Real> perBatch;
};

template <class Real>
Complex<Real> rotationOver(const Mixer& mixer, std::int64_t frames) {
  const auto exact = phasorOnHost(Mixer{0, mixer.step}.angleAt<double>(frames));
  return {static_cast<Real>(exact.re), static_cast<Real>(exact.im)};
}

int roundUp(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }

Tiling makeTiling(const DirectSum& sum, int rows, int teams, int teamThreads) {
  Tiling tiling{rows, teams, teamThreads, teamThreads * kWindow};
  tiling.longestPhase = tapsInPhase(sum.tapCount, sum.down, 0);
  tiling.longPhases = (sum.tapCount - 1) % sum.down + 1;
  tiling.loadStep = tiling.threads() / rows;
  const int length =
      roundUp(tiling.outputs + tiling.longestPhase - 1, kBatchSize * tiling.loadStep);
  // Neighbouring threads store to neighbouring rows, which this skew sends to different banks.
  const int banks = 128 / sum.type.bytes();
  tiling.pitch = roundUp(length, banks) + ((banks + rows - 1) / rows | 1);
  return tiling;
}

// The fewest equal shares of `count` that are at most `most` each.
int evenShare(int count, int most) {
  const int shares = (count + most - 1) / most;
  return (count + shares - 1) / shares;
}

// The largest that fits any card. One row for one warp always does.
Tiling chooseTiling(const DirectSum& sum) {
  const int rowsPerTeam = kLongestFloatSum / tapsInPhase(sum.tapCount, sum.down, 0);
  for (int mostRows = std::min(rowsPerTeam * kMostTeams, kMostRows);; --mostRows) {
    const int rows = evenShare(sum.down, mostRows);
    const int teams = evenShare(rows, kMostTeams);
    for (int warps = std::max(4 / teams, 1); warps > 0; warps /= 2) {
      const Tiling tiling = makeTiling(sum, rows, teams, warps * kWarp);
      if (tiling.sharedBytes(sum.type) <= kPortableSharedBytes) return tiling;
    }
  }
}

// Sends for the later batches of a tile while its first is under way.
template <class Value>
CUDADSP_DEVICE void prefetchFrames(const Signal& signal, std::int64_t first, int frames) {
  constexpr int kLineBytes = 128;
  if (first < 0 || first + frames > signal.frames || !isFloat(signal.samples.type)) return;
  const Value* start = signal.as<Value>() + first;
  constexpr int kLineFrames = kLineBytes / sizeof(Value);
#pragma unroll 1
  for (int i = threadIdx.x * kLineFrames; i < frames; i += blockDim.x * kLineFrames) {
    prefetchToL2(start + i);
  }
}

// Fills every loadStep-th of at least `length` places of a row, starting with frame `first`.
template <class Value>
CUDADSP_DEVICE void loadRow(const DirectSum& sum, const Tiling& tiling,
                            const Rotations<RealOf<Value>>& rotations, std::int64_t first,
                            int length, int channel, Value* target) {
  const Signal& signal = sum.signal;
  Batch batch{first, tiling.loadStep * sum.down, kBatchSize, channel, signal.channels};
  [[maybe_unused]] auto batchPhasor = phasorAt<RealOf<Value>>(signal.mixer, first);
#pragma unroll 1
  for (; length > 0; length -= kBatchSize * tiling.loadStep) {
    Value values[kBatchSize];
    loadFrames(signal, batch, values);
    if constexpr (kIsComplex<Value>) {
      if (signal.mixer.active()) {
        Value phasor = batchPhasor;
        unroll<kBatchSize>([&]<int I> {
          values[I] = values[I] * phasor;
          phasor = phasor * rotations.perLoad;
        });
        batchPhasor = batchPhasor * rotations.perBatch;
      }
    }
    loadEarlierFrames(signal, batch, values);
    unroll<kBatchSize>([&]<int I> { target[I * tiling.loadStep] = values[I]; });
    target += kBatchSize * tiling.loadStep;
    batch.first += kBatchSize * batch.step;
  }
}

// Every `step`-th tap of a row from `first` on, oldest sample first.
template <class Real>
CUDADSP_DEVICE void loadTaps(const DirectSum& sum, int phase, int first, int step, Real* target) {
#pragma unroll 1
  for (int i = first; phase + i * sum.down < sum.tapCount; i += step) {
    target[i] = static_cast<const Real*>(sum.taps)[sum.tapCount - 1 - phase - i * sum.down];
  }
}

// sums[r] += the sum over i of taps[i] samples[r + i]
template <class Value>
CUDADSP_DEVICE void filterRow(const Value* samples, const RealOf<Value>* taps, int count,
                              Value (&sums)[kWindow]) {
  Value window[kWindow];
  unroll<kWindow - 1>([&]<int R> { window[R] = samples[R]; });
  const auto step = [&]<int I> {
    window[(I + kWindow - 1) % kWindow] = samples[I + kWindow - 1];
    const auto tap = taps[I];
    unroll<kWindow>([&]<int R> { sums[R] = sums[R] + tap * window[(I + R) % kWindow]; });
    return true;
  };
#pragma unroll 1
  for (; count >= kWindow; count -= kWindow, samples += kWindow, taps += kWindow)
    unroll<kWindow>(step);
  // Padding the taps with zeros would cost time, and spread a non-finite sample too far.
  [&]<int... I>(std::integer_sequence<int, I...>) {
    static_cast<void>(((I < count && step.template operator()<I>()) && ...));
  }(std::make_integer_sequence<int, kWindow - 1>{});
}

template <class Value>
CUDADSP_DEVICE void storeTile(const DirectSum& sum, const Tiling& tiling, std::int64_t first,
                              int outputs, int channel, const Value* teamSums) {
  const int channels = sum.signal.channels;
#pragma unroll 1
  for (int i = threadIdx.x; i < outputs; i += blockDim.x) {
    Value total = teamSums[i];
    unroll<kMostTeams - 1>([&]<int Team> {
      if (Team + 1 < tiling.teams) total = total + teamSums[(Team + 1) * tiling.outputs + i];
    });
    static_cast<Value*>(sum.output)[(first + i) * channels + channel] = total;
    if (!isFinite(total)) {
      const std::int64_t newest = sum.position + (first + i) * sum.down;
      const int unseen = first + i == 0 ? static_cast<int>(newest) + 1 : sum.down;
      countNonFiniteFrames<Value>(sum.signal, {newest + 1 - unseen, 1, unseen, channel, channels});
    }
  }
}

template <class Value>
__global__ void __launch_bounds__(kMostTeams* kWarp, sizeof(Value) > 8 ? 3 : 5)
    decimate(const DirectSum sum, const Tiling tiling, const Rotations<RealOf<Value>> rotations) {
  using Real = RealOf<Value>;
  Value* samples = dynamicShared<Value>();
  Value* teamSums = samples + tiling.rows * tiling.pitch;
  Real* taps = reinterpret_cast<Real*>(teamSums + tiling.teams * tiling.outputs);

  const int channel = blockIdx.x % sum.signal.channels;
  const std::int64_t first = std::int64_t{blockIdx.x / sum.signal.channels} * tiling.outputs;
  const auto outputs =
      static_cast<int>(std::min<std::int64_t>(sum.outputs - first, tiling.outputs));
  const std::int64_t oldest = sum.position + first * sum.down - (sum.tapCount - 1);
  const int team = threadIdx.x / tiling.teamThreads;
  const int own = threadIdx.x % tiling.teamThreads * kWindow;
  const int loadedRow = threadIdx.x % tiling.rows;
  const int place = threadIdx.x / tiling.rows;

  if (tiling.rows == sum.down && sum.signal.channels == 1) {
    prefetchFrames<Value>(sum.signal, oldest + sum.tapCount - 1, outputs * sum.down);
  }
  for (int phase = 0; phase < sum.down; phase += tiling.rows) {
    const int rows = std::min(tiling.rows, sum.down - phase);
    if (loadedRow < rows && place < tiling.loadStep) {
      loadTaps(sum, phase + loadedRow, place, tiling.loadStep,
               taps + loadedRow * tiling.longestPhase);
      loadRow(sum, tiling, rotations, oldest + phase + loadedRow + place * sum.down,
              outputs + tiling.longestPhase - 1, channel,
              samples + loadedRow * tiling.pitch + place);
    }
    __syncthreads();
    Value sums[kWindow] = {};
    for (int row = team; row < rows && own < outputs; row += tiling.teams) {
      filterRow(samples + row * tiling.pitch + own, taps + row * tiling.longestPhase,
                tiling.longestPhase - (phase + row >= tiling.longPhases), sums);
    }
    Value* kept = teamSums + threadIdx.x * kWindow;
    if (phase > 0) unroll<kWindow>([&]<int R> { sums[R] = sums[R] + kept[R]; });
    unroll<kWindow>([&]<int R> { kept[R] = sums[R]; });
    __syncthreads();
  }
  storeTile(sum, tiling, first, outputs, channel, teamSums);
}

template <class Value>
cudaError_t launchTiles(const Stream& stream, const DirectSum& sum, const Tiling& tiling) {
  using Real = RealOf<Value>;
  const std::int64_t tiles = (sum.outputs + tiling.outputs - 1) / tiling.outputs;
  const Grid grid{static_cast<unsigned>(tiles * sum.signal.channels),
                  static_cast<unsigned>(tiling.threads()), tiling.sharedBytes(sum.type)};
  const std::int64_t step = tiling.loadStep * sum.down;
  const Rotations<Real> rotations{rotationOver<Real>(sum.signal.mixer, step),
                                  rotationOver<Real>(sum.signal.mixer, kBatchSize * step)};
  return launch(decimate<Value>, grid, stream, sum, tiling, rotations);
}

}  // namespace

cudaError_t launchDecimator(const Stream& stream, const DirectSum& sum) {
  return visitValue(sum.type, [&]<class Value>(Value) {
    return launchTiles<Value>(stream, sum, chooseTiling(sum));
  });
}

}  // namespace cudadsp::kernels::fir
