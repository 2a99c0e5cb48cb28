// For a first stage that remembers more than a segment: adds to each state from the warm-up what is
// left of those before it. A block takes one lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/sos/scan.cuh"

namespace cudadsp::kernels::sos {

struct JoinMemory {
  double2 exchange[kStageSections * kThreads];
  double2 carry[kStageSections];
  PackedTransition<double> overChunk;
  ScanPowers powers;
};

// The threads of one warp call these together. The result may be one of the factors.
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
__global__ void __launch_bounds__(kThreads) joinSegments(const StageGroup group) {
  using Exact = State<double, kStageStates>;
  constexpr int kCarry = offsetof(JoinMemory, carry) / kVectorBytes;
  const auto lane = static_cast<int>(blockIdx.x);
  const auto thread = static_cast<int>(threadIdx.x);
  const Shape& shape = group.shape;
  const int reach = min(shape.segments - 1, kThreads);
  JoinMemory& memory = *dynamicShared<JoinMemory>();
  auto& powers = memory.powers.over;
  if (thread < kWarp) {
    if (thread == 0) Exact().toShared(kCarry, 1);
    raise(memory.overChunk, group.tablesOf<Real>(0, lane).chunkPowers.over[0], 1);
    raise(powers[0], memory.overChunk, shape.segmentFrames / shape.chunkFrames);
#pragma unroll 1
    for (int level = 1; 1 << level < reach; ++level)
      multiply(powers[level], powers[level - 1], powers[level - 1]);
  }
#pragma unroll 1
  for (int first = 1; first < shape.segments; first += kThreads) {
    const int states = first + thread < shape.segments ? 2 * group.sections : 0;
    double* own = group.stateBefore(first + thread) + lane;
    Exact added;
#pragma unroll
    for (int i = 0; i < kStageStates; ++i) {
      if (i < states) added.values[i] = own[std::int64_t{i} * group.lanes];
    }
    __syncthreads();
    BlockScan<kStageStates> scan(thread, kThreads, 1, 0);
    scan.begin(added, memory.powers, kCarry);
    __syncthreads();
    scan.finish(memory.powers, reach, kCarry, kThreads);
#pragma unroll
    for (int i = 0; i < kStageStates; ++i) {
      if (i < states) own[std::int64_t{i} * group.lanes] = scan.after().values[i];
    }
  }
}

}  // namespace cudadsp::kernels::sos
