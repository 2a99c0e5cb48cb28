// The two direct sums, for both backends: a resampling filter, and the front of a filter bank.
#pragma once

#include <cstdint>

#include "kernels/fir/signal.h"

namespace cudadsp::kernels::fir {

// Adding equal terms, as a moving average of a constant does, rounds the same way each time: in
// float by up to 2e-8 of the sum for each term. So no chain of additions is much longer than this.
inline constexpr int kLongestFloatSum = 256;

// How many of taps `phase`, `phase + period`, ... there are.
CUDADSP_HOST_DEVICE int tapsInPhase(int tapCount, int period, int phase) {
  return (tapCount - phase + period - 1) / period;
}

// Output m is the sum over n of signal[n] taps[position + m down - n up].
struct DirectSum {
  Signal signal;
  const void* taps;
  ValueType type;
  bool complexTaps;
  bool tapsForEachChannel;
  int tapCount;
  int up;
  int down;
  std::int64_t position;  // not negative
  std::int64_t outputs;
  void* output;
};
static_assert(sizeof(DirectSum) <= 128, "nvcc makes longer code for a larger parameter");

// A complex sum with `up` of 1, whose outputs are rows of `down` points. Point p adds only the
// terms whose n lies p after a multiple of `down` from `position`, so a row's DFT is one frame of
// `down` channels. The taps lie as [i][p]: the tap for the ith oldest sample of point p.
using Fold = DirectSum;

// Which samples make a point: `count` of them, `channels` apart, ending `lag` before the position.
struct FoldColumn {
  int lag;
  int count;
};

CUDADSP_HOST_DEVICE FoldColumn foldColumn(int tapCount, int channels, int point) {
  const int lag = point == 0 ? 0 : channels - point;
  return {lag, tapsInPhase(tapCount, channels, lag)};
}

}  // namespace cudadsp::kernels::fir
