// A complex matrix times the channels of each bin, for both backends.
#pragma once

#include <algorithm>

#include "kernels/channels/frames.h"

namespace cudadsp::kernels::channels {

// A row is some outputs of some frames, and a column is a bin.
template <class Real, class Sum>
struct SpectrumMix {
  static constexpr const char* kAction = "mix spectra";
  static constexpr int kOwnFrames = 4;
  static constexpr int kOwnOutputs = 4;

  Frames frames;
  const NumberPair<Sum>* weights;  // [output][input][plane]
  int inputs;
  int outputs;
  int bins;
  int planes;  // 1, or one for each bin
  bool countsNonFinite;

  [[nodiscard]] CUDADSP_HOST_DEVICE int rowsPerFrame() const {
    return (outputs + kOwnOutputs - 1) / kOwnOutputs;
  }
  [[nodiscard]] int rows() const {
    return (frames.count + kOwnFrames - 1) / kOwnFrames * rowsPerFrame();
  }

  CUDADSP_HOST_DEVICE void operator()(int /*index*/, int row, int bin, Tally& counts) const {
    const int firstFrame = row / rowsPerFrame() * kOwnFrames;
    const int firstOutput = row % rowsPerFrame() * kOwnOutputs;
    const auto* from = static_cast<const NumberPair<Real>*>(frames.input) + bin;
    const NumberPair<Sum>* own = weights + (planes > 1 ? bin : 0);
    NumberPair<Sum> sums[kOwnOutputs][kOwnFrames] = {};
    for (int input = 0; input < inputs; ++input) {
      NumberPair<Real> values[kOwnFrames] = {};
#pragma unroll
      for (int f = 0; f < kOwnFrames; ++f) {
        if (firstFrame + f < frames.count)
          values[f] = from[((firstFrame + f) * inputs + input) * bins];
      }
#pragma unroll
      for (int o = 0; o < kOwnOutputs; ++o) {
        add(own[(std::min(firstOutput + o, outputs - 1) * inputs + input) * planes], values,
            sums[o]);
      }
      if (firstOutput == 0 && countsNonFinite) count(values, counts);
    }
    auto* to = static_cast<NumberPair<Real>*>(frames.output) + bin;
#pragma unroll
    for (int i = 0; i < kOwnOutputs * kOwnFrames; ++i) {
      const int frame = firstFrame + i % kOwnFrames;
      const int output = firstOutput + i / kOwnFrames;
      if (frame >= frames.count || output >= outputs) continue;
      const NumberPair<Sum> sum = sums[i / kOwnFrames][i % kOwnFrames];
      to[(frame * outputs + output) * bins] = {static_cast<Real>(sum.first),
                                               static_cast<Real>(sum.second)};
    }
  }

  static CUDADSP_HOST_DEVICE void add(NumberPair<Sum> weight,
                                      const NumberPair<Real> (&values)[kOwnFrames],
                                      NumberPair<Sum> (&sums)[kOwnFrames]) {
    if (weight.first == 0 && weight.second == 0) return;
#pragma unroll
    for (int f = 0; f < kOwnFrames; ++f) {
      sums[f].first += weight.first * values[f].first;
      sums[f].first -= weight.second * values[f].second;
      sums[f].second += weight.first * values[f].second;
      sums[f].second += weight.second * values[f].first;
    }
  }

  static CUDADSP_HOST_DEVICE void count(const NumberPair<Real> (&values)[kOwnFrames],
                                        Tally& counts) {
    for (const NumberPair<Real>& value : values) {
      counts.nonFinite += std::isfinite(value.first) && std::isfinite(value.second) ? 0 : 1;
    }
  }
};

}  // namespace cudadsp::kernels::channels
