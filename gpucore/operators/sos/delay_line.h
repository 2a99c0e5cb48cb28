#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "gpucore/design/sos_set.h"
#include "gpucore/format/stream_format.h"
#include "gpucore/operators/sos/settings.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/common/sample_view.h"

namespace cudadsp {

// The longest delay in frames, times the numbers in a frame.
inline constexpr std::int64_t kMaxDelayNumbers = std::int64_t{1} << 26;

// Throws a SettingError if the delays pass that limit.
void requireDelaysFit(const SosSet& filters, const StreamFormat& format);

// Delays the filtered channels as their set says. Bypassed channels are not delayed.
class DelayLine {
 public:
  DelayLine(Queue& queue, const SosSet& filters, const SosSettings& settings,
            const StreamFormat& format);

  // Where to put the next frames, in the type and the layout of `output`.
  SampleView inputFor(const SampleView& output, std::int64_t frames);
  void run(const SampleView& input, const SampleView& output, std::int64_t frames);
  void reset() { position_ = 0; }
  void resetChannel(int channel) { channelsToReset_.insert(channel); }

 private:
  void startLanes(const SampleView& input, int firstLane, int count);

  Queue& queue_;
  int lanes_;
  std::int64_t longest_;
  bool startsSteady_;
  DeviceMemory delays_;
  DeviceMemory rings_;
  DeviceMemory input_;
  std::int64_t position_ = 0;
  std::set<int> channelsToReset_;
};

}  // namespace cudadsp
