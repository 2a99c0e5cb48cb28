// What the jobs across channels have in common: each frame of output needs one frame of input.
#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::channels {

// Dense frames, so few that an int counts the numbers on either side.
struct Frames {
  const void* input = nullptr;
  void* output = nullptr;
  int count = 0;
  SampleType inputType = SampleType::F32;
  SampleType outputType = SampleType::F32;
};

template <class Stored, class Real>
CUDADSP_HOST_DEVICE Stored toStored(Real value, Tally& counts) {
  bool clipped = false;
  const auto stored = fromReal<Stored>(value, clipped);
  counts.clipped += clipped ? 1 : 0;
  return stored;
}

// For paths that are not hot: branches on the type for every number.
template <class Real>
CUDADSP_HOST_DEVICE void storeNumber(const Frames& frames, int index, Real value, Tally& counts) {
  visitStored(frames.outputType, [&]<class Stored>(Stored) {
    static_cast<Stored*>(frames.output)[index] = toStored<Stored>(value, counts);
  });
}

}  // namespace cudadsp::kernels::channels
