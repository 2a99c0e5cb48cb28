#pragma once

#include <array>
#include <cstdint>

#include "gpucore/operators/stft/settings.h"

namespace cudadsp {

// Makes one frame of every `average` frames of powers, in memory that does not depend on that
// count.
class FrameAverager {
 public:
  FrameAverager(Queue& queue, const StftSettings& settings, const StreamFormat& output);

  // Runs `transform` on the step, and writes the groups that it completes. If the step `closes`
  // the run, a partial group is one too.
  void run(SliceTransform& transform, const FramerStep& step, bool closes, void* output);
  // As a step that closes the run, which then goes on as before.
  void previewLastGroups(SliceTransform& transform, const FramerStep& step, void* output);
  void reset() { pass_.heldFrames = 0; }
  void resetChannel(int channel);

 private:
  Queue& queue_;
  int channels_;
  std::int64_t frameBytes_;
  DeviceMemory powers_;
  // The unfinished group. One is read while the other is written.
  std::array<DeviceMemory, 2> held_;
  kernels::stft::AveragePass pass_;
};

}  // namespace cudadsp
