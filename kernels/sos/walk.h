// Which part of its segment each block of a launch goes through.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/sos/launch.h"

namespace cudadsp::kernels::sos {

struct Walk {
  enum class Kind : std::uint8_t {
    Filter,
    // Writes no output. It finds the state near the end of each segment but the last, from only
    // the frames that still matter by then.
    WarmUp,
    // Goes on from the states that a warm-up left.
    Resume,
  };

  Kind kind = Kind::Filter;
  bool bulkCopies = false;
  // In whole chunks before the segment's end: where a warm-up begins, where the stages after the
  // first join in, and where it ends.
  std::int64_t from = 0;
  std::int64_t laterStagesFrom = 0;
  std::int64_t until = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool writes() const { return kind == Kind::Filter; }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t firstFrame(const StageGroup& group,
                                                            std::int64_t segment) const {
    return std::max<std::int64_t>((segment + 1) * group.shape.segmentFrames - from, 0);
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t endFrame(const StageGroup& group,
                                                          std::int64_t segment) const {
    return std::min((segment + 1) * group.shape.segmentFrames - until, group.frames);
  }
};

// In shared memory a tile lies as [frame][lane], in the order of the input's addresses. So a pass
// backwards in time copies as fast as one forwards, and has a negative stride.
struct alignas(kVectorBytes) TileArea {
  // Those that the view has: fewer than the tile's at the end of a segment or of a frame.
  int frames;
  int lanes;
  // In numbers.
  int origin;
  int stride;

  [[nodiscard]] CUDADSP_HOST_DEVICE int indexOf(int frame, int lane) const {
    return origin + frame * stride + lane;
  }
  // The one that lies first in shared memory.
  [[nodiscard]] CUDADSP_HOST_DEVICE int lowestFrame() const { return stride < 0 ? frames - 1 : 0; }
};

// The ways to copy a tile, fastest first.
enum class CopyRoute : std::uint8_t { Bulk, Vectors, Numbers };

struct alignas(kVectorBytes) CopyPlan {
  std::int64_t offset;  // in bytes, of the tile's lowest frame in a view
  CopyRoute route;
};

// One thread works this out for all.
struct TilePlan {
  TileArea area;  // without frames once the walk is over
  CopyPlan load;
  CopyPlan store;
  std::int64_t firstFrame;
  int stages;
  int hadNonFinite;
};

// In shared memory, where it takes no registers. Those are spilled to memory otherwise, and to
// fetch one back while the card is busy takes as long as to fetch a tile.
struct WalkProgress {
  TilePlan tiles[2];  // this one and the next, in turns
  std::uint64_t loadBarrier;
  std::uint64_t mark;  // the group's `nonFiniteMark` as the walk began
};

}  // namespace cudadsp::kernels::sos
