#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/frame_fifo.h"
#include "kernels/demod/blocks.h"

namespace cudadsp::demod {

// What a meter has summed up of the latest blocks of a run, as [block][piece][channel]. Before the
// run lies one block of zeros.
class BlockSums {
 public:
  BlockSums(Queue& queue, int channels, int blockFrames, std::size_t sumBytes)
      : queue_(queue),
        channels_(channels),
        blockFrames_(blockFrames),
        pieces_(piecesFor(queue.device().backend(), channels, blockFrames)),
        sumBytes_(sumBytes),
        sums_(queue, blockBytes()) {
    reset();
  }

  [[nodiscard]] int pieces() const { return pieces_; }
  [[nodiscard]] kernels::demod::BlockSpan spanOf(std::int64_t first, std::int64_t frames) const {
    return {blockFrames_, pieces_, static_cast<int>(first % blockFrames_), frames};
  }

  // Blocks that are new hold garbage.
  template <class Sum>
  Sum* from(std::int64_t block, std::int64_t blocks) {
    const std::int64_t lacking = block + blocks - firstBlock_ - sums_.frames();
    if (lacking > 0) sums_.extend(lacking);
    return reinterpret_cast<Sum*>(sums_.at(block - firstBlock_));
  }

  void dropBefore(std::int64_t block) {
    sums_.drop(block - firstBlock_);
    firstBlock_ = block;
  }

  void reset() {
    sums_.clear();
    queue_.clear(sums_.extend(1), blockBytes());
    firstBlock_ = -1;
  }

  void resetChannel(int channel) {
    clearChannel(queue_, sums_.at(0), sums_.frames() * pieces_, channels_, channel, sumBytes_);
  }

 private:
  // On a card eight neighbours fill a sector of memory, and no thread should have far to walk.
  static int piecesFor(Backend backend, int channels, int blockFrames) {
    if (backend == Backend::Cpu) return 1;
    return std::clamp(blockFrames / 64, (8 + channels - 1) / channels, 256);
  }

  [[nodiscard]] std::size_t blockBytes() const { return sumBytes_ * pieces_ * channels_; }

  Queue& queue_;
  int channels_;
  int blockFrames_;
  int pieces_;
  std::size_t sumBytes_;
  FrameFifo sums_;
  std::int64_t firstBlock_ = -1;
};

}  // namespace cudadsp::demod
