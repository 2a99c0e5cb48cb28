// A resampling filter as direct sums, for both backends.
#pragma once

#include <cstdint>

#include "kernels/fir/signal.h"

namespace cudadsp::kernels::fir {

// Adding equal terms, as a moving average of a constant does, rounds the same way each time: in
// float by up to 2e-8 of the sum for each term. So no chain of additions is much longer than this.
inline constexpr int kLongestFloatSum = 256;

template <class Integer>
CUDADSP_HOST_DEVICE constexpr Integer divideUp(Integer count, std::type_identity_t<Integer> size) {
  return (count + size - 1) / size;
}

// How many of taps `phase`, `phase + period`, ... there are.
CUDADSP_HOST_DEVICE int tapsInPhase(int tapCount, int period, int phase) {
  return divideUp(tapCount - phase, period);
}

// Output m is the sum over n of signal[n] taps[position + m down - n up].
struct DirectSum {
  Signal signal;
  SampleView output;
  Tally* tally;      // for what an integer output clips
  const void* taps;  // as the backend lays them out
  ValueType type;
  bool complexTaps;
  int tapSets;  // one, or one for each channel
  int tapCount;
  int up;
  int down;
  std::int64_t position;     // not negative
  std::int64_t firstOutput;  // counted from the start of the run
  std::int64_t outputs;

  [[nodiscard]] CUDADSP_HOST_DEVICE int longestPhase() const {
    return tapsInPhase(tapCount, up, 0);
  }
};

}  // namespace cudadsp::kernels::fir
