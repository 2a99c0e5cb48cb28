// Moves a tile between shared memory and a view whose samples have another type. These are out of
// line, so that their many loops stay out of the walk's way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/sos/tile_pieces.cuh"

namespace cudadsp::kernels::sos {

// The alignment of as many stored numbers as a vector of the tile holds.
CUDADSP_DEVICE constexpr int alignmentOf(int bytes) {
  return (bytes & -bytes) < kVectorBytes ? bytes & -bytes : kVectorBytes;
}

// Numbers that move as one.
template <class Stored, int Count>
struct alignas(alignmentOf(Count * sizeof(Stored))) Bundle {
  Stored numbers[Count];
};

// The same in whole words, or the compiler would move small numbers one by one.
template <class Stored, int Count>
struct Words {
  static constexpr int kBytes = sizeof(Bundle<Stored, Count>);
  using Word = std::conditional_t<alignof(Bundle<Stored, Count>) >= 4, std::uint32_t, Stored>;
  alignas(Bundle<Stored, Count>) Word words[kBytes / sizeof(Word)];
};

template <class To, class From>
CUDADSP_DEVICE To withBitsOf(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// As fromReal, in half the instructions for the usual type.
template <class Stored, class Number>
CUDADSP_DEVICE Stored toStored(Number number, unsigned& clippedNumbers) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Number, float> && std::is_same_v<Stored, std::int16_t>) {
    constexpr auto kScale = static_cast<float>(kFullScale<Stored>);
    const float level = number * kScale;
    if (level >= kScale - 0.5F || level < -kScale - 0.5F) ++clippedNumbers;
    Stored saturated;
    asm("cvt.rni.s16.f32 %0, %1;" : "=h"(saturated) : "f"(level));
    return saturated;
  }
#endif
  bool clipped = false;
  const auto stored = fromReal<Stored>(number, clipped);
  clippedNumbers += clipped ? 1 : 0;
  return stored;
}

// Pieces of `Count` numbers. A batch divides a thread's share of a usual tile about evenly.
template <class Number, int Count, class Stored>
CUDADSP_DEVICE void loadPieces(const Pieces& pieces, const Stored* start) {
  using Raw = Words<Stored, Count>;
  constexpr int kBatch = Count > 1 ? 0 : sizeof(Raw) == 2 ? 30 : sizeof(Raw) == 3 ? 8 : kPartFrames;
  constexpr int kRestBatch = Count == 1 ? 7 : sizeof(Raw) <= 4 ? 17 : sizeof(Raw) <= 12 ? 9 : 6;
  forEachPiece<kBatch, kRestBatch, Number>(
      pieces, start,
      [](Number*, const Stored* source) { return *reinterpret_cast<const Raw*>(source); },
      [](const Raw& raw, Number* target, const Stored*) {
        const auto stored = withBitsOf<Bundle<Stored, Count>>(raw);
        Bundle<Number, Count> converted;
#pragma unroll
        for (int k = 0; k < Count; ++k) converted.numbers[k] = toReal<Number>(stored.numbers[k]);
        *reinterpret_cast<Bundle<Number, Count>*>(target) = converted;
      });
}

template <class Number, int Count, class Stored>
CUDADSP_DEVICE void storePieces(const Pieces& pieces, Stored* start, unsigned& clippedNumbers) {
  using Piece = Bundle<Number, Count>;
  using Raw = Words<Stored, Count>;
  constexpr int kBatch = sizeof(Stored) != 2 ? 0 : Count == 1 ? kPartFrames : 4;
  forEachPiece<kBatch, 1, Number>(
      pieces, start,
      [](Number* source, Stored*) { return *reinterpret_cast<const Piece*>(source); },
      [&](const Piece& piece, Number*, Stored* target) {
        Bundle<Stored, Count> stored;
#pragma unroll
        for (int k = 0; k < Count; ++k)
          stored.numbers[k] = toStored<Stored>(piece.numbers[k], clippedNumbers);
        *reinterpret_cast<Raw*>(target) = withBitsOf<Raw>(stored);
      });
}

template <class Number>
__device__ __noinline__ void loadConverted(Pieces vectors, Pieces numbers, const std::byte* start,
                                           SampleType type) {
  visitStored(type, [&]<class Stored>(Stored) {
    if constexpr (!std::is_same_v<Stored, Number>) {
      loadPieces<Number, 1>(numbers, reinterpret_cast<const Stored*>(start));
      loadPieces<Number, kVectorOf<Number>>(vectors, reinterpret_cast<const Stored*>(start));
    }
  });
}

template <class Number>
__device__ __noinline__ void storeConverted(Pieces vectors, Pieces numbers, std::byte* start,
                                            SampleType type, Tally* tally) {
  unsigned clippedNumbers = 0;
  visitStored(type, [&]<class Stored>(Stored) {
    if constexpr (!std::is_same_v<Stored, Number>) {
      storePieces<Number, 1>(numbers, reinterpret_cast<Stored*>(start), clippedNumbers);
      storePieces<Number, kVectorOf<Number>>(vectors, reinterpret_cast<Stored*>(start),
                                             clippedNumbers);
    }
  });
  addToTally(tally->clipped, clippedNumbers);
}

}  // namespace cudadsp::kernels::sos
