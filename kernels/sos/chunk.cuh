// One thread's share of a tile, and the arithmetic on it.
#pragma once

#include "kernels/sos/finite.h"
#include "kernels/sos/scan.cuh"
#include "kernels/sos/tile_pieces.cuh"

namespace cudadsp::kernels::sos {

template <class Real, class Number, int Sections>
class Chunk {
 public:
  using Rounded = State<Real, 2 * Sections>;
  using Exact = State<double, 2 * Sections>;

  // The `index`-th chunk of the tile's lane `column`. It may lie partly or wholly outside `area`.
  CUDADSP_DEVICE Chunk(const TileArea& area, const Shape& shape, int index, int column)
      : samples_(dynamicShared<Number>() + area.skew + index * shape.chunkFrames() * shape.width +
                 column),
        firstFrame_(area.firstFrame + index * shape.chunkFrames()),
        lane_(area.firstLane + column),
        stride_(shape.width),
        parts_(shape.parts),
        frames_(column < area.lanes
                    ? min(area.frames - index * shape.chunkFrames(), shape.chunkFrames())
                    : 0) {}

  [[nodiscard]] CUDADSP_DEVICE bool isEmpty() const { return frames_ <= 0; }
  [[nodiscard]] CUDADSP_DEVICE bool endsAt(std::int64_t frame) const {
    return !isEmpty() && firstFrame_ + frames_ == frame;
  }

  CUDADSP_DEVICE void padWithZeros() const {
#pragma unroll 1
    for (int t = frames_; t < parts_ * kPartFrames; ++t) samples_[t * stride_] = 0;
  }

  // The state after the chunk if it began at rest. Any non-finite sample makes it non-finite.
  [[nodiscard]] CUDADSP_DEVICE Rounded contribution(const RoundedTables<Real>& tables) const {
    Rounded sum;
    // Parts side by side fetch each weight only once, but in float64 they lack the registers.
    if constexpr (std::is_same_v<Real, float>) {
      parts_ == 1 ? addParts<1>(sum, tables, 0) : addParts<kFloatParts>(sum, tables, 0);
    } else {
#pragma unroll 1
      for (int part = 0; part < parts_; ++part) addParts<1>(sum, tables, part);
    }
    return sum;
  }

  // Replaces the samples by the filter's output.
  CUDADSP_DEVICE void filter(const RoundedTables<Real>& tables, Rounded state) const {
#pragma unroll 1
    for (int part = 0; part < parts_; ++part) {
      Number* samples = samples_ + part * kPartFrames * stride_;
      // All loads come first, since the compiler cannot move one ahead of a store.
      Real x[kPartFrames];
#pragma unroll
      for (int t = 0; t < kPartFrames; ++t) x[t] = samples[t * stride_];
#pragma unroll
      for (int t = 0; t < kPartFrames; ++t) {
        samples[t * stride_] =
            static_cast<Number>(stepSections(tables.sections, Sections, state.values, x[t]));
      }
    }
  }

  // In float64, so that a stream in tiny buffers gathers no more error than one in large ones.
  [[nodiscard]] CUDADSP_DEVICE Exact stateAfter(const ExactTables& tables, Exact state) const {
#pragma unroll 2
    for (int t = 0; t < frames_; ++t) {
      stepSections<double>(tables.sections, Sections, state.values, samples_[t * stride_]);
    }
#pragma unroll
    for (int i = 0; i < 2 * Sections; i += 2) {
      if (isWorthKeeping(state.values[i], state.values[i + 1])) continue;
      state.values[i] = state.values[i + 1] = 0;
    }
    return state;
  }

  // Where `view` has a non-finite sample, writes that sample.
  CUDADSP_DEVICE void restoreNonFinite(const SampleView& view) const {
    restoreNonFinite(*this, view);
  }

 private:
  template <int Count>
  CUDADSP_DEVICE void addParts(Rounded& sum, const RoundedTables<Real>& tables, int first) const {
    Rounded sums[Count];
    if (first > 0) sums[0].addProduct(tables.overPart, sum);
#pragma unroll
    for (int t = 0; t < kPartFrames; ++t) {
#pragma unroll
      for (int part = 0; part < Count; ++part) {
        const Real x = samples_[((first + part) * kPartFrames + t) * stride_];
#pragma unroll
        for (int i = 0; i < 2 * Sections; ++i) sums[part].values[i] += tables.weights[t][i] * x;
      }
    }
#pragma unroll
    for (int part = 1; part < Count; ++part) sums[part].addProduct(tables.overPart, sums[part - 1]);
    sum = sums[Count - 1];
  }

  static __device__ __noinline__ void restoreNonFinite(Chunk chunk, SampleView view) {
#pragma unroll 1
    for (int t = 0; t < chunk.frames_; ++t) {
      const std::int64_t frame = chunk.firstFrame_ + t;
      if (isFinite(view, frame, chunk.lane_)) continue;
      chunk.samples_[t * chunk.stride_] = visitReal(precisionFor(view.type), [&](auto real) {
        const auto* numbers = reinterpret_cast<const decltype(real)*>(view.data);
        return static_cast<Number>(numbers[view.indexOf(frame, chunk.lane_)]);
      });
    }
  }

  Number* samples_;
  std::int64_t firstFrame_;
  int lane_;
  int stride_;
  int parts_;
  int frames_;
};

}  // namespace cudadsp::kernels::sos
