// The passes over samples of the squelch and the automatic gain, for both backends.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/demod/blocks.h"

namespace cudadsp::kernels::demod {

template <class Real>
CUDADSP_HOST_DEVICE Real higherPeak(Real peak, Real sample) {
  const Real size = std::abs(sample);
  return size > peak && std::isfinite(size) ? size : peak;
}

// Non-finite samples count as silence.
template <class Real>
struct LevelMeter {
  struct alignas(16) Sum {
    double energy;  // of the IQ
    Real peak;      // of the audio
  };

  bool findsPeaks;

  CUDADSP_HOST_DEVICE void add(Sum& sum, int /*place*/, NumberPair<Real> iq, Real audio) const {
    constexpr double kMostPower = 1e290;  // of which a block's sum is still finite
    const Real power = iq.first * iq.first + iq.second * iq.second;
    if (power < static_cast<Real>(1e38)) {
      sum.energy += power;
    } else if (std::isfinite(iq.first) && std::isfinite(iq.second)) {
      sum.energy +=
          std::fmin(double{iq.first} * iq.first + double{iq.second} * iq.second, kMostPower);
    }
    if (findsPeaks) sum.peak = higherPeak(sum.peak, audio);
  }
};

// For audio that has passed a filter since the IQ was measured.
template <class Real>
struct FindPeaks {
  static constexpr const char* kAction = "measure the audio";

  const Real* audio;
  int channels;
  int parts;  // the audio channels that one IQ channel gives
  BlockSpan span;
  typename LevelMeter<Real>::Sum* sums;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t row, std::int64_t channel,
                                      Tally& /*tally*/) const {
    const BlockSpan::Piece piece = span.pieceAt(row);
    Real peak = piece.resumes ? sums[index].peak : 0;
#pragma unroll 8
    for (int place = piece.first; place < piece.end; place += span.pieces) {
      const Real* sample = audio + ((piece.origin + place) * channels + channel) * parts;
      peak = higherPeak(higherPeak(peak, sample[0]), sample[parts - 1]);
    }
    sums[index].peak = peak;
  }
};

// Of one channel in a whole block. All zeros is silence.
struct BlockLevels {
  double energy;
  double peak;
  double openingEnergy;  // as the squelch stood when the block ended
};

template <class Real>
struct GatherLevels {
  static constexpr const char* kAction = "measure the blocks";

  const typename LevelMeter<Real>::Sum* sums;
  int pieces;
  int channels;
  double openingEnergy;
  BlockLevels* levels;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t block, std::int64_t channel,
                                      Tally& /*tally*/) const {
    double energy = 0;
    Real peak = 0;
    for (int piece = 0; piece < pieces; ++piece) {
      const auto sum = sums[(block * pieces + piece) * channels + channel];
      energy += sum.energy;
      peak = sum.peak > peak ? sum.peak : peak;
    }
    levels[index] = {energy, peak, openingEnergy};
  }
};

// The gain moves in a straight line from one block's start to the next.
template <class Real>
struct ApplyGains {
  static constexpr const char* kAction = "apply the gains";

  const Real* audio;
  const double* gains;  // from the start of the first block on
  int channels;
  int parts;
  BlockSpan span;
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t row, std::int64_t lane,
                                      Tally& /*tally*/) const {
    const BlockSpan::Piece piece = span.pieceAt(row);
    const double* ends = gains + piece.block * channels + (parts == 1 ? lane : lane / 2);
    const auto start = static_cast<Real>(ends[0]);
    const Real slope =
        (static_cast<Real>(ends[channels]) - start) / static_cast<Real>(span.blockFrames);
    const Real* __restrict__ source = audio;
    Real* __restrict__ target = output;
#pragma unroll 8
    for (int place = piece.first; place < piece.end; place += span.pieces) {
      const std::int64_t at = (piece.origin + place) * channels * parts + lane;
      target[at] = source[at] * (start + slope * static_cast<Real>(place));
    }
  }
};

}  // namespace cudadsp::kernels::demod
