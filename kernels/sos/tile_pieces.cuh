// Deals a tile out to the threads that copy it: number by number, or as aligned vectors and the
// numbers that those leave at the ends of rows. Neighbouring threads get neighbouring pieces.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/launch.cuh"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels {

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
  CUDADSP_DEVICE PiecePlace(int rowPieces, int pieceNumbers)
      : row(static_cast<int>(threadIdx.x) / rowPieces),
        lane(static_cast<int>(threadIdx.x) % rowPieces * pieceNumbers),
        // All rows of one thread are then aligned alike.
        rows(kSosThreads / rowPieces / pieceNumbers * pieceNumbers) {}

  int row, lane, rows;
};

// Made once, because the divisions would show in the time for each tile.
template <class Number>
struct TileLayout {
  CUDADSP_DEVICE explicit TileLayout(const TripShape& shape)
      : pitch(shape.pitch),
        ofNumber(shape.width, 1),
        ofVector(max(shape.width / kVectorOf<Number>, 1), kVectorOf<Number>) {}

  int pitch;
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
        numbers_(area.frames * layout.pitch),
        lanes_(area.lanes),
        skew_(area.skew) {}

  // Whether the tile is one long row.
  [[nodiscard]] CUDADSP_DEVICE bool isDense() const {
    return frameStride_ == layout_.pitch && lanes_ == layout_.pitch;
  }
  // These two hold if the tile's start is as far off a vector in the view as in shared memory.
  [[nodiscard]] CUDADSP_DEVICE bool hasVectors() const {
    if (isDense()) return numbers_ >= 2 * kVector;
    return layout_.pitch >= kVector && (frameStride_ - layout_.pitch) % kVector == 0;
  }
  [[nodiscard]] CUDADSP_DEVICE bool hasEnds() const {
    return (skew_ | (isDense() ? numbers_ : layout_.pitch | lanes_)) % kVector != 0;
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces numbers() const {
    return isDense() ? inOneRow(static_cast<int>(threadIdx.x), 1) : inRows(layout_.ofNumber, 1);
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces vectors() const {
    if (isDense()) return inOneRow(headOf(0) + static_cast<int>(threadIdx.x) * kVector, kVector);
    PiecePlace place = layout_.ofVector;
    place.lane += headOf(place.row);
    return inRows(place, kVector);
  }
  [[nodiscard]] CUDADSP_DEVICE int denseVectorBytes() const {
    return (numbers_ - headOf(0)) / kVector * kVectorBytes;
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces ends() const {
    PiecePlace place(isDense() ? kSosThreads : 2 * kVector, 1);
    const int head = headOf(place.row);
    const int length = isDense() ? numbers_ : lanes_;
    if (place.lane >= head) place.lane += max(length - head, 0) / kVector * kVector;
    return isDense() ? inOneRow(place.lane, 1) : inRows(place, 1);
  }

 private:
  static constexpr int kVector = kVectorOf<Number>;

  // The numbers of a row that lie before its first whole vector.
  [[nodiscard]] CUDADSP_DEVICE int headOf(int row) const {
    return -(skew_ + row * layout_.pitch) & (kVector - 1);
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces inOneRow(int first, int size) const {
    const int step = kSosThreads * size;
    return {skew_ + first, skew_ + numbers_ - size + 1, step, first, step};
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces inRows(const PiecePlace& place, int size) const {
    const bool idle = place.row >= place.rows || place.lane + size > lanes_;
    return {skew_ + place.row * layout_.pitch + place.lane, idle ? 0 : skew_ + numbers_,
            place.rows * layout_.pitch, place.row * frameStride_ + place.lane,
            place.rows * frameStride_};
  }

  std::int64_t frameStride_;
  TileLayout<Number> layout_;
  int numbers_;
  int lanes_;
  int skew_;
};

}  // namespace cudadsp::kernels
