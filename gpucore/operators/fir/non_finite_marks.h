#pragma once

#include <cstdint>

#include "gpucore/runtime/device_memory.h"
#include "kernels/convolution/marks.h"

namespace cudadsp::fir {

// The memory behind Marks, for a filter whose outputs reach `reach` frames, or one more.
class NonFiniteMarks {
 public:
  NonFiniteMarks(Queue& queue, int channels, int reach);

  // Makes room for the marks of so many frames. Returns whether the earlier marks were lost.
  bool reserve(std::int64_t frames);
  // For a signal whose frame 0 is `origin` in its run, and which ends after `frames`.
  kernels::convolution::Marks marksFor(std::int64_t origin, std::int64_t frames);

  void reset();
  void resetChannel(int channel);

 private:
  Queue& queue_;
  int channels_;
  int reach_;
  int slots_ = 0;
  DeviceMemory memory_;  // the latest stamp, and then the cells
  kernels::convolution::Stamp runStart_ = 0;
  std::int64_t runFrames_ = 0;
};

}  // namespace cudadsp::fir
