// A block of the fused kernel computes a tile of successive rows, with a team of threads for each.
#pragma once

#include <numeric>

#include "kernels/fft/stockham.cuh"
#include "kernels/stft/fused.h"

namespace cudadsp::kernels {

// Room for a row of floats in an odd number of float4, so that eight rows cover all banks.
CUDADSP_HOST_DEVICE constexpr int quadPitch(int floats) { return ((floats + 3) / 4 | 1) * 4; }

template <class Transform, int Rows, int BlocksPerMultiprocessor>
struct Tile {
  using Fft = Transform;
  static constexpr int kRows = Rows;
  static constexpr int kThreads = Rows * Fft::kTeam;
  static constexpr int kBlocksPerMultiprocessor = BlocksPerMultiprocessor;

  // After the first pass, 16 neighbouring threads are groups from successive rows. At that pass's
  // pitch they then meet 16 different pairs of banks, whatever the size of a team.
  static constexpr int kGroup = std::gcd(Fft::kTeam, 16);
  static constexpr int kGroupRows = 16 / kGroup;
  static_assert(Rows % kGroupRows == 0);
  static CUDADSP_DEVICE int laterSlot() {
    return threadIdx.x / (kGroupRows * Fft::kTeam) * kGroupRows + threadIdx.x % 16 / kGroup;
  }
  static CUDADSP_DEVICE int laterMember() {
    return threadIdx.x / 16 % (Fft::kTeam / kGroup) * kGroup + threadIdx.x % kGroup;
  }

  // For rows that neighbouring threads write: 16 threads then meet 16 different pairs of banks.
  static constexpr int kSpreadPitch =
      Fft::kPitch + (16 + (Rows < 16 ? 16 / Rows : 1) - Fft::kPitch % 16) % 16;

  // Each list of mel steps is worked on by this many threads, for different rows.
  static constexpr int kMelLanes = Rows < 8 ? Rows : 8;
  static constexpr int kMelLists = kThreads / kMelLanes;
  static constexpr int kPowerPitch = quadPitch(Fft::kBins);
};

// How rows that lie wholly in the fresh input are read. All others take the general way.
enum class Reader : std::uint8_t {
  General,
  DenseF32,  // one channel, a point in each load
  DenseS16,
  DenseS8,
  DenseRtl,
  StridedF32,  // a number in each load
  StridedS16,
};

// What the host works out once for all blocks.
struct TileLayout {
  unsigned rows;
  unsigned tiles;  // the blocks after these do the carry
  unsigned firstFreshRow;
  unsigned endFreshRow;
  Reader reader;
  bool acrossChannels;  // neighbouring threads read neighbouring rows, not neighbouring points
  bool bulkStores;
  unsigned bytesPerRow;      // the input's advance, on average
  unsigned prefetchRows;     // how far ahead
  std::int64_t prefetchEnd;  // in bytes of the fresh input
  unsigned quadsReciprocal;  // 2^31 over the count of float4 in a row of bands, rounded up
};

}  // namespace cudadsp::kernels
