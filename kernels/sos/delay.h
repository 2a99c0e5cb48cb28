// Delays each lane by whole frames.
#pragma once

#include <cstdint>

#include "kernels/sos/edges.h"

namespace cudadsp::kernels::sos {

// An item is one lane of one frame.
struct Delay {
  static constexpr const char* kAction = "delay channels";
  SampleView input;
  SampleView output;  // of the input's type
  std::int64_t frames = 0;
  std::int64_t position = 0;  // of the first frame in the stream
  int lanes = 0;
  const int* delays = nullptr;  // for each lane
  // [slot][lane], where a frame's slot is its position modulo the lane's delay. It is in float64
  // because the views' type changes during a fade.
  double* rings = nullptr;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*item*/, std::int64_t frame,
                                      std::int64_t column, Tally& counts) const {
    const auto lane = static_cast<int>(column);
    const int delay = delays[lane];
    if (frame >= delay) {
      visitStored(input.type, [&]<class Stored>(Stored) {
        reinterpret_cast<Stored*>(output.data)[output.indexOf(frame, lane)] =
            reinterpret_cast<const Stored*>(input.data)[input.indexOf(frame - delay, lane)];
      });
      return;
    }
    // The item that empties a slot fills it again, with the last frame that falls on it.
    double& slot = rings[(position + frame) % delay * lanes + lane];
    storeAt(output, frame, lane, slot, counts);
    slot = input.at(frame + (frames - 1 - frame) / delay * delay, lane);
  }
};

// Fills the rings of some lanes. An item is one of those lanes in one slot.
struct DelayStart {
  static constexpr const char* kAction = "start a delay";
  SampleView steady;  // if given, its first frame has always been there; otherwise silence has
  int lanes = 0;
  int firstLane = 0;
  int count = 0;
  double* rings = nullptr;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& /*counts*/) const {
    const int lane = firstLane + static_cast<int>(item % count);
    const bool known = steady.data != nullptr && isFinite(steady, 0, lane);
    rings[item / count * lanes + lane] = known ? steady.at(0, lane) : 0;
  }
};

}  // namespace cudadsp::kernels::sos
