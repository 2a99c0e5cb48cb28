#pragma once

#include <cmath>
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
  // A complex sample is finite only if both its parts are.
  [[nodiscard]] CUDADSP_HOST_DEVICE bool isFinite(std::int64_t frame, int lane) const {
    return !isFloat(type) || visitFloat(type, [&](auto real) {
      const auto* numbers = reinterpret_cast<const decltype(real)*>(data);
      return std::isfinite(numbers[indexOf(frame, lane)]) &&
             (!complex || std::isfinite(numbers[indexOf(frame, lane ^ 1)]));
    });
  }
  // The first of `frame`, `frame + step`, ... that is finite, or `end` if none before that is.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t firstFinite(int lane, std::int64_t frame,
                                                             std::int64_t end, int step = 1) const {
    if (isFloat(type)) frame = skipNonFiniteBatches(lane, frame, end, step);
    while (frame < end && !isFinite(frame, lane)) frame += step;
    return frame < end ? frame : end;
  }

 private:
  // With no branch within a batch, so that a card has all its loads under way at once. Zero
  // times a non-finite number is NaN.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t skipNonFiniteBatches(int lane, std::int64_t frame,
                                                                      std::int64_t end,
                                                                      std::int64_t step) const {
    constexpr int kBatch = 8;
    return visitFloat(type, [&](auto real) {
      const auto* own = reinterpret_cast<const decltype(real)*>(data) + indexOf(0, lane);
      const auto* other = complex ? own + (lane ^ 1) - lane : own;
      for (; frame + (kBatch - 1) * step < end; frame += kBatch * step) {
        int finite = 0;
        for (int i = 0; i < kBatch; ++i) {
          const std::int64_t index = (frame + i * step) * frameStride;
          finite += std::isfinite(0 * own[index] + other[index]) ? 1 : 0;
        }
        if (finite > 0) break;
      }
      return frame;
    });
  }
};

// The float type that holds every value of `type`.
constexpr SampleType exactFloatFor(SampleType type) {
  const bool wide = type == SampleType::F64 || type == SampleType::S32 || type == SampleType::RtlU8;
  return wide ? SampleType::F64 : SampleType::F32;
}

}  // namespace cudadsp
