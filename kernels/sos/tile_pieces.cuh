// Deals a tile out to the threads that copy it: number by number, or as aligned vectors and the
// numbers that those leave at its ends. Neighbouring threads get neighbouring pieces.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/launch.cuh"
#include "kernels/sos/walk.h"

namespace cudadsp::kernels::sos {

template <class Number>
inline constexpr SampleType kTypeOf =
    std::is_same_v<Number, float> ? SampleType::F32 : SampleType::F64;
template <class Number>
inline constexpr int kVectorOf = kVectorBytes / sizeof(Number);

// Keeps the compiler from working out what follows from `value` before a loop, which costs
// registers.
CUDADSP_DEVICE int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Asked for anew wherever it is needed, so that nothing that follows from it is kept.
CUDADSP_DEVICE int ownThread() { return opaque(static_cast<int>(threadIdx.x)); }

// One thread's pieces, in numbers.
struct Pieces {
  int index, end, step;       // in shared memory
  std::int64_t offset, jump;  // in the view, from the tile's lowest frame
};

// For vectors of `Vector` numbers.
template <int Vector>
class TilePieces {
 public:
  CUDADSP_DEVICE TilePieces(const TileArea& area, const Shape& shape, std::int64_t frameStride)
      : shape_(shape),
        rowStride_(area.stride < 0 ? -frameStride : frameStride),
        first_(area.indexOf(area.lowestFrame(), 0)),
        numbers_(area.frames * shape.width),
        lanes_(area.lanes) {}

  [[nodiscard]] CUDADSP_DEVICE int first() const { return first_; }
  // The numbers before the first whole vector.
  [[nodiscard]] CUDADSP_DEVICE int head() const { return -first_ & (Vector - 1); }

  // Whether the tile is one long row.
  [[nodiscard]] CUDADSP_DEVICE bool isDense() const {
    return rowStride_ == shape_.width && lanes_ == shape_.width;
  }
  // Given that the first whole vector is aligned in the view too.
  [[nodiscard]] CUDADSP_DEVICE bool hasVectors() const {
    if (isDense()) return numbers_ >= 2 * Vector;
    return ((first_ | static_cast<int>(rowStride_) | shape_.width | lanes_) & (Vector - 1)) == 0;
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces numbers() const {
    return isDense() ? inOneRow(0, 1) : inRows(1);
  }
  [[nodiscard]] CUDADSP_DEVICE Pieces vectors() const {
    return isDense() ? inOneRow(head(), Vector) : inRows(Vector);
  }
  [[nodiscard]] CUDADSP_DEVICE int numbersInVectors() const {
    return (numbers_ - head()) & -Vector;
  }

  // The number that this thread takes of those that the vectors leave, or -1.
  [[nodiscard]] CUDADSP_DEVICE int leftOver() const {
    const int thread = ownThread();
    const int number = thread < head() ? thread : thread + numbersInVectors();
    return number < numbers_ ? number : -1;
  }

 private:
  [[nodiscard]] CUDADSP_DEVICE Pieces inOneRow(int start, int size) const {
    const int first = start + ownThread() * size;
    const int step = shape_.threads * size;
    return {first_ + first, first_ + numbers_ - size + 1, step, first, step};
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces inRows(int size) const {
    const int place = ownThread() * size;
    const int row = shape_.rowsIn(place);
    const int lane = place - row * shape_.width;
    const int rows = shape_.rowsIn(shape_.threads * size);
    const bool idle = row >= rows || lane >= lanes_;
    return {first_ + place, idle ? 0 : first_ + numbers_, rows * shape_.width,
            row * rowStride_ + lane, rows * rowStride_};
  }

  const Shape& shape_;
  std::int64_t rowStride_;
  int first_;
  int numbers_;
  int lanes_;
};

// The number that lies `bytes` on. Counting bytes saves an instruction for each address.
template <class T, class Count>
CUDADSP_DEVICE T* bytesOn(T* address, Count bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(address) + bytes);
}

// Calls write(read(address in the tile, address in the view), the same two) for each piece. It has
// `Batch` reads under way at a time, and then up to `RestBatch`, which takes more instructions.
template <int Batch, int RestBatch, class Number, class Stored, class Read, class Write>
CUDADSP_DEVICE void forEachPiece(const Pieces& pieces, Stored* start, Read read, Write write) {
  const int step = pieces.step * static_cast<int>(sizeof(Number));
  const std::int64_t jump = pieces.jump * static_cast<int>(sizeof(Stored));
  int left = (pieces.end - pieces.index) * static_cast<int>(sizeof(Number));
  Number* inTile = dynamicShared<Number>() + pieces.index;
  Stored* inView = start + pieces.offset;
  const auto move = [&]<int Most>(int count) {
    decltype(read(inTile, inView)) values[Most];
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      // To read the first again is cheaper than to skip a read.
      values[k] = read(bytesOn(inTile, k < count ? k * step : 0),
                       bytesOn(inView, k < count ? k * jump : 0));
    }
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      if (k < count) write(values[k], bytesOn(inTile, k * step), bytesOn(inView, k * jump));
    }
    inTile = bytesOn(inTile, count * step);
    inView = bytesOn(inView, count * jump);
    return count * step;
  };
  if constexpr (Batch > 0) {
#pragma unroll 1
    while (left > (Batch - 1) * step) left -= move.template operator()<Batch>(Batch);
  }
#pragma unroll 1
  while (left > 0) {
    left -= move.template operator()<RestBatch>(
        RestBatch > 1 ? min((left - 1) / step + 1, RestBatch) : 1);
  }
}

}  // namespace cudadsp::kernels::sos
