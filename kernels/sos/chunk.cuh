// One thread's share of a tile, and the arithmetic on it.
#pragma once

#include "kernels/sos/finite.h"
#include "kernels/sos/scan.cuh"
#include "kernels/sos/tile_pieces.cuh"

namespace cudadsp::kernels::sos {

template <class Real, class Number>
class Chunk {
 public:
  // `first` and `stride` count bytes of shared memory. The tile has `frames` from the chunk's first
  // on, which may be fewer than its length, or none.
  CUDADSP_DEVICE Chunk(int first, int stride, int parts, int frames)
      : first_(first), stride_(stride), parts_(parts), frames_(frames) {}

  // Calls visit(this chunk), in a copy of the code for each usual stride. That saves an instruction
  // for each address, where instructions bind.
  template <bool Worthwhile, class Visit>
  CUDADSP_DEVICE void withKnownStride(int stride, Visit visit) const {
    if constexpr (Worthwhile) {
      const auto visitAs = [&](int known) {
        visit(Chunk(first_, known * static_cast<int>(sizeof(Number)), kFloatParts, frames_));
      };
      if (parts_ == kFloatParts) {
        if (stride == 1) return visitAs(1);
        if (stride == 2) return visitAs(2);
        if (stride == 32) return visitAs(32);
        if (stride == 64) return visitAs(64);
      }
    }
    visit(*this);
  }

  [[nodiscard]] CUDADSP_DEVICE bool isEmpty() const { return frames_ <= 0; }
  [[nodiscard]] CUDADSP_DEVICE bool isCutShort() const {
    return !isEmpty() && frames_ < parts_ * kPartFrames;
  }

  [[nodiscard]] CUDADSP_DEVICE bool isLast() const {
    return !isEmpty() && frames_ <= parts_ * kPartFrames;
  }
  [[nodiscard]] CUDADSP_DEVICE Number last() const { return at(frames_ - 1); }

  CUDADSP_DEVICE void padWithZeros() const {
#pragma unroll 1
    for (int t = frames_; t < parts_ * kPartFrames; ++t) at(t) = 0;
  }

  // The state after the chunk if it began at rest. Any non-finite sample makes it non-finite.
  template <int Size>
  [[nodiscard]] CUDADSP_DEVICE State<Real, Size> contribution(
      const StageTables<Real>& tables, const StageFactors<Real>& factors) const {
    constexpr int kParts = std::is_same_v<Number, double> ? kDoubleParts : kFloatParts;
    return parts_ == 1 ? addParts<1, Size>(tables, factors)
                       : addParts<kParts, Size>(tables, factors);
  }

  // Replaces the samples by the filter's output, if it `writes`.
  template <bool UnitGains, int Size>
  CUDADSP_DEVICE void filter(const StageFactors<Real>& factors, State<Real, Size> state,
                             bool writes) const {
    constexpr int kSections = Size / 2;
    LatticeSection<Real> sections[kSections];
#pragma unroll
    for (int i = 0; i < kSections; ++i) sections[i] = factors.sections[i];
#pragma unroll 1
    for (int part = 0; part < parts_; ++part) {
      Number* samples = &at(part * kPartFrames);
      // All loads come first, since the compiler cannot move one ahead of a store.
      Number x[kPartFrames];
#pragma unroll
      for (int t = 0; t < kPartFrames; ++t) x[t] = *bytesOn(samples, t * stride_);
#pragma unroll
      for (int t = 0; t < kPartFrames; ++t) {
        const Real y = stepSections<Real, UnitGains>(sections, kSections, state.values, x[t]);
        if (writes) *bytesOn(samples, t * stride_) = static_cast<Number>(y);
      }
    }
  }

  // In float64, so that a stream in tiny buffers gathers no more error than one in large ones.
  template <int Size>
  [[nodiscard]] CUDADSP_DEVICE State<double, Size> stateAfter(const StageTables<Real>& tables,
                                                              State<double, Size> state) const {
#pragma unroll 2
    for (int t = 0; t < frames_; ++t) {
      stepSections<double>(tables.exactSections, Size / 2, state.values, at(t));
    }
    return state;
  }

  // Where `view` has a non-finite sample, writes that sample. The chunk begins at `firstFrame`.
  static __device__ __noinline__ void restoreNonFinite(Chunk chunk, const SampleView& view,
                                                       std::int64_t firstFrame, int lane) {
#pragma unroll 1
    for (int t = 0; t < min(chunk.frames_, chunk.parts_ * kPartFrames); ++t) {
      if (isFinite(view, firstFrame + t, lane)) continue;
      chunk.at(t) = visitReal(precisionFor(view.type), [&](auto real) {
        const auto* numbers = reinterpret_cast<const decltype(real)*>(view.data);
        return static_cast<Number>(numbers[view.indexOf(firstFrame + t, lane)]);
      });
    }
  }

 private:
  // Of the loop over a part's frames. Sums in float64 leave no registers for more.
  static constexpr int kFramesInARound = std::is_same_v<Real, float> ? 4 : 1;

  [[nodiscard]] CUDADSP_DEVICE Number& at(int frame) const {
    return *bytesOn(dynamicShared<Number>(), first_ + frame * stride_);
  }

  // Side by side, so that each weight is fetched only once.
  template <int Parts, int Size>
  CUDADSP_DEVICE State<Real, Size> addParts(const StageTables<Real>& tables,
                                            const StageFactors<Real>& factors) const {
    State<Real, Size> sums[Parts];
    const auto add = [&](int t, const Number(&samples)[Parts]) {
#pragma unroll
      for (int part = 0; part < Parts; ++part) {
#pragma unroll
        for (int i = 0; i < Size; ++i) sums[part].values[i] += tables.weights[t][i] * samples[part];
      }
    };
    const auto fetch = [&](int t, Number(&samples)[Parts]) {
#pragma unroll
      for (int part = 0; part < Parts; ++part)
        samples[part] = *bytesOn(&at(part * kPartFrames), t * stride_);
    };
    // A loop, because code that runs straight through waits for the instruction cache.
    Number next[Parts];
    fetch(0, next);
#pragma unroll kFramesInARound
    for (int t = 0; t + 1 < kPartFrames; ++t) {
      Number samples[Parts];
#pragma unroll
      for (int part = 0; part < Parts; ++part) samples[part] = next[part];
      fetch(t + 1, next);
      add(t, samples);
    }
    add(kPartFrames - 1, next);
#pragma unroll
    for (int part = 1; part < Parts; ++part)
      sums[part].addProduct(factors.overPart, sums[part - 1]);
    return sums[Parts - 1];
  }

  int first_;
  int stride_;
  int parts_;
  int frames_;
};

}  // namespace cudadsp::kernels::sos
