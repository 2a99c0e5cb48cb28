#pragma once

#include <cstdint>

#include "gpucore/operators/stft/slice_transform.h"

namespace cudadsp {

// The steps around a transform that is not fused: what comes before the window, and the cepstrum.
class StepPasses {
 public:
  // Of one batch of rows, from `window` to `takeCepstra`.
  struct Scratch {
    explicit Scratch(Queue& queue) : gathered(queue), sums(queue) {}

    DeviceMemory gathered;
    DeviceMemory sums;
  };

  StepPasses(Queue& queue, const SliceTransformSpec& spec);

  // Does what `gather` says, with the steps, and writes rows as long as the transform.
  void window(const Gather& gather, Scratch& scratch) const;
  void takeCepstra(const void* levels, std::int64_t rows, const Scratch& scratch,
                   void* output) const;

 private:
  template <class Real>
  void windowAs(const Gather& gather, Scratch& scratch) const;

  Queue& queue_;
  Precision precision_;
  int size_;
  int bands_;
  int coefficients_;
  unsigned shares_;  // of a row's sums
  Steps<double> steps_;
  Readout<double> readout_;
  DeviceMemory basis_;
};

}  // namespace cudadsp
