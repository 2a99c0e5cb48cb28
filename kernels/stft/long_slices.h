// The STFT of slices that no block's shared memory holds. A slice is a matrix whose lines follow
// each other in time. One kernel windows it and transforms its columns into scratch memory, and a
// second transforms its lines and reads the bins out.
#pragma once

#include <optional>
#include <vector>

#include "kernels/stft/fused.h"

namespace cudadsp::kernels::stft {

struct SliceMatrix {
  int height;
  int width;

  [[nodiscard]] CUDADSP_HOST_DEVICE int size() const { return height * width; }
};

// None if the size is no power of two from 2^15 to 2^20, or the card has too little shared memory.
std::optional<SliceMatrix> sliceMatrixFor(const Stream& stream, int size);
std::vector<float> longSliceTwiddles(const SliceMatrix& matrix);

// Some rows of the slices. Here `window` is whole, and `carry` is left to the caller.
struct LongSlices : FusedStft {
  SliceMatrix matrix;
  bool shift;
  unsigned firstRow;
  unsigned rows;   // up to 65535
  float* scratch;  // a complex number for each of their samples
};

cudaError_t launchLongSlices(const Stream& stream, const LongSlices& stft);

}  // namespace cudadsp::kernels::stft
