// The steps of the two sideband detectors, for both backends.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/sample.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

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

// Interleaved IQ, with kept samples before it and silence after it.
struct ContinuedIq {
  const NumberPair<float>* keptEnd;
  const void* input;
  SampleType type;
  std::int64_t samples;

  template <class Stored>
  [[nodiscard]] CUDADSP_HOST_DEVICE NumberPair<float> at(std::int64_t index) const {
    if (index < 0) return keptEnd[index];
    if (index >= samples) return {};
    const Stored* parts = static_cast<const Stored*>(input) + 2 * index;
    return {toReal<float>(parts[0]), toReal<float>(parts[1])};
  }
};

struct KeepIq {
  static constexpr const char* kAction = "keep the last samples";

  ContinuedIq iq;
  std::int64_t first;
  NumberPair<float>* kept;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*tally*/) const {
    kept[index] =
        visitStored(iq.type, [&]<class Stored>(Stored) { return iq.at<Stored>(first + index); });
  }
};

// I plus the Hilbert transform of Q, whose taps lie two frames apart. So the samples are taken as
// rows of two frames, and each column is filtered alone.
struct Phasing {
  static constexpr int kMostTaps = 176;

  ContinuedIq iq;
  std::int64_t first;  // the sample at the time of the first output
  std::int64_t outputs;
  int channels;
  int tapCount;       // even
  const float* taps;  // oldest sample first
  float inPhaseGain;
  float* output;

  [[nodiscard]] CUDADSP_HOST_DEVICE int columns() const { return 2 * channels; }
  [[nodiscard]] std::int64_t rows() const { return (outputs - 1) / columns() + 1; }
  // The sample that the first tap of the first output meets.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t oldest() const {
    return first - std::int64_t{tapCount - 1} * channels;
  }

  // No tap meets the output's own Q, which must still spoil it if it is not finite.
  CUDADSP_HOST_DEVICE void write(std::int64_t index, NumberPair<float> own, float transformed,
                                 Tally& tally) const {
    const bool isFinite = std::isfinite(own.first) && std::isfinite(own.second);
    tally.nonFinite += isFinite ? 0 : 1;
    output[index] = isFinite ? inPhaseGain * own.first + transformed : NAN;
  }
};

#if CUDADSP_WITH_CUDA
cudaError_t launchPhasing(const Stream& stream, const Phasing& phasing, Tally* tally);
#endif

}  // namespace cudadsp::kernels::demod
