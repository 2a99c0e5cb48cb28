// The filter's arithmetic, which each backend provides.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpucore/design/cascade/cascade_set.h"
#include "gpucore/operators/sos/settings.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/queue.h"
#include "kernels/common/sample_view.h"

namespace cudadsp {

// One pass through all sections, in the direction of the views. A non-finite sample counts as the
// last finite one of its channel.
struct SosPass {
  // Equal or apart, and either both time-major or neither.
  SampleView input;
  SampleView output;
  // For the last pass over some frames: the stream's own samples, so that the non-finite ones can
  // come out unchanged. This pass, or one since the last such, must have had them as input.
  SampleView original;
  std::int64_t frames = 0;  // at least one
  double* state = nullptr;  // [state][lane], carried on
  // Each lane's last finite sample, carried on. A pass over what the filter has computed needs
  // none: that is non-finite only after an overflow, where any finite stand-in will do.
  double* held = nullptr;
  bool countsNonFinite = false;
  bool startsAtRest = false;  // whatever `state` and `held` hold
};

struct SosEngineSpec {
  const CascadeSet& cascades;
  int lanes;
  kernels::sos::LaneTable filters;  // on the device
  const std::uint8_t* bypassed;     // on the device, for each channel; null if none is
  bool tune = false;
  SosShapeChoice shape;
};

class SosEngine {
 public:
  virtual ~SosEngine() = default;
  virtual void run(const SosPass& pass) = 0;
};

// A view of `frames` with the lanes and the layout of `model`, in `memory`, which grows to fit.
SampleView scratchView(DeviceMemory& memory, const SampleView& model, int lanes,
                       std::int64_t frames, SampleType type);

// Each channel's value, once for each of its lanes.
std::vector<int> forEachLane(const std::vector<int>& ofChannels, int lanes);

namespace cpu {
std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec);
}  // namespace cpu

namespace cuda {
std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec);
}  // namespace cuda

}  // namespace cudadsp
