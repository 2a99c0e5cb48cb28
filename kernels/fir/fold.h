// The front of a filter bank, for both backends.
#pragma once

#include <cstdint>

#include "kernels/fir/polyphase.h"

namespace cudadsp::kernels::fir {

// Row m has `channels` points, whose DFT is one frame of the bank. Point p is the sum of
// signal[n] taps[position + m hop() - n] over the n that lie p after a multiple of `channels` in
// the run.
struct Fold {
  Signal signal;
  const void* taps;  // as the backend lays them out
  ValueType type;
  std::uint8_t oversample;  // 1, 2 or 4
  std::uint8_t firstHop;    // row 0 lies this many hops after a multiple of `channels`
  int tapCount;
  int channels;
  std::int64_t position;  // not negative
  std::int64_t outputs;
  void* output;

  [[nodiscard]] CUDADSP_HOST_DEVICE int hop() const { return channels >> oversample / 2; }

  // A column is the samples that lie that far after the row's position, modulo `channels`.
  [[nodiscard]] CUDADSP_HOST_DEVICE int pointOf(std::int64_t row, int column) const {
    const int point = column + (static_cast<int>(firstHop + row) & (oversample - 1)) * hop();
    return point < channels ? point : point - channels;
  }
};
static_assert(sizeof(Fold) <= 128, "nvcc makes longer code for a larger parameter");

// Which samples make a column: `count` of them, `channels` apart, ending `lag` before the position.
struct FoldColumn {
  int lag;
  int count;
};

CUDADSP_HOST_DEVICE FoldColumn foldColumn(int tapCount, int channels, int column) {
  const int lag = column == 0 ? 0 : channels - column;
  return {lag, tapsInPhase(tapCount, channels, lag)};
}

}  // namespace cudadsp::kernels::fir
