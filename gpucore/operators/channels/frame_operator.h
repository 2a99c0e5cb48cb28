#pragma once

#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"
#include "kernels/channels/frames.h"

namespace cudadsp {

// Makes each frame of output from the same frame of input, and remembers nothing.
class FrameOperator : public Operator, public SlotEdges {
 public:
  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const final {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const final { return 0; }

 protected:
  using Operator::Operator;

 private:
  // Makes the first of `frames`, one at least, and returns how many.
  virtual int make(const kernels::channels::Frames& frames) = 0;

  void onProcess(const Input& input, const Output& output) final;
  [[nodiscard]] std::int64_t runFrames() const final { return framesIn(); }
  void onDrain(const Output& /*output*/) final {}
  void onReset() override {}
  void onResetChannel(int /*channel*/) final {}
};

}  // namespace cudadsp
