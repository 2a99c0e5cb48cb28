// Copies some channels of each frame, in any order.
#pragma once

#include "kernels/channels/frames.h"

namespace cudadsp::kernels::channels {

// Between equal types it keeps every bit.
struct Pick {
  static constexpr const char* kAction = "select channels";
  Frames frames;
  const int* sources = nullptr;  // for each output channel
  int inputs = 0;
  int outputs = 0;
  int width = 1;  // the numbers of one channel in a frame

  [[nodiscard]] CUDADSP_HOST_DEVICE bool converts() const {
    return frames.inputType != frames.outputType;
  }

  // The input's index for an index of the output, where a channel has `items` in each frame.
  [[nodiscard]] CUDADSP_HOST_DEVICE unsigned sourceOf(unsigned index, unsigned items) const {
    const unsigned part = index / items;
    return (part / outputs * inputs + sources[part % outputs]) * items + index % items;
  }

  CUDADSP_HOST_DEVICE void convert(int index, Tally& counts) const {
    const auto value = loadSample<double>(frames.input, sourceOf(index, width), frames.inputType);
    storeNumber(frames, index, value, counts);
  }
};

Tally runOnCpu(const Pick& pick, int firstFrame, int endFrame);

}  // namespace cudadsp::kernels::channels
