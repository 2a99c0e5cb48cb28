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

// If `frame` is the warm-up's first, gives `held` each lane's last finite sample before it.
// Called only for a tile with non-finite samples: ahead of the loop, it would cost the loop
// registers.
inline __device__ __noinline__ void searchBeforeWarmUp(const StageGroup& group, const Walk& walk,
                                                       std::int64_t frame, double2* exchange,
                                                       double* held) {
  if (!group.held || frame != walk.firstFrame(group, blockIdx.y)) return;
  const int width = group.shape.width;
  const int index = static_cast<int>(threadIdx.x) / width;
  const int lane = static_cast<int>(blockIdx.x * width + threadIdx.x % width);
  const bool searches = index < group.shape.chunks && lane < group.lanes;
  std::int64_t* found = reinterpret_cast<std::int64_t*>(exchange) + threadIdx.x;
  if (searches) *found = lastFiniteFrame(group, walk, lane, index);
  __syncthreads();
  if (index == 0 && searches) {
    std::int64_t last = -1;
#pragma unroll 1
    for (int i = 0; i < group.shape.chunks; ++i) last = std::max(last, found[i * width]);
    held[threadIdx.x] = last < 0 ? group.held[lane] : group.input.at(last, lane);
  }
  __syncthreads();
}

// Each lane's last finite sample before the tile, in shared memory. Thread `i` looks after lane
// `i`.
class HeldSamples {
 public:
  CUDADSP_DEVICE HeldSamples(const StageGroup& group, const Walk& walk, int width, double* samples)
      : group_(group), walk_(walk), width_(width), samples_(samples) {}

  // The first tile's load waits for it. A warm-up searches for its own, once it needs them.
  CUDADSP_DEVICE void startLoading() const {
    if (isCarried() && !walk_.warmUp) {
      const double* source =
          group_.shape.segments > 1 ? group_.heldBefore(blockIdx.y) : group_.held;
      startCopy<sizeof(double)>(samples_ + column_, source + lane());
    } else if (column_ < width_) {
      samples_[column_] = 0;
    }
  }

  template <class Number>
  CUDADSP_DEVICE void takeLastOf(const TileArea& area) const {
    if (column_ >= width_) return;
    samples_[column_] = dynamicShared<Number>()[area.skew + (area.frames - 1) * width_ + column_];
  }

  CUDADSP_DEVICE void store() const {
    if (!isCarried()) return;
    if (walk_.warmUp) {
      group_.heldBefore(blockIdx.y + 1)[lane()] = samples_[column_];
      // The last segment may overwrite `held` before the first has read it.
      if (blockIdx.y == 0) group_.heldBefore(0)[lane()] = group_.held[lane()];
    } else if (blockIdx.y + 1 == gridDim.y) {
      group_.held[lane()] = samples_[column_];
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
  int column_ = opaque(static_cast<int>(threadIdx.x));
  double* samples_;
};

// A tile with non-finite samples. A thread takes a chunk of a channel, so that of a Q lane idles.
template <class Number>
struct NonFiniteTile {
  // A real sample is here twice.
  struct Sample {
    Number i, q;
    [[nodiscard]] CUDADSP_DEVICE bool isFinite() const {
      return std::isfinite(i) && std::isfinite(q);
    }
  };

  int skew, frames, lanes;  // of its area
  int width, chunkFrames;
  int toQ;  // from a channel's first lane to its last
  // In shared memory, in vectors: room for a Sample of each thread, and the HeldSamples.
  int scratch, held;

  // Returns how many samples this thread replaced.
  static __device__ __noinline__ int holdLastFinite(NonFiniteTile tile) {
    const int column = static_cast<int>(threadIdx.x) % tile.width;
    const int firstFrame = static_cast<int>(threadIdx.x) / tile.width * tile.chunkFrames;
    const bool idle = column >= tile.lanes || (column & tile.toQ) != 0;
    const int first = firstFrame * tile.width + column;
    const int end =
        idle ? 0 : min(tile.frames, firstFrame + tile.chunkFrames) * tile.width + column;
    Sample last{NAN, NAN};
#pragma unroll 1
    for (int i = end - tile.width; i >= first && !last.isFinite(); i -= tile.width)
      last = tile.at(i);
    tile.lastOfChunks()[threadIdx.x] = last;
    __syncthreads();

    if (first < end) last = tile.lastFiniteBeforeChunk();
    int count = 0;
#pragma unroll 1
    for (int i = first; i < end; i += tile.width) {
      if (const Sample sample = tile.at(i); sample.isFinite()) {
        last = sample;
        continue;
      }
      tile.numbers()[i] = last.i;
      tile.numbers()[i + tile.toQ] = last.q;
      ++count;
    }
    __syncthreads();
    return count;
  }

 private:
  [[nodiscard]] CUDADSP_DEVICE Number* numbers() const { return dynamicShared<Number>() + skew; }
  [[nodiscard]] CUDADSP_DEVICE Sample at(int i) const { return {numbers()[i], numbers()[i + toQ]}; }
  // Non-finite where a thread's whole chunk is.
  [[nodiscard]] CUDADSP_DEVICE Sample* lastOfChunks() const {
    return reinterpret_cast<Sample*>(dynamicShared<double2>() + scratch);
  }

  [[nodiscard]] CUDADSP_DEVICE Sample lastFiniteBeforeChunk() const {
    int thread = static_cast<int>(threadIdx.x) - width;
#pragma unroll 1
    for (; thread >= 0; thread -= width) {
      if (lastOfChunks()[thread].isFinite()) return lastOfChunks()[thread];
    }
    const double* before =
        reinterpret_cast<const double*>(dynamicShared<double2>() + held) + thread + width;
    return {static_cast<Number>(before[0]), static_cast<Number>(before[toQ])};
  }
};

}  // namespace cudadsp::kernels::sos
