// The steps around the filters of a sideband detector and a stereo decoder, for both backends.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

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

// Runs at the pilot's nominal frequency. Phases count in 2^-64 of a turn, and so wrap by
// themselves.
struct PilotOscillator {
  std::uint64_t step;
  std::int64_t firstFrame;

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE NumberPair<Real> at(std::int64_t frame) const {
    constexpr auto kRadians = static_cast<Real>(std::numbers::pi / 0x1p63);
    const auto phase = static_cast<std::int64_t>(step * (firstFrame + frame));
    const Real angle = static_cast<Real>(phase) * kRadians;
    return {std::cos(angle), std::sin(angle)};
  }
};

// Moves the pilot of a broadcast's multiplex signal to 0 Hz.
template <class Real>
struct TunePilot {
  static constexpr const char* kAction = "find the stereo pilot";

  const Real* multiplex;
  PilotOscillator oscillator;
  NumberPair<Real>* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t frame,
                                      std::int64_t /*channel*/, Tally& /*tally*/) const {
    const Real value = std::isfinite(multiplex[index]) ? multiplex[index] : 0;
    const auto [cosine, sine] = oscillator.at<Real>(frame);
    output[index] = {value * cosine, -value * sine};
  }
};

// Left and right, still with all that lies above the audio band. A pilot sin(p) belongs to the
// subcarrier sin(2 p).
template <class Real>
struct SplitStereo {
  static constexpr const char* kAction = "decode stereo";

  const Real* multiplex;
  const NumberPair<Real>* pilot;  // as TunePilot gave it, through a narrow low-pass
  PilotOscillator oscillator;
  Real weakestPilot;  // up to which the sound is mono; it is full stereo from twice that
  Real differenceGain;
  NumberPair<Real>* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t frame,
                                      std::int64_t /*channel*/, Tally& /*tally*/) const {
    const auto [real, imaginary] = pilot[index];
    const Real power = real * real + imaginary * imaginary;
    const Real share = 2 * std::sqrt(power) / weakestPilot - 1;
    Real subcarrier = 0;
    if (share > 0) {
      const auto [cosine, sine] = oscillator.at<Real>(frame);
      const Real product = (real * cosine - imaginary * sine) * (real * sine + imaginary * cosine);
      subcarrier = -2 * product / power * (share < 1 ? share : 1);
    }
    const Real sum = multiplex[index];
    const Real difference = 2 * differenceGain * subcarrier * sum;
    output[index] = {sum + difference, sum - difference};
  }
};

}  // namespace cudadsp::kernels::demod
