#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::fir {

// The one tap of a lane's filter that is not zero.
struct SingleTap {
  std::int64_t delay;
  double gain;
};

// Output m of a lane is its dense input at `position + m - delay`, times the gain.
template <class Real>
struct ShiftLanes {
  static constexpr const char* kAction = "delay the channels";
  const Real* input;
  std::int64_t frames;
  std::int64_t position;
  const SingleTap* taps;  // [lane]
  int lanes;
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t row, std::int64_t lane,
                                      Tally& /*counts*/) const {
    const std::int64_t frame = position + row - taps[lane].delay;
    const bool present = frame >= 0 && frame < frames;
    output[index] = present ? static_cast<Real>(taps[lane].gain) * input[frame * lanes + lane] : 0;
  }
};

}  // namespace cudadsp::kernels::fir
