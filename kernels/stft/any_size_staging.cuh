// What the any-size kernel does off its usual way: staging samples, counting and carrying.
#pragma once

#include "kernels/framing/batch.cuh"
#include "kernels/stft/any_size_detrend.cuh"
#include "kernels/stft/tile_output.cuh"

namespace cudadsp::kernels::stft {

// The general way, for carried samples, padding and any stored type. The whole block reads the
// rows that there are into shared memory.
template <bool Real>
CUDADSP_DEVICE void stageSlices(const AnySizeStft& stft, const AnySizeLayout& layout,
                                const SliceTile& tile) {
  constexpr int kParts = Real ? 1 : 2;
  constexpr int kNumbersAtOnce = 8;
  const fft::MixedPlan plan = stft.plan;
  const SignalView signal = stft.slices.signal;
  const int jobsInRow = (plan.size * kParts + kNumbersAtOnce - 1) / kNumbersAtOnce;
#pragma unroll 1
  for (int job = threadIdx.x; job < tile.rows * jobsInRow; job += plan.threads) {
    const int row = job / jobsInRow;
    const std::int64_t start = stft.slices.startOf(tile.sliceOf(stft, layout, row));
    const int lane = tile.channelOf(layout, row) * kParts;
    const auto offsetOf = [&](int number) {
      return job - row * jobsInRow + number / kParts * jobsInRow;
    };
    std::int64_t indexes[kNumbersAtOnce];
    fft::repeat<kNumbersAtOnce>([&](int i) {
      indexes[i] = signal.locate(start + min(offsetOf(i), plan.size - 1), lane + i % kParts);
    });
    float values[kNumbersAtOnce];
    framing::loadBatch(signal, indexes, values);
    fft::repeat<kNumbersAtOnce>([&](int i) {
      if (offsetOf(i) >= plan.size) return;
      float2* home =
          dynamicShared<float2>() + row * plan.rowPitch + plan.columns.remainder(offsetOf(i));
      stagedSample<Real>(plan, home, plan.columns.quotient(offsetOf(i)))[i % kParts] = values[i];
    });
  }
  __syncthreads();
}

// For fresh input. Each thread leaves its columns' samples in their points, so it needs to wait for
// no other.
template <bool Real, class Stored>
CUDADSP_DEVICE void stageColumns(const AnySizeStft& stft, const AnySizeLayout& layout,
                                 const SliceTile& tile) {
  constexpr int kPointsAtOnce = 8;
  const fft::MixedPlan plan = stft.plan;
  const int points = stagedPoints<Real>(plan);
  const int line = plan.columns.value() * stft.source.step();
  const int lastNumber = (plan.first.radix - 1) * line + (Real ? 0 : 1);
  fft::forEachColumn(plan, tile.rows, [&](const fft::Column& column) {
    const auto* numbers =
        reinterpret_cast<const Stored*>(tile.samplesOf(layout, column.row, column.index));
#pragma unroll 1
    for (int first = 0; first < points; first += kPointsAtOnce) {
      Stored stored[2 * kPointsAtOnce];
      fft::repeat<2 * kPointsAtOnce>([&](int i) {
        const int number = Real ? (2 * first + i) * line : (first + i / 2) * line + i % 2;
        stored[i] = numbers[min(number, lastNumber)];
      });
      fft::repeat<kPointsAtOnce>([&](int i) {
        const float2 point{toReal<float>(stored[2 * i]), toReal<float>(stored[2 * i + 1])};
        if (first + i < points) column.home[(first + i) * plan.linePitch] = point;
      });
    }
  });
}

template <bool Real>
CUDADSP_SELDOM void stage(const AnySizeStft& stft, const AnySizeLayout& layout, SliceTile tile,
                          bool fresh) {
  if (fresh) {
    visitStored(stft.source.type, [&]<class Stored>(Stored) CUDADSP_INLINED {
      if constexpr (!std::is_same_v<Stored, double>) stageColumns<Real, Stored>(stft, layout, tile);
    });
  } else {
    stageSlices<Real>(stft, layout, tile);
  }
  if (stft.steps.detrend) MeanRemover<Real>(stft, layout, tile.rows).run();
}

// Looks again at a thread's samples. Only one whose checksum is not finite has to.
inline CUDADSP_SELDOM void tallyColumns(const AnySizeStft& stft, const AnySizeLayout& layout,
                                        SliceTile tile) {
  const Slices& slices = stft.slices;
  if (slices.tally == nullptr) return;
  unsigned count = 0;
  fft::forEachColumn(stft.plan, tile.rows, [&](const fft::Column& column) {
    const std::int64_t start = slices.startOf(tile.sliceOf(stft, layout, column.row));
    count += framing::nonFiniteAmong(slices, start, tile.channelOf(layout, column.row),
                                     column.index, stft.plan.columns.value());
  });
  addToTally(slices.tally->nonFinite, count);
}

inline CUDADSP_SELDOM void carryItems(const AnySizeStft& stft, const AnySizeLayout& layout) {
  carryItem(stft.carry, (blockIdx.x - layout.tiles) * stft.plan.threads + threadIdx.x);
}

}  // namespace cudadsp::kernels::stft
