// What the sources of raw samples share.
#pragma once

#include <gst/base/gstbasesrc.h>

#include <cstdint>
#include <functional>
#include <span>

#include "gpucore/files/raw_samples.h"
#include "plugins/base/positions.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

inline constexpr Range<double> kSampleRateRange{0, 1e12};

// A buffer of that many decoded frames, whose raw bytes `fill` supplies. They go straight into the
// allocator's memory, which is pinned if a GPU element offered it; null means system memory.
Owned<GstBuffer> decodedBuffer(GstAllocator* allocator, const RawLayout& layout,
                               std::int64_t frames,
                               const std::function<void(std::span<std::byte> raw)>& fill);

inline Owned<GstAllocator> allocatorOfferedTo(GstBaseSrc* source) {
  GstAllocator* offered = nullptr;
  gst_base_src_get_allocator(source, &offered, nullptr);
  return Owned<GstAllocator>(offered);
}

// Throws a FormatError that names the field, if the next element refuses that format.
void requireAccepted(GstPad* srcPad, const StreamFormat& format);

inline Units unitsOf(const RawLayout& layout) { return {layout.stream, layout.rawFrameBytes()}; }

}  // namespace cudadsp::gst
