// Where the parts of a filter put their frames.
#pragma once

#include <cstdint>

#include "gpucore/operators/operator.h"

namespace cudadsp::fir {

// The float type through which a signal can pass on its way to `stored`, and lose nothing.
constexpr SampleType floatOnTheWayTo(SampleType stored, SampleType input) {
  return input == SampleType::F64 || stored == SampleType::S32 ? SampleType::F64 : SampleType::F32;
}

inline Input inputAt(const SampleView& view, std::int64_t frames) {
  return {view.data, frames, view.type, {view.frameStride, view.channelStride}};
}
inline Output outputAt(const SampleView& view, std::int64_t frames) {
  return {view.data, frames, {view.frameStride, view.channelStride}};
}

// Dense frames of a signal in `memory`, which grows to hold them.
SampleView scratchFrames(DeviceMemory& memory, SampleType type, const StreamFormat& format,
                         std::int64_t frames);

// Between any two layouts, of which one holds floats. Counts what it clips.
void storeFrames(Queue& queue, const SampleView& source, const SampleView& target,
                 const StreamFormat& format, std::int64_t frames);

}  // namespace cudadsp::fir
