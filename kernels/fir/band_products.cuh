// The two ways in which a warp multiplies samples by a Band's matrix, 32 rows in each round.
// A quad's member t ends up with a quarter of the slots of the quad's lanes: those of slotOf(t, j).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/common/halves.cuh"
#include "kernels/fir/band_input.cuh"
#include "kernels/fir/launches.h"

namespace cudadsp::kernels::fir {

// One member has both parts of complex taps.
constexpr int slotOf(int member, int j, bool complexTaps) {
  return complexTaps ? 2 * (j / 2 * kQuad + member) + j % 2 : j * kQuad + member;
}

// Whether the round from `row` on has anything but zeros for that half of the slots.
CUDADSP_DEVICE bool hasHalf(const BandJob& job, int row, int half) {
  return half == 0 ? row < job.firstHalfEnd : row + kRoundRows > job.secondHalfBegin;
}

template <class T>
std::vector<std::byte> bytesOf(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

// Each member multiplies its own rows by all slots, and the quad adds up at the end.
template <class Number>
class PlainProducts {
 public:
  using Real = Number;
  static constexpr int kSlots = 64 / sizeof(Real);
  static constexpr int kBlocksPerMultiprocessor = sizeof(Real) == 4 ? 3 : 2;

  static BandTable table(const std::vector<double>& weights, bool complexTaps) {
    std::vector<Real> table(weights.size());
    for (std::size_t i = 0; i < table.size(); ++i) {
      const int place = i % kSlots;
      table[i] = weights[i - place + slotOf(place % kQuad, place / kQuad, complexTaps)];
    }
    return {bytesOf(table), 1};
  }

  CUDADSP_DEVICE void add(Real (&samples)[kQuadLanes][kOwnRows], bool integers,
                          const std::byte* matrix, const BandJob& job, int row) {
    if (integers) {
      unroll<kQuadLanes * kOwnRows>(
          [&]<int I> { samples[I / kOwnRows][I % kOwnRows] *= kIntegerUnit; });
    }
    const Piece* pieces =
        reinterpret_cast<const Piece*>(matrix) + threadIdx.x % kQuad * (kSlots / kPieceSize);
    const auto addRows = [&]<int First> {
#pragma unroll
      for (int i = First; i < First + kOwnRows / 2; ++i) {
        unroll<kSlots / kPieceSize>([&]<int P> {
          const Piece piece = pieces[i * kQuad * kSlots / kPieceSize + P];
#pragma unroll
          for (int k = 0; k < kPieceSize * kQuadLanes; ++k) {
            sums_[k % kQuadLanes][P * kPieceSize + k / kQuadLanes] +=
                piece.taps[k / kQuadLanes] * samples[k % kQuadLanes][i];
          }
        });
      }
    };
    addRows.template operator()<0>();
    if (row + kRoundRows / 2 < job.rows) addRows.template operator()<kOwnRows / 2>();
  }

  CUDADSP_DEVICE void finish(float /*scale*/, Real (&results)[kQuadLanes][kSlots / kQuad]) const {
    // Keeps one of two sums, with the share of it that the member `apart` has.
    const auto trade = [](Real low, Real high, unsigned apart) {
      const bool upper = (threadIdx.x & apart) != 0;
      return (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, apart);
    };
#pragma unroll
    for (int k = 0; k < kQuadLanes * kSlots / kQuad; ++k) {
      const Real* sums = sums_[k % kQuadLanes] + k / kQuadLanes * kQuad;
      const Real low = trade(sums[0], sums[1], 1);
      results[k % kQuadLanes][k / kQuadLanes] = trade(low, trade(sums[2], sums[3], 1), 2);
    }
  }

 private:
  static constexpr int kPieceSize = 16 / sizeof(Real);
  struct alignas(16) Piece {
    Real taps[kPieceSize];
  };

  Real sums_[kQuadLanes][kSlots] = {};
};

// On the tensor cores. Each lane gets a scale of its own in each round, so the halves' range does
// not matter. Tensor cores round toward zero, so the rounds are added up outside them.
class TensorProducts {
 public:
  using Real = float;
  static constexpr int kSlots = 64;
  static constexpr int kBlocksPerMultiprocessor = 3;

  static BandTable table(const std::vector<double>& weights, bool complexTaps) {
    constexpr int kTopExponent = 13;
    const double top =
        std::abs(std::ranges::max(weights, {}, [](double w) { return std::abs(w); }));
    const double scale = std::ldexp(1, std::ilogb(std::max(top, 1e-30)) - kTopExponent);
    std::vector<Fragment> table(weights.size() * sizeof(float) / sizeof(Fragment));
    for (std::size_t i = 0; i < table.size(); ++i) {
      const int lane = i % 32;
      const int step = i / 32 % kSteps;
      const int tile = i / 32 / kSteps % kTiles;
      const std::size_t row = i / kRoundFragments * kRoundRows + step * 16 + lane % kQuad;
      const int slot = slotOf(lane / 8, 2 * tile + lane / kQuad % 2, complexTaps);
      const auto at = [&](int k) { return weights[(row + k * kQuad) * kSlots + slot] / scale; };
      for (int k = 0; k < 2; ++k) {
        splitInHalves(at(2 * k), at(2 * k + 1), table[i].high[k], table[i].low[k]);
      }
    }
    return {bytesOf(table), static_cast<float>(scale)};
  }

  CUDADSP_DEVICE void add(float (&samples)[kQuadLanes][kOwnRows], bool integers,
                          const std::byte* matrix, const BandJob& job, int row) {
    Halves halves;
    unroll<kQuadLanes>([&]<int Lane> { halves.units[Lane] = kIntegerUnit; });
    if (!integers)
      unroll<kQuadLanes>([&]<int Lane> { halves.units[Lane] = normalizeInQuad(samples[Lane]); });
    unroll<kQuadLanes>([&]<int Lane> { splitLane<Lane>(samples[Lane], halves); });
    const Fragment* taps = reinterpret_cast<const Fragment*>(matrix) + threadIdx.x % 32;
    unroll<2>([&]<int Half> {
      if (!hasHalf(job, row, Half)) return;
      addTwoTiles<4 * Half>(halves, taps);
      addTwoTiles<4 * Half + 2>(halves, taps);
    });
  }

  CUDADSP_DEVICE void finish(float scale, float (&results)[kQuadLanes][kSlots / kQuad]) const {
    unroll<kQuadLanes>([&]<int Lane> {
      unroll<kSlots / kQuad>([&]<int J> { results[Lane][J] = sums_[Lane][J] * scale; });
    });
  }

 private:
  // One product takes a step of 16 rows, a tile of 8 slots, and a pair of lanes from each quad.
  static constexpr int kSteps = kRoundRows / 16;
  static constexpr int kTiles = kSlots / 8;
  static constexpr int kPairs = kQuadLanes / 2;
  static constexpr int kRoundFragments = kTiles * kSteps * 32;

  using Fragment = HalvesFragment;
  struct Halves {
    __half2 high[kSteps][kPairs][4];
    __half2 low[kSteps][kPairs][4];
    float units[kQuadLanes];
  };

  template <int Lane>
  static CUDADSP_DEVICE void splitLane(const float (&samples)[kOwnRows], Halves& halves) {
    unroll<kOwnRows / 2>([&]<int I> {
      constexpr int kPlace = I % 2 * 2 + Lane % 2;
      splitInHalves(samples[2 * I], samples[2 * I + 1], halves.high[I / 2][Lane / 2][kPlace],
                    halves.low[I / 2][Lane / 2][kPlace]);
    });
  }

  // As four chains of products, which hide each other's latency.
  template <int First>
  CUDADSP_DEVICE void addTwoTiles(const Halves& halves, const Fragment* fragments) {
    float parts[2 * kPairs][4] = {};
    unroll<kSteps>([&]<int Step> {
      Fragment taps[2];
      unroll<2>([&]<int Tile> {
        const uint4 bits =
            *reinterpret_cast<const uint4*>(fragments + ((First + Tile) * kSteps + Step) * 32);
        memcpy(static_cast<void*>(&taps[Tile]), &bits, sizeof bits);
      });
      const auto& high = halves.high[Step];
      const auto& low = halves.low[Step];
      unroll<2 * kPairs>([&]<int I> { mmaF16(parts[I], low[I % kPairs], taps[I / kPairs].high); });
      unroll<2 * kPairs>([&]<int I> { mmaF16(parts[I], high[I % kPairs], taps[I / kPairs].low); });
      unroll<2 * kPairs>([&]<int I> { mmaF16(parts[I], high[I % kPairs], taps[I / kPairs].high); });
    });
    unroll<2 * kPairs>([&]<int I> {
      unroll<4>([&]<int K> {
        constexpr int kLane = I % kPairs * 2 + K / 2;
        sums_[kLane][2 * (First + I / kPairs) + K % 2] += parts[I][K] * halves.units[kLane];
      });
    });
  }

  float sums_[kQuadLanes][kSlots / kQuad] = {};
};

}  // namespace cudadsp::kernels::fir
