// Gets a tile's bins from registers to the output, by way of shared memory. The threads' own
// stores would be short and misaligned, which costs a third of the memory's speed.
#pragma once

#include "kernels/common/bulk_copy.cuh"
#include "kernels/stft/tile.cuh"

namespace cudadsp::kernels::stft {

CUDADSP_DEVICE unsigned floatsPastAlignment(const float* address) {
  return reinterpret_cast<std::uintptr_t>(address) / sizeof(float) % 4;
}

// Copies `count` floats from `skew` floats into shared memory.
template <int Threads>
CUDADSP_DEVICE void storeTile(float* target, unsigned skew, int count, bool bulk) {
  const float* tile = dynamicShared<float>() + skew;
  const int thread = threadIdx.x;
  if (bulk) fenceForBulkCopy();
  __syncthreads();
  if (skew != floatsPastAlignment(target)) {
#pragma unroll 1
    for (int i = thread; i < count; i += Threads) target[i] = tile[i];
    return;
  }
  const int head = (4 - skew) % 4;
  const int quads = (count - head) / 4;
  if (thread < head) target[thread] = tile[thread];
  if (const int i = head + 4 * quads + thread; i < count) target[i] = tile[i];
  if (bulk) {
    if (thread == 0) bulkStore(target + head, tile + head, quads * sizeof(float4));
    return;
  }
#pragma unroll 4
  for (int i = thread; i < quads; i += Threads) {
    reinterpret_cast<float4*>(target + head)[i] = reinterpret_cast<const float4*>(tile + head)[i];
  }
}

template <class Item>
CUDADSP_DEVICE Item& atByte(float* base, int offset) {
  return *reinterpret_cast<Item*>(reinterpret_cast<char*>(base) + offset);
}

// Sums the bands from rows of powers. Every list of steps is equally long, and no load depends on
// where a band ends, so several are under way at once.
template <class T>
CUDADSP_DEVICE void sumBands(const MelSchedule& mel, float* powers, float* bands) {
  constexpr int kTurns = T::kRows / T::kMelLanes;
  constexpr int kRound = kMelStepsAtOnce * T::kMelLists;
  const int lane = threadIdx.x % T::kMelLanes;
  const int list = threadIdx.x / T::kMelLanes;
  const int bandPitch = quadPitch(mel.bands);
  powers += lane * T::kPowerPitch;
  bands += lane * bandPitch;
  const int2* nextSteps = reinterpret_cast<const int2*>(mel.steps) + list;
  const float4* nextWeights = reinterpret_cast<const float4*>(mel.weights) + list;
  float sums[kTurns] = {};
#pragma unroll 1
  for (int left = mel.stepCount; left > 0; left -= kRound) {
    int2 steps[kMelStepsAtOnce];  // as MelStep
    float4 weights[kMelStepsAtOnce];
    float4 bins[kMelStepsAtOnce][kTurns];
    unroll<kMelStepsAtOnce>([&]<int S> {
      steps[S] = __ldg(nextSteps + S * T::kMelLists);
      weights[S] = __ldg(nextWeights + S * T::kMelLists);
      unroll<kTurns>([&]<int N> {
        bins[S][N] = atByte<float4>(powers + N * T::kMelLanes * T::kPowerPitch, steps[S].x);
      });
    });
    unroll<kMelStepsAtOnce * kTurns>([&]<int K> {
      constexpr int kStep = K / kTurns;
      constexpr int kTurn = K % kTurns;
      const float4 w = weights[kStep];
      const float4 p = bins[kStep][kTurn];
      sums[kTurn] = fmaf(w.x, p.x, fmaf(w.y, p.y, fmaf(w.z, p.z, fmaf(w.w, p.w, sums[kTurn]))));
      if (steps[kStep].y < 0) return;
      atByte<float>(bands + kTurn * T::kMelLanes * bandPitch, steps[kStep].y) = sums[kTurn];
      sums[kTurn] = 0;
    });
    nextSteps += kRound;
    nextWeights += kRound;
  }
}

// Reads out the sums, four bands at a time.
template <class T>
CUDADSP_DEVICE void writeBands(const FusedStft& stft, const TileLayout& layout, const float* sums,
                               int rows, float* target) {
  const int bands = stft.mel.bands;
  const int quads = (bands + 3) / 4;
  const bool aligned = bands % 4 == 0 && floatsPastAlignment(stft.output) == 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * quads; i += T::kThreads) {
    const int row = __umulhi(2 * i, layout.quadsReciprocal);
    const int band = 4 * (i - row * quads);
    float4 x = *reinterpret_cast<const float4*>(sums + row * quadPitch(bands) + band);
    if (const Readout<float>& readout = stft.readout; readout.form == BinForm::Logarithm) {
      const auto level = [&](float sum) {
        return T::kSteps ? stft.steps.levelOfBand(readout, sum) : readout.logarithm(sum);
      };
      x = {level(x.x), level(x.y), level(x.z), level(x.w)};
    }
    if (aligned) {
      reinterpret_cast<float4*>(target)[i] = x;
      continue;
    }
    const float values[] = {x.x, x.y, x.z, x.w};
    unroll<4>([&]<int K> {
      if (band + K < bands) target[row * bands + band + K] = values[K];
    });
  }
}

// Leaves out the first coefficient where the energy stands there already.
template <int Threads>
CUDADSP_DEVICE void writeCepstra(const FusedStft& stft, float* sums, int rows, float* target) {
  const int pitch = quadPitch(stft.mel.bands);
  const int count = stft.cepstrum.coefficients;
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * pitch; i += Threads) {
    sums[i] = stft.steps.levelOfBand(stft.readout, sums[i]);
  }
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * count; i += Threads) {
    if (stft.steps.energy && i % count == 0) continue;
    target[i] = cepstralCoefficient<float>(sums + i / count * pitch, stft.mel.bands,
                                           stft.cepstrum.basis, count, i % count);
  }
}

// Follows the writing of each row's powers at a pitch of kPowerPitch.
template <class T>
CUDADSP_DEVICE void storeBands(const FusedStft& stft, const TileLayout& layout, unsigned firstRow,
                               int rows) {
  using Fft = typename T::Fft;
  float* powers = dynamicShared<float>();
  float* sums = powers + T::kRows * T::kPowerPitch;
  // A band's last step may reach past the bins.
  static_assert(T::kPowerPitch - Fft::kBins <= Fft::kTeam);
  if (const int spare = Fft::kBins + threadIdx.x % Fft::kTeam; spare < T::kPowerPitch) {
    powers[threadIdx.x / Fft::kTeam * T::kPowerPitch + spare] = 0;
  }
  __syncthreads();
  sumBands<T>(stft.mel, powers, sums);
  __syncthreads();
  if (const unsigned count = stft.cepstrum.coefficients; T::kSteps && count > 0) {
    return writeCepstra<T::kThreads>(stft, sums, rows,
                                     stft.output + std::uint64_t{firstRow} * count);
  }
  writeBands<T>(stft, layout, sums, rows,
                stft.output + std::uint64_t{firstRow} * unsigned(stft.mel.bands));
}

}  // namespace cudadsp::kernels::stft
