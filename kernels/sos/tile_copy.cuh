// Moves a tile between a view and shared memory, where it lies as [frame][lane]. All threads of the
// block call these together.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/async_copy.cuh"
#include "kernels/common/bulk_copy.cuh"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels {

struct TileArea {
  std::int64_t firstFrame;
  int firstLane;
  // Those that the view has: fewer than the tile's at the end of a segment or of a frame.
  int frames;
  int lanes;
  int skew;  // numbers before the tile in shared memory
};

// The ways to copy, fastest first.
enum class Route : std::uint8_t { Bulk, Vectors, Numbers, Conversion };

template <class Number>
inline constexpr SampleType kTypeOf =
    std::is_same_v<Number, float> ? SampleType::F32 : SampleType::F64;

// How many numbers an address lies past the start of a vector.
template <class Number>
CUDADSP_DEVICE int skewOf(const Number* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kVectorBytes /
                          sizeof(Number));
}

// Where a thread's first piece lies in a tile, and how many rows the block covers at a time.
// Neighbouring threads get neighbouring pieces, and each keeps to its lanes.
struct PiecePlace {
  int row, lane, rows;
};

CUDADSP_DEVICE PiecePlace placeAmong(int rowPieces, int pieceNumbers) {
  const int thread = static_cast<int>(threadIdx.x);
  // A thread's rows are then all aligned alike.
  const int rows = kSosThreads / rowPieces / pieceNumbers * pieceNumbers;
  return {thread / rowPieces, thread % rowPieces * pieceNumbers, rows};
}

// Made once, because the divisions would show in the time for each tile.
template <class Number>
struct TileLayout {
  static constexpr int kVector = kVectorBytes / sizeof(Number);

  CUDADSP_DEVICE explicit TileLayout(const TripShape& shape)
      : width(shape.width),
        pitch(shape.pitch),
        ofNumber(placeAmong(width, 1)),
        ofVector(placeAmong(max(width / kVector, 1), kVector)) {}

  int width;
  int pitch;
  PiecePlace ofNumber;
  PiecePlace ofVector;
};

template <class Number>
class TileCopy {
 public:
  CUDADSP_DEVICE TileCopy(const SampleView& view, const TileArea& area,
                          const TileLayout<Number>& layout, bool bulkCopies)
      : data_(view.data),
        first_(view.indexOf(area.firstFrame, area.firstLane)),
        frameStride_(view.frameStride),
        type_(view.type),
        layout_(layout),
        numbers_(area.frames * layout.pitch),
        lanes_(area.lanes),
        skew_(area.skew),
        route_(chooseRoute(bulkCopies)) {}

  CUDADSP_DEVICE void load(BulkLoader& loader) const {
    Number* tile = dynamicShared<Number>();
    if (route_ == Route::Bulk) {
      if (threadIdx.x == 0) loader.load(tile, start<Number>(), numbers_ * sizeof(Number));
    } else if (route_ == Route::Vectors) {
      startCopies<kVector, kVectorBatch>(vectorPlace());
      if (hasEnds()) startCopies<1, 1>(endPlace());
    } else if (route_ == Route::Numbers) {
      startCopies<1, kPartFrames>(numberPlace());
    } else {
      loadConverted(*this);
    }
    finishCopies();
    __syncthreads();
  }

  CUDADSP_DEVICE void store(Tally* tally) const {
    const Number* tile = dynamicShared<Number>();
    if (route_ == Route::Bulk) fenceForBulkCopy();
    __syncthreads();
    if (route_ == Route::Bulk) {
      if (threadIdx.x == 0) bulkStore(start<Number>(), tile, numbers_ * sizeof(Number));
    } else if (route_ == Route::Vectors) {
      storePieces<Vector, kVector, kVectorBatch>(vectorPlace());
      if (hasEnds()) storePieces<Number, 1, 1>(endPlace());
    } else if (route_ == Route::Numbers) {
      storePieces<Number, 1, kPartFrames>(numberPlace());
    } else {
      storeConverted(*this, tally);
    }
  }

 private:
  static constexpr int kVector = TileLayout<Number>::kVector;
  static constexpr int kVectorBatch = 8;
  struct alignas(kVectorBytes) Vector {
    Number numbers[kVector];
  };

  template <class Stored>
  [[nodiscard]] CUDADSP_DEVICE Stored* start() const {
    return reinterpret_cast<Stored*>(data_) + first_;
  }
  [[nodiscard]] CUDADSP_DEVICE bool isDense() const {
    return frameStride_ == layout_.pitch && lanes_ == layout_.pitch;
  }

  [[nodiscard]] CUDADSP_DEVICE Route chooseRoute(bool bulkCopies) const {
    if (type_ != kTypeOf<Number>) return Route::Conversion;
    if (skewOf(start<Number>()) != skew_) return Route::Numbers;
    if (isDense()) {
      if (skew_ != 0 || numbers_ % kVector != 0) return Route::Numbers;
      return bulkCopies ? Route::Bulk : Route::Vectors;
    }
    const bool alignedAlike = (frameStride_ - layout_.pitch) % kVector == 0;
    return alignedAlike && layout_.width >= kVector ? Route::Vectors : Route::Numbers;
  }

  // A dense tile is as one with a piece in each row.
  static CUDADSP_DEVICE PiecePlace densePlace() {
    return {static_cast<int>(threadIdx.x), 0, kSosThreads};
  }
  [[nodiscard]] CUDADSP_DEVICE PiecePlace numberPlace() const {
    return isDense() ? densePlace() : layout_.ofNumber;
  }

  // The lanes of a row that lie before its first whole vector.
  [[nodiscard]] CUDADSP_DEVICE int headOf(int row) const {
    return -(skew_ + row * layout_.pitch) & (kVector - 1);
  }
  [[nodiscard]] CUDADSP_DEVICE PiecePlace vectorPlace() const {
    if (isDense()) return densePlace();
    PiecePlace place = layout_.ofVector;
    place.lane += headOf(place.row);
    if (place.lane + kVector > lanes_) place.lane = lanes_;
    return place;
  }

  // Whether the vectors leave numbers over at the ends of rows.
  [[nodiscard]] CUDADSP_DEVICE bool hasEnds() const {
    return !isDense() && (skew_ | layout_.pitch | lanes_) % kVector != 0;
  }
  [[nodiscard]] CUDADSP_DEVICE PiecePlace endPlace() const {
    PiecePlace place = placeAmong(2 * kVector, 1);
    const int head = headOf(place.row);
    if (place.lane >= head) place.lane += max(lanes_ - head, 0) / kVector * kVector;
    return place;
  }

  // Calls write(read(index in shared memory, address in the view), index, address) for this
  // thread's pieces of `Size` numbers, with `Batch` reads under way at a time.
  template <class Stored, int Size, int Batch, class Read, class Write>
  CUDADSP_DEVICE void forEachPiece(const PiecePlace& place, Read read, Write write) const {
    if (place.row >= place.rows || place.lane >= lanes_) return;
    const std::int64_t rowStride = isDense() ? Size : frameStride_;
    const int pitch = isDense() ? Size : layout_.pitch;
    const int end = skew_ + numbers_;
    int i = skew_ + place.row * pitch + place.lane;
    Stored* address = start<Stored>() + place.row * rowStride + place.lane;
    const int step = place.rows * pitch;
    const std::int64_t jump = place.rows * rowStride;
#pragma unroll 1
    for (; i + (Batch - 1) * step < end; i += Batch * step, address += Batch * jump) {
      decltype(read(i, address)) values[Batch];
#pragma unroll
      for (int k = 0; k < Batch; ++k) values[k] = read(i + k * step, address + k * jump);
#pragma unroll
      for (int k = 0; k < Batch; ++k) write(values[k], i + k * step, address + k * jump);
    }
#pragma unroll 1
    for (; Batch > 1 && i < end; i += step, address += jump) write(read(i, address), i, address);
  }

  template <int Size, int Batch>
  CUDADSP_DEVICE void startCopies(const PiecePlace& place) const {
    forEachPiece<const Number, Size, Batch>(
        place, [](int i, const Number*) { return dynamicShared<Number>() + i; },
        [](Number* target, int, const Number* source) {
          startCopy<Size * sizeof(Number)>(target, source);
        });
  }

  template <class Piece, int Size, int Batch>
  CUDADSP_DEVICE void storePieces(const PiecePlace& place) const {
    forEachPiece<Number, Size, Batch>(
        place,
        [](int i, Number*) { return *reinterpret_cast<const Piece*>(dynamicShared<Number>() + i); },
        [](const Piece& piece, int, Number* target) { *reinterpret_cast<Piece*>(target) = piece; });
  }

  // Out of line, so that all kernels share one copy of the loops for every type.
  static __device__ __noinline__ void loadConverted(TileCopy copy) {
    visitStored(copy.type_, [&]<class Stored>(Stored) {
      copy.template forEachPiece<const Stored, 1, kPartFrames>(
          copy.numberPlace(), [](int, const Stored* source) { return *source; },
          [](Stored stored, int i, const Stored*) {
            dynamicShared<Number>()[i] = toReal<Number>(stored);
          });
    });
  }

  static __device__ __noinline__ void storeConverted(TileCopy copy, Tally* tally) {
    unsigned clippedNumbers = 0;
    visitStored(copy.type_, [&]<class Stored>(Stored) {
      copy.template forEachPiece<Stored, 1, 1>(
          copy.numberPlace(), [](int i, Stored*) { return dynamicShared<Number>()[i]; },
          [&](Number number, int, Stored* target) {
            bool clipped = false;
            *target = fromReal<Stored>(number, clipped);
            clippedNumbers += clipped ? 1 : 0;
          });
    });
    addToTally(tally->clipped, clippedNumbers);
  }

  std::byte* data_;
  std::int64_t first_;
  std::int64_t frameStride_;
  SampleType type_;
  TileLayout<Number> layout_;
  int numbers_;
  int lanes_;
  int skew_;
  Route route_;
};

}  // namespace cudadsp::kernels
