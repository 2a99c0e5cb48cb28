// Non-finite samples give way to the last finite one of their channel. A walk has no register to
// spare, so nothing here keeps a value in one from tile to tile. All threads of the block call
// these together.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/common/async_copy.cuh"
#include "kernels/sos/finite.h"
#include "kernels/sos/tile_pieces.cuh"
#include "kernels/sos/walk.h"

namespace cudadsp::kernels::sos {

// The last finite frame before this block's warm-up, among every `chunks`-th frame, or -1. It goes
// back a segment's length at a time, and skips those in which another block has found nothing, or
// every block would read all of a dead channel. A note that comes late only costs time.
CUDADSP_DEVICE std::int64_t lastFiniteFrame(const StageGroup& group, const Walk& walk, int lane,
                                            int index) {
#pragma unroll 1
  for (std::int64_t segment = blockIdx.y; segment >= 0; --segment) {
    volatile std::uint64_t& note =
        group.searchNotes[(segment * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x];
    if (note == group.searchMark) continue;
    const std::int64_t end = walk.firstFrame(group, segment);
    const std::int64_t frames = std::min(end, group.shape.segmentFrames);
    const std::int64_t back =
        firstFinite(group.input.backFrom(end), lane, index, frames, group.shape.chunks);
    if (back < frames) return end - 1 - back;
    note = group.searchMark;
  }
  return -1;
}

// Each lane's last finite sample before the tile, in shared memory. Thread `i` looks after lane
// `i`.
class HeldSamples {
 public:
  CUDADSP_DEVICE HeldSamples(const StageGroup& group, const Walk& walk)
      : group_(group), walk_(walk), width_(group.shape.width) {}

  [[nodiscard]] CUDADSP_DEVICE double* samples() const {
    return reinterpret_cast<double*>(dynamicShared<double2>() + group_.shape.shared.held);
  }

  // The first tile's load waits for it. A warm-up searches for its own, once it needs them.
  CUDADSP_DEVICE void startLoading() const {
    const double* source = nullptr;
    if (isCarried() && walk_.kind == Walk::Kind::Resume) {
      source = group_.heldBefore(blockIdx.y + 1);
    } else if (isCarried() && walk_.writes()) {
      const double* initial = group_.startsAtRest ? nullptr : group_.held;
      source = group_.shape.segments > 1 ? group_.heldBefore(blockIdx.y) : initial;
    }
    if (source != nullptr) {
      startCopy<sizeof(double)>(samples() + column_, source + lane());
    } else if (column_ < width_) {
      samples()[column_] = 0;
    }
  }

  // For a warm-up's first tile.
  CUDADSP_DEVICE void search() const {
    const Shape& shape = group_.shape;
    const int index = column_ / width_;
    const int lane = static_cast<int>(blockIdx.x) * width_ + column_ % width_;
    const bool searches = index < shape.chunks && lane < group_.lanes;
    std::int64_t* found =
        reinterpret_cast<std::int64_t*>(dynamicShared<double2>() + shape.shared.exchange) + column_;
    if (searches) *found = lastFiniteFrame(group_, walk_, lane, index);
    __syncthreads();
    if (index == 0 && searches) {
      std::int64_t last = -1;
#pragma unroll 1
      for (int i = 0; i < shape.chunks; ++i) last = std::max(last, found[i * width_]);
      samples()[column_] = last < 0 ? group_.heldAtStart(lane) : group_.input.at(last, lane);
    }
    __syncthreads();
  }

  CUDADSP_DEVICE void store() const {
    if (!isCarried()) return;
    if (!walk_.writes()) {
      group_.heldBefore(blockIdx.y + 1)[lane()] = samples()[column_];
      // The last segment may overwrite `held` before the first has read it.
      if (blockIdx.y == 0) group_.heldBefore(0)[lane()] = group_.heldAtStart(lane());
    } else if (blockIdx.y + 1 == gridDim.y) {
      group_.held[lane()] = samples()[column_];
    }
  }

 private:
  [[nodiscard]] CUDADSP_DEVICE int lane() const {
    return static_cast<int>(blockIdx.x) * width_ + column_;
  }
  [[nodiscard]] CUDADSP_DEVICE bool isCarried() const {
    return group_.held && column_ < width_ && lane() < group_.lanes;
  }

  const StageGroup& group_;
  const Walk& walk_;
  int width_;
  int column_ = ownThread();
};

// A tile with non-finite samples. A thread takes a chunk of a channel, so that of a Q lane idles.
template <class Number>
class NonFiniteTile {
 public:
  CUDADSP_DEVICE NonFiniteTile(const StageGroup& group, const TileArea& area, const double* held)
      : shape_(group.shape), area_(area), toQ_(group.input.lanesPerChannel() - 1), held_(held) {}

  // Returns how many samples this thread replaced.
  CUDADSP_DEVICE int holdLastFinite() const {
    const int first = static_cast<int>(threadIdx.x) / shape_.width * shape_.chunkFrames;
    const bool idle = column_ >= area_.lanes || (column_ & toQ_) != 0;
    const int end = idle ? 0 : min(area_.frames, first + shape_.chunkFrames);
    Sample last{NAN, NAN};
#pragma unroll 1
    for (int frame = end - 1; frame >= first && !last.isFinite(); --frame) last = at(frame);
    lastOfChunks()[threadIdx.x] = last;
    __syncthreads();

    if (first < end) last = lastFiniteBeforeChunk();
    int count = 0;
#pragma unroll 1
    for (int frame = first; frame < end; ++frame) {
      if (const Sample sample = at(frame); sample.isFinite()) {
        last = sample;
        continue;
      }
      numbersOf(frame)[0] = last.i;
      numbersOf(frame)[toQ_] = last.q;
      ++count;
    }
    __syncthreads();
    return count;
  }

 private:
  // A real sample is here twice.
  struct Sample {
    Number i, q;
    [[nodiscard]] CUDADSP_DEVICE bool isFinite() const {
      return std::isfinite(i) && std::isfinite(q);
    }
  };

  [[nodiscard]] CUDADSP_DEVICE Number* numbersOf(int frame) const {
    return dynamicShared<Number>() + area_.indexOf(frame, column_);
  }
  [[nodiscard]] CUDADSP_DEVICE Sample at(int frame) const {
    return {numbersOf(frame)[0], numbersOf(frame)[toQ_]};
  }
  // Non-finite where a thread's whole chunk is.
  [[nodiscard]] CUDADSP_DEVICE Sample* lastOfChunks() const {
    return reinterpret_cast<Sample*>(dynamicShared<double2>() + shape_.shared.exchange);
  }

  [[nodiscard]] CUDADSP_DEVICE Sample lastFiniteBeforeChunk() const {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x) - shape_.width; i >= 0; i -= shape_.width) {
      if (lastOfChunks()[i].isFinite()) return lastOfChunks()[i];
    }
    return {static_cast<Number>(held_[column_]), static_cast<Number>(held_[column_ + toQ_])};
  }

  const Shape& shape_;
  TileArea area_;
  int toQ_;  // from a channel's first lane to its last
  const double* held_;
  int column_ = static_cast<int>(threadIdx.x) % shape_.width;
};

// For a tile that may have non-finite samples. It overwrites the exchange.
template <class Number>
__device__ __noinline__ void holdLastFinite(const StageGroup& group, const Walk& walk,
                                            TilePlan& plan) {
  if (threadIdx.x == 0) plan.hadNonFinite = 1;
  const HeldSamples held(group, walk);
  if (walk.kind == Walk::Kind::WarmUp && group.held &&
      plan.firstFrame == walk.firstFrame(group, blockIdx.y)) {
    held.search();
  }
  const int samples = NonFiniteTile<Number>(group, plan.area, held.samples()).holdLastFinite();
  if (samples > 0) *group.nonFiniteMark = group.mark;
  if (group.countsNonFinite && walk.writes()) addToTally(group.tally->nonFinite, samples);
}

}  // namespace cudadsp::kernels::sos
