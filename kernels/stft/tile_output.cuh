// Gets a tile's bins from registers to the output, by way of shared memory. The threads' own
// stores would be short and misaligned, which costs a third of the memory's speed.
#pragma once

#include "kernels/common/store_tile.cuh"
#include "kernels/stft/tile.cuh"

namespace cudadsp::kernels::stft {

// A tile is aligned as its target is, if its numbers allow that.
CUDADSP_DEVICE unsigned skewFor(const float* target, BinForm form) {
  return numbersPastAlignment(target) & (form == BinForm::Complex ? 2 : 3);
}

// As integers, powers keep their order, and NaN is above them all.
CUDADSP_DEVICE float greaterPower(float a, float b) {
  unsigned bits[2];
  memcpy(&bits[0], &a, sizeof a);
  memcpy(&bits[1], &b, sizeof b);
  bits[0] = max(bits[0], bits[1]);
  memcpy(&a, &bits[0], sizeof a);
  return a;
}

// The work of a thread in the blocks that follow the tiles.
CUDADSP_DEVICE void carryItem(const framing::Carry& carry, unsigned item) {
  if (item < carry.items() && carry.copy<float>(item)) addToTally(carry.tally->nonFinite, 1);
}

// Rows of powers, each a quadPitch long, at the start of shared memory.
struct PowerTile {
  int threads;
  int rows;
  int bins;
  int lanes;  // threads that work on one list of mel steps, for different rows
  int lists;
  int list;    // this thread's, or `lists` for one that is left over
  bool steps;  // the kernel does those of steps.h
  unsigned quadsReciprocal;

  CUDADSP_DEVICE int pitch() const { return quadPitch(bins); }
};

template <class Item>
CUDADSP_DEVICE Item& atByte(float* base, int offset) {
  return *reinterpret_cast<Item*>(reinterpret_cast<char*>(base) + offset);
}

// Sums the bands from rows of powers. Every list of steps is equally long, and no load depends on
// where a band ends, so several are under way at once.
template <int Turns>
CUDADSP_DEVICE void sumBands(const PowerTile& tile, const MelSchedule& mel, float* powers,
                             float* bands) {
  const int lists = tile.lists;
  const int round = kMelStepsAtOnce * lists;
  const int list = tile.list;
  const int lane = threadIdx.x - list * tile.lanes;
  if (lists * tile.lanes < tile.threads && list == lists) return;
  const int bandPitch = quadPitch(mel.bands);
  powers += lane * tile.pitch();
  bands += lane * bandPitch;
  const int2* nextSteps = reinterpret_cast<const int2*>(mel.steps) + list;
  const float4* nextWeights = reinterpret_cast<const float4*>(mel.weights) + list;
  float sums[Turns] = {};
#pragma unroll 1
  for (int left = mel.stepCount; left > 0; left -= round) {
    int2 steps[kMelStepsAtOnce];  // as MelStep
    float4 weights[kMelStepsAtOnce];
    float4 bins[kMelStepsAtOnce][Turns];
    unroll<kMelStepsAtOnce>([&]<int S> {
      steps[S] = __ldg(nextSteps + S * lists);
      weights[S] = __ldg(nextWeights + S * lists);
      unroll<Turns>([&]<int N> {
        bins[S][N] = atByte<float4>(powers + N * tile.lanes * tile.pitch(), steps[S].x);
      });
    });
    unroll<kMelStepsAtOnce * Turns>([&]<int K> {
      constexpr int kStep = K / Turns;
      constexpr int kTurn = K % Turns;
      const float4 w = weights[kStep];
      const float4 p = bins[kStep][kTurn];
      sums[kTurn] = fmaf(w.x, p.x, fmaf(w.y, p.y, fmaf(w.z, p.z, fmaf(w.w, p.w, sums[kTurn]))));
      if (steps[kStep].y < 0) return;
      atByte<float>(bands + kTurn * tile.lanes * bandPitch, steps[kStep].y) = sums[kTurn];
      sums[kTurn] = 0;
    });
    nextSteps += round;
    nextWeights += round;
  }
}

// Reads out the sums, four bands at a time.
CUDADSP_DEVICE void writeBands(const FusedStft& stft, const PowerTile& tile, const float* sums,
                               int rows, float* target) {
  const int bands = stft.mel.bands;
  const int quads = (bands + 3) / 4;
  const bool aligned = bands % 4 == 0 && numbersPastAlignment(stft.output) == 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * quads; i += tile.threads) {
    const int row = __umulhi(2 * i, tile.quadsReciprocal);
    const int band = 4 * (i - row * quads);
    float4 x = *reinterpret_cast<const float4*>(sums + row * quadPitch(bands) + band);
    if (const Readout<float>& readout = stft.readout; readout.form == BinForm::Logarithm) {
      const auto level = [&](float sum) {
        return tile.steps ? stft.steps.levelOfBand(readout, sum) : readout.logarithm(sum);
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
CUDADSP_DEVICE void writeCepstra(const FusedStft& stft, int threads, float* sums, int rows,
                                 float* target) {
  const int pitch = quadPitch(stft.mel.bands);
  const int count = stft.cepstrum.coefficients;
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * pitch; i += threads) {
    sums[i] = stft.steps.levelOfBand(stft.readout, sums[i]);
  }
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < rows * count; i += threads) {
    if (stft.steps.energy && i % count == 0) continue;
    target[i] = cepstralCoefficient<float>(sums + i / count * pitch, stft.mel.bands,
                                           stft.cepstrum.basis, count, i % count);
  }
}

// Follows the writing of the powers. Each thread sums for `Turns` rows.
template <int Turns>
CUDADSP_DEVICE void storeBands(const FusedStft& stft, const PowerTile& tile, unsigned firstRow,
                               int rows) {
  float* powers = dynamicShared<float>();
  float* sums = powers + tile.rows * tile.pitch();
  // A band's last step may reach past the bins.
  if (const int row = threadIdx.x; row < tile.rows) {
    for (int bin = tile.bins; bin % kMelStepBins != 0; ++bin) powers[row * tile.pitch() + bin] = 0;
  }
  __syncthreads();
  sumBands<Turns>(tile, stft.mel, powers, sums);
  __syncthreads();
  if (const unsigned count = stft.cepstrum.coefficients; tile.steps && count > 0) {
    return writeCepstra(stft, tile.threads, sums, rows,
                        stft.output + std::uint64_t{firstRow} * count);
  }
  writeBands(stft, tile, sums, rows,
             stft.output + std::uint64_t{firstRow} * unsigned(stft.mel.bands));
}

}  // namespace cudadsp::kernels::stft
