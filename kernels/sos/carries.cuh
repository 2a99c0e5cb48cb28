// What a block keeps in shared memory for its whole walk: the tables, and each lane's state before
// the tile. All threads of the block call these together.
#pragma once

#include <cstdint>

#include "kernels/common/async_copy.cuh"
#include "kernels/sos/walk.h"

namespace cudadsp::kernels::sos {

CUDADSP_DEVICE int firstLaneOfBlock(const Shape& shape) {
  return static_cast<int>(blockIdx.x) * shape.width;
}

// The first tile's load waits for them.
template <class Real, bool LanesDiffer>
CUDADSP_DEVICE void startLoadingTables(const StageGroup& group) {
  const SharedLayout& shared = group.shape.shared;
  const int columns = LanesDiffer ? group.shape.width : 1;
#pragma unroll 1
  for (int stage = 0; stage < group.stages(); ++stage) {
#pragma unroll 1
    for (int column = 0; column < columns; ++column) {
      const int lane = min(firstLaneOfBlock(group.shape) + column, group.lanes - 1);
      const auto* source = reinterpret_cast<const double2*>(&group.tablesOf<Real>(stage, lane));
      double2* target = dynamicShared<double2>() + shared.tables + stage * shared.tablesOfStage +
                        column * shared.tablesOfLane;
#pragma unroll 1
      for (auto i = static_cast<int>(threadIdx.x); i < shared.tableSize; i += group.shape.threads) {
        startCopy<kVectorBytes>(target + i, source + i);
      }
    }
  }
}

// Calls visit(a section's two carried states, the index of the first in a [state][lane] array), or
// visit(the two, -1) for a lane that the stream lacks.
template <class Visit>
CUDADSP_DEVICE void forEachCarry(const StageGroup& group, Visit visit) {
  const Shape& shape = group.shape;
  const int row = shape.rowsIn(threadIdx.x);
  const int column = static_cast<int>(threadIdx.x) - row * shape.width;
  const int lane = firstLaneOfBlock(shape) + column;
#pragma unroll 1
  for (int section = row; row < shape.chunks && section < group.sections; section += shape.chunks) {
    visit(dynamicShared<double2>()[shape.shared.carries + section * shape.width + column],
          lane < group.lanes ? std::int64_t{2} * section * group.lanes + lane : -1);
  }
}

// The first tile's load waits for them.
CUDADSP_DEVICE void startLoadingCarries(const StageGroup& group, const Walk& walk) {
  const std::int64_t segment = blockIdx.y;
  const double* initial = group.startsAtRest ? nullptr : group.state;
  const double* source = walk.firstFrame(group, segment) == 0 ? initial : nullptr;
  if (walk.kind == Walk::Kind::Resume) source = group.stateBefore(segment + 1);
  if (walk.writes() && group.shape.segments > 1) source = group.stateBefore(segment);
  forEachCarry(group, [&](double2& carry, std::int64_t index) {
    if (source != nullptr && index >= 0) {
      startCopy<sizeof(double)>(&carry.x, source + index);
      startCopy<sizeof(double)>(&carry.y, source + index + group.lanes);
    } else {
      carry = {0, 0};
    }
    // The last segment may overwrite the state before the first has read it.
    if (walk.kind != Walk::Kind::WarmUp || segment > 0 || index < 0) return;
    for (const std::int64_t i : {index, index + group.lanes}) {
      group.stateBefore(0)[i] = initial != nullptr ? initial[i] : 0;
    }
  });
}

CUDADSP_DEVICE void storeCarries(const StageGroup& group, const Walk& walk) {
  if (walk.writes() && blockIdx.y + 1 < gridDim.y) return;
  double* target = walk.writes() ? group.state : group.stateBefore(blockIdx.y + 1);
  forEachCarry(group, [&](const double2& carry, std::int64_t index) {
    if (index < 0) return;
    const bool keep = isWorthKeeping(carry.x, carry.y);
    target[index] = keep ? carry.x : 0;
    target[index + group.lanes] = keep ? carry.y : 0;
  });
}

}  // namespace cudadsp::kernels::sos
