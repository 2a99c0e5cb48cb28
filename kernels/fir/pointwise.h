// The FIR family's work that treats each output alone, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::fir {

// Where each output lies among the input frames, in 2^-64 of a frame.
struct Positions {
  __uint128_t start = 0;
  __uint128_t step = 0;

  // Rounded up, so that an output which lies on a frame is never taken to lie before it.
  static Positions of(std::int64_t up, std::int64_t down) {
    return {0, ((static_cast<__uint128_t>(down) << 64) + (up - 1)) / up};
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE __uint128_t at(std::int64_t output) const {
    return start + step * static_cast<std::uint64_t>(output);
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t frameBefore(std::int64_t output) const {
    return static_cast<std::int64_t>(at(output) >> 64);
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t nearestFrame(std::int64_t output) const {
    return static_cast<std::int64_t>((at(output) + (std::uint64_t{1} << 63)) >> 64);
  }
  // Counted from another output and another frame.
  [[nodiscard]] Positions from(std::int64_t output, std::int64_t frame) const {
    return {at(output) - (static_cast<__uint128_t>(frame) << 64), step};
  }
};

CUDADSP_HOST_DEVICE void store(const SampleView& view, std::int64_t frame, int lane, double value,
                               Tally& counts) {
  visitStored(view.type, [&]<class Stored>(Stored) {
    bool clipped = false;
    reinterpret_cast<Stored*>(view.data)[view.indexOf(frame, lane)] =
        fromReal<Stored>(value, clipped);
    counts.clipped += clipped ? 1 : 0;
  });
}

// Between any two types and layouts. A row is a frame.
struct StoreFrames {
  static constexpr const char* kAction = "store frames";
  SampleView source;
  SampleView target;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t frame, std::int64_t lane,
                                      Tally& counts) const {
    store(target, frame, static_cast<int>(lane), source.at(frame, static_cast<int>(lane)), counts);
  }
};

// Copies some lanes of each frame side by side.
struct PickLanes {
  static constexpr const char* kAction = "keep the bypassed channels";
  SampleView source;
  const int* lanes;
  double* picked;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t frame, std::int64_t column,
                                      Tally& /*counts*/) const {
    picked[index] = source.at(frame, lanes[column]);
  }
};

// Gives those lanes of each output the nearest picked frame, or silence after the last has ended.
struct PutLanes {
  static constexpr const char* kAction = "restore the bypassed channels";
  Positions positions;
  const double* picked;
  std::int64_t frames;
  const int* lanes;
  int laneCount;
  SampleView target;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t output,
                                      std::int64_t column, Tally& counts) const {
    const std::int64_t nearest = positions.nearestFrame(output);
    const std::int64_t frame = nearest < frames ? nearest : frames - 1;
    const bool ended = positions.frameBefore(output) >= frames;
    store(target, output, lanes[column], ended ? 0 : picked[frame * laneCount + column], counts);
  }
};

// Adds each channel of a stereo signal to the other channel of `target`.
template <class Real>
struct AddCrosswise {
  static constexpr const char* kAction = "add the crossing paths";
  const Real* source;
  Real* target;
  int numbersPerChannel;  // 1 or 2

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    target[index] += source[index ^ numbersPerChannel];
  }
};

}  // namespace cudadsp::kernels::fir
