// The steps around the filters of a stereo decoder, for both backends. The pilot is known once for
// each block of frames.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/demod/blocks.h"

namespace cudadsp::kernels::demod {

// A complex number, or left and right, that a card moves in one access.
template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real first, second;
};

template <class Real>
CUDADSP_HOST_DEVICE Pair<Real> product(Pair<Real> a, Pair<Real> b) {
  return {a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first};
}

// Turns backwards at the pilot's nominal frequency. Phases count in 2^-64 of a turn, and so wrap by
// themselves.
struct PilotOscillator {
  std::uint64_t start;
  std::uint64_t step;

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE Pair<Real> after(std::int64_t steps) const {
    constexpr auto kRadians = static_cast<Real>(std::numbers::pi / 0x1p63);
    const Real angle =
        static_cast<Real>(static_cast<std::int64_t>(start + step * steps)) * kRadians;
    return {std::cos(angle), -std::sin(angle)};
  }
};

// Moves the pilot of a broadcast's multiplex signal to 0 Hz, and sums it up. Plain sums would let
// the programme alias onto it, so each spans two blocks under a triangle.
template <class Real>
struct PilotMeter {
  struct alignas(16) Sum {
    Pair<Real> rising, falling;
  };

  const Sum* weights;  // for each place in a block: the triangle's sides times the oscillator

  CUDADSP_HOST_DEVICE void add(Sum& sum, int place, NumberPair<Real> /*iq*/, Real multiplex) const {
    const Real value = std::isfinite(multiplex) ? multiplex : 0;
    const Sum weight = weights[place];
    sum.rising.first += value * weight.rising.first;
    sum.rising.second += value * weight.rising.second;
    sum.falling.first += value * weight.falling.first;
    sum.falling.second += value * weight.falling.second;
  }
};

template <class Real>
struct GatherPilot {
  static constexpr const char* kAction = "find the stereo pilot";

  const typename PilotMeter<Real>::Sum* sums;  // from the block before the first on
  int pieces;
  int channels;
  PilotOscillator oscillator;  // steps by blocks
  Pair<Real>* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t block, std::int64_t channel,
                                      Tally& /*tally*/) const {
    Pair<Real> total{};
    for (int piece = 0; piece < pieces; ++piece) {
      const Pair<Real> rising = sums[(block * pieces + piece) * channels + channel].rising;
      const Pair<Real> falling = sums[((block + 1) * pieces + piece) * channels + channel].falling;
      total.first += rising.first + falling.first;
      total.second += rising.second + falling.second;
    }
    output[index] = product(total, oscillator.after<Real>(block));
  }
};

// Left and right, still with all that lies above the audio band. A pilot sin(p) belongs to the
// subcarrier sin(2 p).
template <class Real>
struct SplitStereo {
  static constexpr const char* kAction = "decode stereo";

  const Real* multiplex;
  const Pair<Real>* pilots;      // at the start of each block, from the one before the first on
  const Pair<Real>* subcarrier;  // at each place in a block, with the difference's gain
  int channels;
  BlockSpan span;
  PilotOscillator oscillator;  // steps by blocks
  Real weakestPilot;           // up to which the sound is mono; it is full stereo from twice that
  Pair<Real>* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t row,
                                      std::int64_t channel, Tally& /*tally*/) const {
    const BlockSpan::Piece piece = span.pieceAt(row);
    const Pair<Real> back = oscillator.after<Real>(piece.block);
    const Pair<Real> earlier = subcarrierOf(pilots[piece.block * channels + channel], back);
    const Pair<Real> start = subcarrierOf(pilots[(piece.block + 1) * channels + channel], back);
    // The phase goes on as it moved in the last block, since a step at each would be heard.
    const Real perPlace = 1 / static_cast<Real>(span.blockFrames);
    const Pair<Real> drift{(start.first - earlier.first) * perPlace,
                           (start.second - earlier.second) * perPlace};
    const Real* __restrict__ source = multiplex;
    const Pair<Real>* __restrict__ turns = subcarrier;
    Pair<Real>* __restrict__ target = output;
#pragma unroll 8
    for (int place = piece.first; place < piece.end; place += span.pieces) {
      const std::int64_t at = (piece.origin + place) * channels + channel;
      const Real sum = source[at];
      const Pair<Real> phase{start.first + drift.first * static_cast<Real>(place),
                             start.second + drift.second * static_cast<Real>(place)};
      const Real difference = -product(phase, turns[place]).second * sum;
      target[at] = {sum + difference, sum - difference};
    }
  }

 private:
  // Its size is the share of stereo.
  [[nodiscard]] CUDADSP_HOST_DEVICE Pair<Real> subcarrierOf(Pair<Real> pilot,
                                                            Pair<Real> back) const {
    const Real power = pilot.first * pilot.first + pilot.second * pilot.second;
    const Real share = 2 * std::sqrt(power) / weakestPilot - 1;
    if (share <= 0) return {};
    const Pair<Real> turned = product(pilot, {back.first, -back.second});
    const Real scale = (share < 1 ? share : 1) / power;
    return product(turned, {turned.first * scale, turned.second * scale});
  }
};

}  // namespace cudadsp::kernels::demod
