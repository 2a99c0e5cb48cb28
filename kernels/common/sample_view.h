#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp {

// Samples in any layout and in either direction of time. A lane is one real signal: a channel, or
// the I or the Q of one. Strides count stored numbers.
struct SampleView {
  std::byte* data = nullptr;  // of frame 0; inputs are never written
  std::int64_t frameStride = 0;
  std::int64_t channelStride = 0;
  SampleType type = SampleType::F32;
  bool complex = false;

  [[nodiscard]] CUDADSP_HOST_DEVICE int lanesPerChannel() const { return complex ? 2 : 1; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int channelOf(int lane) const {
    return complex ? lane / 2 : lane;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE bool isTimeMajor() const {
    return channelStride == lanesPerChannel();
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t indexOf(std::int64_t frame, int lane) const {
    return frame * frameStride + channelOf(lane) * channelStride + (complex ? lane % 2 : 0);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE SampleView from(std::int64_t frame) const {
    SampleView view = *this;
    view.data += frame * frameStride * sampleBytes(type);
    return view;
  }
  // The frames before `frame`, latest first.
  [[nodiscard]] CUDADSP_HOST_DEVICE SampleView backFrom(std::int64_t frame) const {
    SampleView view = from(frame - 1);
    view.frameStride = -frameStride;
    return view;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE double at(std::int64_t frame, int lane) const {
    return loadSample<double>(data, indexOf(frame, lane), type);
  }
};

// The float type that holds every value of `type`.
constexpr SampleType exactFloatFor(SampleType type) {
  const bool wide = type == SampleType::F64 || type == SampleType::S32 || type == SampleType::RtlU8;
  return wide ? SampleType::F64 : SampleType::F32;
}

}  // namespace cudadsp
