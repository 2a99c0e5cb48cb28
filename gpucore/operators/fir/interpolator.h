#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/design/resampling.h"
#include "gpucore/operators/operator.h"
#include "gpucore/runtime/frame_fifo.h"
#include "kernels/fir/interpolation.h"

namespace cudadsp::fir {

// Resamples by any ratio, and needs no table for it. The signal must fill half its band at most.
class Interpolator {
 public:
  static constexpr int kLookAhead = kernels::fir::kInterpolatorTaps / 2;

  // `format` holds floats. The first `earlyOutputs` lie before time 0.
  Interpolator(Queue& queue, StreamFormat format, Ratio ratio, std::int64_t earlyOutputs);

  // The input frames that must come before time 0.
  [[nodiscard]] std::int64_t leadFrames() const { return leadFrames_; }
  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const;

  // Where the caller's work must write that much input, before it calls `run`.
  SampleView take(std::int64_t frames);
  // Makes all the output that it can.
  void run(const SampleView& target);
  void reset();
  void resetChannel(int channel);

 private:
  Queue& queue_;
  StreamFormat format_;
  kernels::fir::Positions positions_;  // of the first frame that each output weighs
  std::int64_t leadFrames_;
  std::vector<double> terms_;
  FrameFifo history_;
  DeviceMemory unconverted_;
  std::int64_t framesIn_ = 0;
  std::int64_t framesOut_ = 0;
};

}  // namespace cudadsp::fir
