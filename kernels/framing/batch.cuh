#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/framing/slices.h"

namespace cudadsp::kernels::framing {

// SignalView::load for several numbers, with all the reads under way before the first is used.
// That matters most in pinned memory, where each one crosses the bus.
template <class Real, int Count>
CUDADSP_DEVICE void loadBatch(const SignalView& signal, const std::int64_t (&indexes)[Count],
                              Real (&values)[Count]) {
  unroll<Count>([&]<int I> {
    const bool carried = indexes[I] < 0 && indexes[I] != SignalView::kPadding;
    values[I] = carried ? static_cast<const Real*>(signal.carriedEnd)[indexes[I]] : 0;
  });
  visitStored(signal.fresh.type, [&]<class Stored>(Stored) {
    if constexpr (std::is_same_v<Stored, double> == std::is_same_v<Real, double>) {
      Stored stored[Count] = {};
      unroll<Count>([&]<int I> {
        if (indexes[I] >= 0) stored[I] = signal.freshAs<Stored>()[indexes[I]];
      });
      unroll<Count>([&]<int I> {
        if (indexes[I] >= 0) values[I] = toReal<Real>(stored[I]);
      });
    }
  });
}

// Of one channel's samples in the slice at `start`, at the offsets first + n step, those that are
// this slice's to count.
CUDADSP_DEVICE unsigned nonFiniteAmong(const Slices& slices, std::int64_t start, int channel,
                                       int first, int step) {
  const SignalView& signal = slices.signal;
  const std::int64_t origin =
      (start - signal.freshStart) * signal.lanes() + std::int64_t{channel} * signal.parts();
  unsigned count = 0;
#pragma unroll 1
  for (int offset = first; offset < slices.size; offset += step) {
    if (!slices.counts(start, offset)) continue;
    const float* sample =
        signal.freshAs<float>() + (origin + std::int64_t{offset} * signal.lanes());
    count += !std::isfinite(sample[0]) || !std::isfinite(sample[signal.parts() - 1]);
  }
  return count;
}

}  // namespace cudadsp::kernels::framing
