// Deals a tile out to the threads that copy it: number by number, or as aligned vectors and the
// numbers that those leave at its ends. Neighbouring threads get neighbouring pieces.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/launch.cuh"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels::sos {

template <class Number>
inline constexpr SampleType kTypeOf =
    std::is_same_v<Number, float> ? SampleType::F32 : SampleType::F64;
template <class Number>
inline constexpr int kVectorOf = kVectorBytes / sizeof(Number);

// How many numbers an address lies past the start of a vector.
template <class Number>
CUDADSP_DEVICE int skewOf(const Number* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kVectorBytes /
                          sizeof(Number));
}

// Keeps the compiler from working out what follows from `value` before a loop, which costs
// registers.
CUDADSP_DEVICE int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

struct TileArea {
  std::int64_t firstFrame;
  int firstLane;
  // Those that the view has: fewer than the tile's at the end of a segment or of a frame.
  int frames;
  int lanes;
  int skew;  // numbers before the tile in shared memory
};

// Where a thread's first piece lies in a tile, and how many rows the block covers at a time.
struct PiecePlace {
  CUDADSP_DEVICE PiecePlace(const Shape& shape, int pieceNumbers)
      : row(static_cast<int>(threadIdx.x) * pieceNumbers / shape.width),
        lane(static_cast<int>(threadIdx.x) * pieceNumbers % shape.width),
        rows(shape.threads * pieceNumbers / shape.width) {}

  int row, lane, rows;
};

// Made once, because the divisions would show in the time for each tile.
template <class Number>
struct TileLayout {
  CUDADSP_DEVICE explicit TileLayout(const Shape& shape)
      : threads(shape.threads),
        width(shape.width),
        ofNumber(shape, 1),
        ofVector(shape, kVectorOf<Number>) {}

  int threads;
  int width;
  PiecePlace ofNumber;
  PiecePlace ofVector;
};

// One thread's pieces, in numbers.
struct Pieces {
  int index, end, step;       // in shared memory
  std::int64_t offset, jump;  // in the view, from the tile's start
};

template <class Number>
class TilePieces {
 public:
  CUDADSP_DEVICE TilePieces(const TileArea& area, const TileLayout<Number>& layout,
                            std::int64_t frameStride)
      : frameStride_(frameStride),
        layout_(layout),
        numbers_(area.frames * layout.width),
        lanes_(area.lanes),
        skew_(area.skew) {}

  // Whether the tile is one long row.
  [[nodiscard]] CUDADSP_DEVICE bool isDense() const {
    return frameStride_ == layout_.width && lanes_ == layout_.width;
  }
  // Given that the tile's start is as far off a vector in the view as in shared memory.
  [[nodiscard]] CUDADSP_DEVICE bool hasVectors() const {
    if (isDense()) return numbers_ >= 2 * kVector;
    return (skew_ | frameStride_ | layout_.width | lanes_) % kVector == 0;
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces numbers() const {
    return isDense() ? inOneRow(0, 1) : inRows(layout_.ofNumber);
  }
  [[nodiscard]] CUDADSP_DEVICE Pieces vectors() const {
    return isDense() ? inOneRow(head(), kVector) : inRows(layout_.ofVector);
  }
  [[nodiscard]] CUDADSP_DEVICE int numbersInVectors() const {
    return (numbers_ - head()) & -kVector;
  }

  // The number that this thread takes of those that the vectors leave, or -1.
  [[nodiscard]] CUDADSP_DEVICE int leftOver() const {
    const int thread = static_cast<int>(threadIdx.x);
    const int number = thread < head() ? thread : thread + numbersInVectors();
    return number < numbers_ ? number : -1;
  }

 private:
  static constexpr int kVector = kVectorOf<Number>;

  // The numbers before the first whole vector.
  [[nodiscard]] CUDADSP_DEVICE int head() const { return -skew_ & (kVector - 1); }

  [[nodiscard]] CUDADSP_DEVICE Pieces inOneRow(int start, int size) const {
    const int first = start + static_cast<int>(threadIdx.x) * size;
    const int step = layout_.threads * size;
    return {skew_ + first, skew_ + numbers_ - size + 1, step, first, step};
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces inRows(const PiecePlace& place) const {
    const bool idle = place.row >= place.rows || place.lane >= lanes_;
    return {skew_ + place.row * layout_.width + place.lane, idle ? 0 : skew_ + numbers_,
            place.rows * layout_.width, place.row * frameStride_ + place.lane,
            place.rows * frameStride_};
  }

  std::int64_t frameStride_;
  TileLayout<Number> layout_;
  int numbers_;
  int lanes_;
  int skew_;
};

}  // namespace cudadsp::kernels::sos
