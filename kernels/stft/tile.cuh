// A block of the fused kernel computes a tile of successive rows, with a team of threads for each.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/fft/stockham.cuh"
#include "kernels/stft/fused.h"

namespace cudadsp::kernels::stft {

// Room for a row of floats in an odd number of float4, so that eight rows cover all banks.
CUDADSP_HOST_DEVICE constexpr int quadPitch(int floats) { return ((floats + 3) / 4 | 1) * 4; }

// 2^31 over the count of float4 in a row of bands, rounded up.
constexpr unsigned quadsReciprocalFor(int bands) {
  return INT32_MAX / std::max((bands + 3) / 4, 1) + 1U;
}

struct Policy {
  fft::Plan plan;
  int rows;    // in a tile
  int blocks;  // on each multiprocessor, which bounds a thread's registers
  // With many interleaved channels, a taller tile takes more of each line of memory that it loads.
  int leastChannels = 1;
  // The steps of steps.h have kernels of their own, so that they cost other jobs nothing.
  bool steps = false;
  int sliceSize = 0;  // if not 0, only for slices of this size that lie wholly under their window
  int summingBlocks = 0;  // as `blocks`, of the kernel that sums bundles, if there is one
};

// The fastest on Hopper. The first that suits a job and the card's shared memory is taken.
inline constexpr auto kPolicies = std::to_array<Policy>({
    {.plan = fft::realPlan(512), .rows = 16, .blocks = 4, .leastChannels = 16},
    {.plan = fft::realPlan(1024), .rows = 16, .blocks = 2, .leastChannels = 16},
    {.plan = fft::realPlan(2048), .rows = 8, .blocks = 2, .leastChannels = 8},
    {.plan = fft::realPlan(256), .rows = 16, .blocks = 8},
    {.plan = fft::realPlan(320), .rows = 16, .blocks = 5},
    {.plan = fft::realPlan(400), .rows = 16, .blocks = 6},
    {.plan = fft::realPlan(480), .rows = 16, .blocks = 4},
    {.plan = fft::realPlan(512), .rows = 8, .blocks = 8},
    {.plan = fft::realPlan(800), .rows = 8, .blocks = 5},
    {.plan = fft::realPlan(960), .rows = 8, .blocks = 4},
    {.plan = fft::realPlan(1024), .rows = 8, .blocks = 4},
    {.plan = fft::realPlan(2048), .rows = 4, .blocks = 4},
    {.plan = fft::realPlan(4096), .rows = 2, .blocks = 4},
    {.plan = fft::realPlan(8192), .rows = 1, .blocks = 4},
    {.plan = fft::realPlan(16384), .rows = 1, .blocks = 2},
    {.plan = fft::complexPlan(256), .rows = 8, .blocks = 8},
    {.plan = fft::complexPlan(400), .rows = 8, .blocks = 5},
    {.plan = fft::complexPlan(512), .rows = 8, .blocks = 4},
    {.plan = fft::complexPlan(1024), .rows = 4, .blocks = 4, .summingBlocks = 3},
    {.plan = fft::complexPlan(2048), .rows = 2, .blocks = 4, .summingBlocks = 3},
    {.plan = fft::complexPlan(4096), .rows = 1, .blocks = 4, .summingBlocks = 3},
    {.plan = {32, 16, 16}, .rows = 1, .blocks = 2},  // 8192 points
    {.plan = fft::realPlan(256), .rows = 16, .blocks = 8, .steps = true},
    {.plan = fft::realPlan(400), .rows = 16, .blocks = 6, .steps = true},
    {.plan = fft::realPlan(512), .rows = 8, .blocks = 8, .steps = true, .sliceSize = 400},
    {.plan = fft::realPlan(512), .rows = 8, .blocks = 8, .steps = true},
    {.plan = fft::realPlan(1024), .rows = 8, .blocks = 4, .steps = true},
    {.plan = fft::realPlan(2048), .rows = 4, .blocks = 4, .steps = true},
    {.plan = fft::realPlan(4096), .rows = 2, .blocks = 4, .steps = true},
    {.plan = fft::realPlan(8192), .rows = 1, .blocks = 4, .steps = true},
    {.plan = fft::complexPlan(256), .rows = 8, .blocks = 8, .steps = true},
    {.plan = fft::complexPlan(512), .rows = 8, .blocks = 4, .steps = true},
    {.plan = fft::complexPlan(1024), .rows = 4, .blocks = 4, .steps = true},
    {.plan = fft::complexPlan(2048), .rows = 2, .blocks = 4, .steps = true},
    {.plan = fft::complexPlan(4096), .rows = 1, .blocks = 4, .steps = true},
});

template <int Index>
struct Tile {
  static constexpr Policy kPolicy = kPolicies[Index];
  static constexpr fft::Plan kPlan = kPolicy.plan;
  using Fft = fft::Stockham<kPlan.real, kPlan.first, kPlan.second, kPlan.third>;
  static constexpr bool kSteps = kPolicy.steps;
  // How many of a thread's points may be other than zero.
  static constexpr int kLivePoints = kPolicy.sliceSize > 0
                                         ? Fft::kLoaded* kPolicy.sliceSize / kPlan.size()
                                         : Fft::kLoaded;
  static constexpr int kRows = kPolicy.rows;
  static constexpr int kThreads = kRows * Fft::kTeam;
  static constexpr int kBlocksPerMultiprocessor = kPolicy.blocks;
  static constexpr int kSummingBlocks = kPolicy.summingBlocks;

  // After the first pass, 16 neighbouring threads are groups from successive rows. At that pass's
  // pitch they then meet 16 different pairs of banks, whatever the size of a team.
  static constexpr int kGroup = std::gcd(Fft::kTeam, 16);
  static constexpr int kGroupRows = 16 / kGroup;
  static_assert(kRows % kGroupRows == 0);
  static CUDADSP_DEVICE int laterSlot() {
    return threadIdx.x / (kGroupRows * Fft::kTeam) * kGroupRows + threadIdx.x % 16 / kGroup;
  }
  static CUDADSP_DEVICE int laterMember() {
    return threadIdx.x / 16 % (Fft::kTeam / kGroup) * kGroup + threadIdx.x % kGroup;
  }

  // For rows that neighbouring threads write: 16 threads then meet 16 different pairs of banks.
  static constexpr int kSpreadPitch =
      Fft::kPitch + (16 + (kRows < 16 ? 16 / kRows : 1) - Fft::kPitch % 16) % 16;

  // Each list of mel steps is worked on by this many threads, for different rows.
  static constexpr int kMelLanes = kRows < 8 ? kRows : 8;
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
  StridedS24,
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
  unsigned quadsReciprocal;
};

}  // namespace cudadsp::kernels::stft
