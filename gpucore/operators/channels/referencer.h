#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gpucore/format/output_format.h"
#include "gpucore/operators/channels/frame_operator.h"

namespace cudadsp {

enum class ReferenceMode : std::uint8_t { Median, Mean };
inline constexpr std::array kReferenceModeNames{"median", "mean"};

struct ReferenceSettings {
  ReferenceMode mode = ReferenceMode::Median;
  std::vector<std::vector<int>> groups;  // none is one group of all channels
  std::vector<int> bypassChannels;
  OutputFormat outputFormat = OutputFormat::Auto;
};

// Subtracts from each frame of audio its median or its mean, within each group of channels.
// Non-finite samples are not counted. Bypassed channels, and those in no group, are copied.
class Referencer final : public FrameOperator {
 public:
  Referencer(Queue& queue, const StreamFormat& input, const ReferenceSettings& settings = {});

  void requireSlotsApart(int slots) const override;

 private:
  int make(const kernels::channels::Frames& frames) override;

  ReferenceMode mode_;
  std::vector<std::vector<int>> groups_;  // each ascending, and none empty
  int largestGroup_ = 0;
  DeviceMemory members_;
  DeviceMemory starts_;
  DeviceMemory groupOf_;
};

}  // namespace cudadsp
