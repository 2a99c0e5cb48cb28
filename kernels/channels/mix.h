// A real matrix times each frame of a signal. An input whose weight is 0 has no effect on that
// output, even if it is not finite.
#pragma once

#include "kernels/channels/frames.h"

namespace cudadsp::kernels::channels {

struct Mix {
  static constexpr const char* kAction = "mix channels";
  Frames frames;
  const void* weights = nullptr;  // [input][output] for the card, and [output][input] for the CPU
  void* fragments = nullptr;      // the weights for the tensor cores, if those are used
  float largestWeight = 0;
  // The tensor cores' rounding would show in outputs below this share of a frame's largest input.
  float leastShare = 0;
  int inputs = 0;  // these two count lanes
  int outputs = 0;
  Precision precision = Precision::Single;  // of the weights and the sums
  bool complex = false;
  bool countsNonFinite = true;
};

// Writes the outputs again that are only copies of an input, so that they keep all their bits. A
// row is a frame.
struct RestoreCopies {
  static constexpr const char* kAction = "copy channels";
  Mix mix;
  const NumberPair<int>* routes;  // an input and an output

  CUDADSP_HOST_DEVICE void operator()(int /*index*/, int frame, int route,
                                      Tally& /*counts*/) const {
    const int input = frame * mix.inputs + routes[route].first;
    const auto value = loadSample<double>(mix.frames.input, input, mix.frames.inputType);
    Tally countedBefore;
    storeNumber(mix.frames, frame * mix.outputs + routes[route].second, value, countedBefore);
  }
};

constexpr bool suitsTensorCores(SampleType type) {
  return type == SampleType::F32 || type == SampleType::S16;
}

Tally runOnCpu(const Mix& mix, int firstFrame, int endFrame);

CUDADSP_HOST_DEVICE double inputAt(const Mix& mix, int frame, int lane) {
  return loadSample<double>(mix.frames.input, frame * mix.inputs + lane, mix.frames.inputType);
}

CUDADSP_HOST_DEVICE void countNonFinite(const Mix& mix, int frame, Tally& counts) {
  const int second = mix.complex ? 1 : 0;
  for (int lane = 0; mix.countsNonFinite && lane < mix.inputs; lane += 1 + second) {
    const bool finite = std::isfinite(inputAt(mix, frame, lane)) &&
                        std::isfinite(inputAt(mix, frame, lane + second));
    counts.nonFinite += finite ? 0 : 1;
  }
}

// The card's kernels multiply by zeros too, so one non-finite input spoils all of a frame's sums.
// This makes such an output again, in float64.
template <class Real>
CUDADSP_HOST_DEVICE void mendOutput(const Mix& mix, int frame, int output, Tally& counts) {
  if (output == 0) countNonFinite(mix, frame, counts);
  const Real* weights = static_cast<const Real*>(mix.weights) + output;
  double sum = 0;
  for (int lane = 0; lane < mix.inputs && !std::isnan(sum); ++lane, weights += mix.outputs) {
    if (*weights != 0) sum += *weights * inputAt(mix, frame, lane);
  }
  storeNumber(mix.frames, frame * mix.outputs + output, sum, counts);
}

}  // namespace cudadsp::kernels::channels
