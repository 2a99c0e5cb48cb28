#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/convolution/pass.h"

namespace cudadsp::kernels::convolution {

// The share of one of `workers`, among a signal's first frames.
CUDADSP_HOST_DEVICE unsigned long long countNonFinite(const fir::Signal& signal,
                                                      std::int64_t frames, std::int64_t worker,
                                                      std::int64_t workers) {
  const int channels = signal.channels;
  const int parts = signal.samples.lanesPerChannel();
  unsigned long long count = 0;
  for (std::int64_t item = worker; item < frames * channels; item += workers) {
    const int lane = static_cast<int>(item % channels) * parts;
    const bool finite = std::isfinite(signal.samples.at(item / channels, lane)) &&
                        std::isfinite(signal.samples.at(item / channels, lane + parts - 1));
    count += finite ? 0 : 1;
  }
  return count;
}

// One of `workers` does its share, and returns the non-finite samples that it counted.
CUDADSP_HOST_DEVICE unsigned long long spoil(const fir::Signal& signal, const Marks& marks,
                                             const Sink& sink, int tapCount, int up,
                                             std::int64_t worker, std::int64_t workers) {
  const std::int64_t oldestReached = sink.first / up - marks.cellFrames;
  const bool counting = signal.tally != nullptr;
  if (!marks.anyFrom(counting && oldestReached > 0 ? 0 : oldestReached)) return 0;

  const int channels = signal.channels;
  const int parts = sink.values.lanesPerChannel();
  for (std::int64_t item = worker; item < sink.outputs * channels; item += workers) {
    const auto channel = static_cast<int>(item % channels);
    const std::int64_t position = sink.first + item / channels * sink.down;
    const int reach = (tapCount - 1 - static_cast<int>(position % up)) / up + 1;
    if (!marks.anyAmong(position / up, reach, channel, channels)) continue;
    visitStored(sink.values.type, [&](auto stored) {
      using Stored = decltype(stored);
      auto* value = reinterpret_cast<Stored*>(sink.values.data) +
                    sink.values.indexOf(item / channels, channel * parts);
      bool clipped = false;
      value[0] = value[parts - 1] = fromReal<Stored>(NAN, clipped);
    });
  }
  return counting ? countNonFinite(signal, std::min(sink.last() / up + 1, signal.frames), worker,
                                   workers)
                  : 0;
}

}  // namespace cudadsp::kernels::convolution
