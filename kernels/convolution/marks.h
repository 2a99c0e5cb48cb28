// A transform would spread a non-finite sample over a whole segment. So it goes in as zero and
// leaves a mark, from which a later pass spoils the very outputs that a direct sum would.
#pragma once

#include <atomic>
#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::convolution {

// A frame's number. It rises from run to run too, so that old marks need no clearing.
using Stamp = unsigned long long;

// What is known of a stretch of one channel. Both numbers only rise.
struct Cell {
  Stamp first;  // the cell's end, less how far into it the first marked frame lies
  Stamp last;
};

struct Marks {
  Cell* cells = nullptr;  // a ring: [slot][channel]. Null marks nothing
  Stamp* latest = nullptr;
  Stamp origin = 0;  // of the signal's frame 0
  int cellFrames = 1;
  int slots = 1;

  CUDADSP_HOST_DEVICE void mark(std::int64_t frame, int channel, int channels) const {
    if (cells == nullptr) return;
    const Stamp stamp = origin + frame;
    const Stamp number = stamp / cellFrames;
    Cell& cell = cells[number % slots * channels + channel];
    raise(cell.first, (2 * number + 1) * cellFrames - stamp);
    raise(cell.last, stamp);
    raise(*latest, stamp);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE bool anyFrom(std::int64_t frame) const {
    return *latest >= origin + frame;
  }

  // Of the `count` frames that end with `newest`. They are a cell's frames, or one more.
  [[nodiscard]] CUDADSP_HOST_DEVICE bool anyAmong(std::int64_t newest, int count, int channel,
                                                  int channels) const {
    const Stamp stamp = origin + newest;
    const Stamp number = stamp / cellFrames;
    const Cell& own = cells[number % slots * channels + channel];
    const Cell& before = cells[(number - 1) % slots * channels + channel];
    return (2 * number + 1) * cellFrames - own.first <= stamp || before.last + count > stamp;
  }

 private:
  CUDADSP_HOST_DEVICE static void raise(Stamp& mark, Stamp value) {
#ifdef __CUDA_ARCH__
    if (mark < value) atomicMax(&mark, value);
#else
    const std::atomic_ref shared(mark);
    for (Stamp seen = shared.load(); seen < value && !shared.compare_exchange_weak(seen, value);) {
    }
#endif
  }
};

}  // namespace cudadsp::kernels::convolution
