// A thread's strand, to and from its registers. Plain values inside the signal go straight there,
// and all else goes through the thread's own slots in shared memory.
#pragma once

#include "kernels/convolution/geometry.cuh"
#include "kernels/convolution/shifted_dft.cuh"
#include "kernels/convolution/strand.h"

namespace cudadsp::kernels::convolution {

template <class Real>
struct Slots {
  Point<Real>* first;
  int pitch;

  [[nodiscard]] CUDADSP_DEVICE Point<Real>& operator[](int index) const {
    return first[index * pitch];
  }
  [[nodiscard]] CUDADSP_DEVICE Held<Real> held() const { return {&first->x, 2 * pitch, 1}; }
};

// These two pass the L1 cache by, so that the responses stay in it.
template <class T>
CUDADSP_DEVICE T loadOnce(const T* address) {
#ifdef __CUDA_ARCH__
  return __ldcg(address);
#else
  return *address;
#endif
}

template <class T>
CUDADSP_DEVICE void storeOnce(T* address, T value) {
#ifdef __CUDA_ARCH__
  __stcg(address, value);
#else
  *address = value;
#endif
}

// Calls visit(values, stride) with a plain strand's first value, which is a Point or a Real. If the
// step is a constant, then so is the stride for mono and stereo, and addresses cost nothing.
template <class Real, bool ConstantStep, class Visit>
CUDADSP_DEVICE void visitPlain(const SampleView& view, const Strand& strand, std::int64_t origin,
                               Visit visit) {
  const auto frameStride = static_cast<int>(view.frameStride);
  Real* first = reinterpret_cast<Real*>(view.data) + (strand.first(0) - origin) * frameStride +
                strand.channel * view.channelStride;
  const int step = 1 << strand.stepBits;
  if (view.complex) {
    auto* points = reinterpret_cast<Point<Real>*>(first);
    ConstantStep&& frameStride == 2 ? visit(points, step) : visit(points, frameStride / 2 * step);
  } else if (ConstantStep && frameStride == 1) {
    visit(first, step);
  } else if (ConstantStep && frameStride == 2) {
    visit(first, 2 * step);
  } else {
    visit(first, frameStride * step);
  }
}

template <class Real, class Value>
CUDADSP_DEVICE void loadPlain(const Value* values, int stride, Point<Real>* v) {
  const auto at = [&](int index) { return loadOnce(values + std::int64_t{stride} * index); };
  if constexpr (std::is_same_v<Value, Real>) {
    unroll<kHeld>([&]<int R> { v[R] = {at(R), at(kHeld + R)}; });
  } else {
    unroll<kHeld>([&]<int R> { v[R] = at(R); });
  }
}

// Of a real segment, only the first half may be overlap.
template <class Real, class Value>
CUDADSP_DEVICE void storePlain(Value* values, int stride, int lastUnwanted, const Point<Real>* v) {
  const auto put = [&](int index, Value value) {
    if (index > lastUnwanted) storeOnce(values, value);
    values += stride;
  };
  if constexpr (std::is_same_v<Value, Real>) {
    unroll<kHeld>([&]<int R> { put(R, v[R].x); });
    unroll<kHeld>([&]<int R> { storeOnce(values + std::int64_t{stride} * R, v[R].y); });
  } else {
    unroll<kHeld>([&]<int R> { put(R, v[R]); });
  }
}

// Loads a strand, and does the first pass of its transform.
template <bool ConstantStep, class Real>
CUDADSP_DEVICE void loadAndBegin(const Source& source, const Marks& marks, const Strand& strand,
                                 bool plain, const Slots<Real>& slots, Point<Real>* v) {
  if (plain) {
    visitPlain<Real, ConstantStep>(
        source.signal.samples, strand, 0,
        [&](const auto* values, int stride) { loadPlain<Real>(values, stride, v); });
  } else {
    readStrand(source, strand, slots.held());
    unroll<kHeld>([&]<int R> { v[R] = slots[R]; });
  }
  // These sums are finite only if all numbers are, at half an instruction for each.
  Real sums[2] = {};
  unroll<kHeld>([&]<int R> { sums[R % 2] += v[R].x * v[R].y; });
  if (!std::isfinite(sums[0] + sums[1])) {
    unroll<kHeld>([&]<int R> { slots[R] = v[R]; });
    markNonFinite(source, marks, strand, slots.held());
    unroll<kHeld>([&]<int R> { v[R] = slots[R]; });
  }
  rightAngleDft<Real>(v);
}

template <bool ConstantStep, class Real>
CUDADSP_DEVICE void store(const Source& source, const Sink& sink, const Strand& strand, bool plain,
                          const Slots<Real>& slots, const Point<Real>* v) {
  if (!plain) {
    unroll<kHeld>([&]<int R> { slots[R] = v[R]; });
    addToTally(sink.tally->clipped, writeStrand(source, sink, strand, slots.held()));
    return;
  }
  const int lastUnwanted = (source.length - source.hop - strand.firstPoint - 1) >> strand.stepBits;
  visitPlain<Real, ConstantStep>(sink.values, strand, sink.first, [&](auto* values, int stride) {
    storePlain<Real>(values, stride, lastUnwanted, v);
  });
}

// Whether a view holds values that 32-bit strides reach, with IQ aligned to move in one piece.
inline bool isPlain(const SampleView& view, const Pass& pass) {
  const auto misfit = reinterpret_cast<std::uintptr_t>(view.data) / sampleBytes(view.type) |
                      view.frameStride | view.channelStride;
  return view.type == floatType(pass.precision) && view.frameStride > 0 &&
         view.frameStride * pass.shape.points() < std::int64_t{1} << 35 &&
         !(view.complex && misfit % 2 != 0);
}

// The items whose segments have all their positions from `first` on between `begin` and `end`.
inline ItemRange itemsWithin(const Pass& pass, int first, std::int64_t begin, std::int64_t end) {
  const Source& source = pass.source;
  const auto segmentsBefore = [&](std::int64_t start) {
    return std::clamp<std::int64_t>((start - source.start + source.hop - 1) / source.hop, 0,
                                    pass.segments);
  };
  const std::int64_t firstSegment = segmentsBefore(begin - first);
  const std::int64_t count =
      std::max<std::int64_t>(segmentsBefore(end - source.length + 1) - firstSegment, 0);
  return {static_cast<unsigned>(firstSegment * source.signal.channels),
          static_cast<unsigned>(count * source.signal.channels)};
}

inline Piece pieceOf(const Pass& pass, unsigned firstItem, unsigned items) {
  const Source& source = pass.source;
  const fir::Signal& signal = source.signal;
  const int points = pass.shape.points();
  const int overlap = source.length - source.hop;
  Piece piece{pass.shape, firstItem, items, 0, pass.scratch};
  if (isPlain(signal.samples, pass) && source.up == 1 && !signal.mixer.active() &&
      source.length == points * (signal.samples.complex ? 1 : 2)) {
    piece.plainInput = itemsWithin(pass, 0, 0, signal.frames);
  }
  if (isPlain(pass.sink.values, pass) && pass.sink.down == 1 && overlap <= points) {
    piece.plainOutput = itemsWithin(pass, overlap, pass.sink.first, pass.sink.last() + 1);
  }
  return piece;
}

}  // namespace cudadsp::kernels::convolution
