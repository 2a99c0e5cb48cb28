// Real gains on complex bins, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::mask {

// Takes the bins in rows, each with one bin for each gain.
template <class Real>
struct Masking {
  static constexpr const char* kAction = "mask a spectrum";

  const NumberPair<Real>* input;
  const Real* gains;
  NumberPair<Real>* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t bin, std::int64_t /*row*/, std::int64_t column,
                                      Tally& tally) const {
    const Real gain = gains[column];
    const auto [x, y] = input[bin];
    output[bin] = {x * gain, y * gain};
    tally.nonFinite += !std::isfinite(x) || !std::isfinite(y);
  }
};

}  // namespace cudadsp::kernels::mask
