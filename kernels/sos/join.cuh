// For a first stage that remembers more than a segment: adds to each state from the warm-up what is
// left of those before it. A block is one warp, and takes one lane.
#pragma once

#include <cstdint>

#include "kernels/sos/scan.cuh"

namespace cudadsp::kernels::sos {

struct JoinMemory {
  ScanPowers powers;
  PackedTransition<double> overChunk;
};

// All threads call these together. The result may be one of the factors.
CUDADSP_DEVICE void multiply(PackedTransition<double>& product,
                             const PackedTransition<double>& left,
                             const PackedTransition<double>& right) {
  const int column = static_cast<int>(threadIdx.x) % kStageStates;
  const int section = static_cast<int>(threadIdx.x) / kStageStates;
  double sums[2] = {};
  for (int inner = column / 2 * 2; inner < 2 * section + 2; ++inner) {
    for (int i = 0; i < 2; ++i) {
      sums[i] += left.entries[left.indexOf(2 * section + i, inner)] *
                 right.entries[right.indexOf(inner, column)];
    }
  }
  __syncwarp();
  for (int i = 0; i < 2 && section >= column / 2; ++i) {
    product.entries[product.indexOf(2 * section + i, column)] = sums[i];
  }
  __syncwarp();
}

CUDADSP_DEVICE void raise(PackedTransition<double>& power, const PackedTransition<double>& base,
                          std::int64_t exponent) {
  for (unsigned i = threadIdx.x; i < sizeof base / sizeof(double); i += kWarp) {
    power.entries[i] = base.entries[i];
  }
  __syncwarp();
  int bit = 0;
  while (exponent >> bit > 1) ++bit;
#pragma unroll 1
  while (bit-- > 0) {
    multiply(power, power, power);
    if ((exponent >> bit & 1) != 0) multiply(power, power, base);
  }
}

template <class Real>
__global__ void __launch_bounds__(kWarp) joinSegments(const StageGroup group) {
  const auto lane = static_cast<int>(blockIdx.x);
  const Shape& shape = group.shape;
  const int items = (shape.segments - 2) / kWarp + 1;
  JoinMemory& memory = *dynamicShared<JoinMemory>();
  ScanPowers& powers = memory.powers;
  raise(memory.overChunk, group.tablesOf<Real>(0, lane).exact.chunkPowers.overItem, 1);
  raise(powers.overItem, memory.overChunk, shape.segmentFrames / shape.chunkFrames);
  raise(powers.overRuns[0], powers.overItem, items);
#pragma unroll 1
  for (int level = 1; level < kScanLevels; ++level) {
    multiply(powers.overRuns[level], powers.overRuns[level - 1], powers.overRuns[level - 1]);
  }

  using Exact = State<double, kStageStates>;
  const auto index = static_cast<int>(threadIdx.x);
  const auto forEachNumber = [&](int item, auto visit) {
    const int segment = 1 + index * items + item;
#pragma unroll
    for (int i = 0; i < kStageStates; ++i) {
      if (segment >= shape.segments || i >= 2 * group.sections) continue;
      visit(i, group.stateBefore(segment)[std::int64_t{i} * group.lanes + lane]);
    }
  };
  scanRun<kStageStates>(
      {index, kWarp, items, 1, kWarp * items}, powers, [] { return Exact(); },
      [&](int item) {
        Exact added;
        forEachNumber(item, [&](int i, double number) { added.values[i] = number; });
        return added;
      },
      [&](int item, const Exact& /*before*/, const Exact& after) {
        forEachNumber(item, [&](int i, double& number) { number = after.values[i]; });
      });
}

}  // namespace cudadsp::kernels::sos
