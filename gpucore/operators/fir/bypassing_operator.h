#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/design/resampling.h"
#include "gpucore/operators/operator.h"
#include "gpucore/runtime/frame_fifo.h"

namespace cudadsp {

// A filter of audio or IQ that may change the rate, and around which some channels go. Each of
// their outputs is the input sample that is nearest in time, or the later one of two.
class BypassingOperator : public Operator {
 protected:
  BypassingOperator(Queue& queue, const StreamFormat& input);

  // For the subclass's constructor. No output may be made before its nearest sample has come.
  void bypass(std::vector<int> channels, Ratio ratio);
  [[nodiscard]] bool bypasses() const { return !channels_.empty(); }

 private:
  // As onProcess, onDrain, onReset and onResetChannel, with a target of any type and layout.
  virtual void filter(const Input& input, const SampleView& target, std::int64_t frames) = 0;
  virtual void filterRest(const SampleView& target, std::int64_t frames) = 0;
  virtual void resetFilter() = 0;
  virtual void resetFilterChannel(int channel) = 0;

  [[nodiscard]] bool takesAnyLayout() const final { return true; }
  void onProcess(const Input& input, const Output& output) final;
  void onDrain(const Output& output) final;
  void onReset() final;
  void onResetChannel(int channel) final;

  template <class Fill>
  void write(const Output& output, std::int64_t framesTaken, Fill fill);

  std::vector<int> channels_;
  Ratio ratio_;
  int laneCount_ = 0;
  DeviceMemory lanes_;
  FrameFifo picked_;  // the latest input of those lanes, as doubles
  DeviceMemory unconverted_;
};

}  // namespace cudadsp
