// Finds the finite samples of a view.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::sos {

// A complex sample is finite only if both its parts are.
CUDADSP_HOST_DEVICE bool isFinite(const SampleView& view, std::int64_t frame, int lane) {
  return !isFloat(view.type) || visitReal(precisionFor(view.type), [&](auto real) {
    const auto* numbers = reinterpret_cast<const decltype(real)*>(view.data);
    return std::isfinite(numbers[view.indexOf(frame, lane)]) &&
           (!view.complex || std::isfinite(numbers[view.indexOf(frame, lane ^ 1)]));
  });
}

// With no branch within a batch, so that a card has all its loads under way at once. Zero times a
// non-finite number is NaN.
CUDADSP_HOST_DEVICE std::int64_t skipNonFiniteBatches(const SampleView& view, int lane,
                                                      std::int64_t frame, std::int64_t end,
                                                      std::int64_t step) {
  constexpr int kBatch = 8;
  return visitReal(precisionFor(view.type), [&](auto real) {
    const auto* own = reinterpret_cast<const decltype(real)*>(view.data) + view.indexOf(0, lane);
    const auto* other = view.complex ? own + (lane ^ 1) - lane : own;
    for (; frame + (kBatch - 1) * step < end; frame += kBatch * step) {
      int finite = 0;
      for (int i = 0; i < kBatch; ++i) {
        const std::int64_t index = (frame + i * step) * view.frameStride;
        finite += std::isfinite(0 * own[index] + other[index]) ? 1 : 0;
      }
      if (finite > 0) break;
    }
    return frame;
  });
}

// The first of `frame`, `frame + step`, ... that is finite, or `end` if none before that is.
CUDADSP_HOST_DEVICE std::int64_t firstFinite(const SampleView& view, int lane, std::int64_t frame,
                                             std::int64_t end, int step = 1) {
  if (isFloat(view.type)) frame = skipNonFiniteBatches(view, lane, frame, end, step);
  while (frame < end && !isFinite(view, frame, lane)) frame += step;
  return frame < end ? frame : end;
}

}  // namespace cudadsp::kernels::sos
