// Subtracts from each sample the median or the mean of its group's finite samples in that frame.
#pragma once

#include "kernels/channels/frames.h"

namespace cudadsp::kernels::channels {

struct Reference {
  static constexpr const char* kAction = "reference channels";
  static constexpr int kNoGroup = -1;

  Frames frames;
  const int* members = nullptr;  // the channels of one group after another, and then the rest
  const int* starts = nullptr;   // of each group in `members`, and then the end of the last
  const int* groupOf = nullptr;  // for each channel
  int channels = 0;
  int groups = 0;
  int largestGroup = 0;
  bool median = true;

  // A float would change a 32-bit channel that is only to be copied.
  [[nodiscard]] Precision precision() const {
    return frames.outputType == SampleType::S32 ? Precision::Double
                                                : precisionFor(frames.inputType);
  }
};

Tally runOnCpu(const Reference& reference, int firstFrame, int endFrame);

// Without overflow.
template <class Real>
CUDADSP_HOST_DEVICE Real midpoint(Real lower, Real upper) {
  return lower == upper ? lower : lower / 2 + upper / 2;
}

}  // namespace cudadsp::kernels::channels
