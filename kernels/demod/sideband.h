// The step after a sideband detector's filter, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::demod {

// The real part of IQ that is moved up or down by a quarter of the rate.
template <class Real>
struct SidebandAudio {
  static constexpr const char* kAction = "demodulate a sideband";

  const NumberPair<Real>* input;
  std::int64_t firstFrame;
  int direction;  // 1 or -1
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t frame,
                                      std::int64_t /*channel*/, Tally& /*tally*/) const {
    const auto quarters = (direction * (firstFrame + frame)) & 3;
    const Real part = quarters % 2 == 0 ? input[index].first : input[index].second;
    output[index] = quarters == 0 || quarters == 3 ? part : -part;
  }
};

}  // namespace cudadsp::kernels::demod
