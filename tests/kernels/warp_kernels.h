// Kernels that use each instruction of a warp, built for the card and for the simulator.
#pragma once

#include <cstdint>

#include "kernels/common/stream.h"

namespace cudadsp::test {

inline constexpr int kLanes = 32;
inline constexpr int kWarpTestThreads = 3 * kLanes;

enum class WarpInstruction : std::uint8_t { Index, Up, Down, Xor, Ballot, Any, All, Sync };

// Each thread of one block replaces its value. The lanes in `mask` make the call together, and so
// do the others of their warp meanwhile. A vote is yes for a positive value. Index reads the lane
// `operand` times its own, and Sync reads lane ^ `operand` through shared memory.
struct Exchange {
  WarpInstruction instruction = WarpInstruction::Index;
  unsigned mask = ~0U;
  int operand = 0;
  int width = kLanes;
  double* values = nullptr;
};
cudaError_t launchExchange(const kernels::Stream& stream, const Exchange& exchange);

// sums += a * b. All are row-major: a is [rows][depth], b is [depth][8], and sums is [rows][8].
// `rows` and `depth` are multiples of 16.
struct Product {
  bool f16 = false;  // or else TF32
  int rows = 0;
  int depth = 0;
  const float* a = nullptr;
  const float* b = nullptr;
  float* sums = nullptr;
};
cudaError_t launchProduct(const kernels::Stream& stream, const Product& product);

// On a card, these hang or give garbage.
enum class Mistake : std::uint8_t {
  LaneAtAnotherBarrier,
  DifferentMasks,
  LaneOutsideItsMask,
  SourceHasReturned,
  BadWidth,
  ProductLacksALane,
  ProductInTwoBranches,
};
cudaError_t launchMistake(const kernels::Stream& stream, Mistake mistake);

}  // namespace cudadsp::test
