// Moves a tile between a view and shared memory, where it lies as [frame][lane]. All threads of the
// block call these together.
#pragma once

#include <cstdint>

#include "kernels/common/async_copy.cuh"
#include "kernels/common/bulk_copy.cuh"
#include "kernels/sos/tile_pieces.cuh"

namespace cudadsp::kernels::sos {

// Starts to bring the dense frames from `first` to `end` into the L2 cache. One thread calls this.
inline __device__ __noinline__ void prefetchFrames([[maybe_unused]] const SampleView& view,
                                                   [[maybe_unused]] std::int64_t first,
                                                   [[maybe_unused]] std::int64_t end) {
#if CUDADSP_HAS_BULK_COPY
  const auto addressOf = [&](std::int64_t frame) {
    return reinterpret_cast<std::int64_t>(view.from(frame).data);
  };
  const std::int64_t start = (addressOf(first) + kVectorBytes - 1) & -kVectorBytes;
  const auto bytes = static_cast<int>(addressOf(end) - start) & -kVectorBytes;
  if (bytes > 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(bytes) : "memory");
#endif
}

template <class Number>
class TileCopy {
 public:
  CUDADSP_DEVICE TileCopy(const SampleView& view, const TileArea& area,
                          const TileLayout<Number>& layout, bool bulkCopies)
      : data_(view.data),
        first_(view.indexOf(area.firstFrame, area.firstLane)),
        tile_(dynamicShared<Number>() + area.skew),
        type_(view.type),
        pieces_(area, layout, view.frameStride),
        route_(chooseRoute(area.skew, bulkCopies)) {}

  CUDADSP_DEVICE void load(BulkLoader& loader) const {
    if (route_ == Route::Conversion) {
      loadConverted(*this);
    } else if (route_ == Route::Numbers) {
      startCopies<1, kPartFrames>(pieces_.numbers());
    } else {
      if (const int i = pieces_.leftOver(); i >= 0)
        startCopy<sizeof(Number)>(tile_ + i, start<Number>() + i);
      if (route_ == Route::Vectors) {
        startCopies<kVector, kVectorBatch>(pieces_.vectors());
      } else if (threadIdx.x == 0) {
        const Pieces all = pieces_.vectors();
        loader.load(dynamicShared<Number>() + all.index, start<Number>() + all.offset,
                    pieces_.numbersInVectors() * sizeof(Number));
      }
    }
    finishCopies();
    __syncthreads();
  }

  CUDADSP_DEVICE void store(Tally* tally) const {
    if (route_ == Route::Bulk) fenceForBulkCopy();
    __syncthreads();
    if (route_ == Route::Conversion) {
      storeConverted(*this, tally);
    } else if (route_ == Route::Numbers) {
      storePieces<Number, kPartFrames>(pieces_.numbers());
    } else {
      if (const int i = pieces_.leftOver(); i >= 0) start<Number>()[i] = tile_[i];
      if (route_ == Route::Vectors) {
        storePieces<Vector, kVectorBatch>(pieces_.vectors());
      } else if (threadIdx.x == 0) {
        const Pieces all = pieces_.vectors();
        bulkStore(start<Number>() + all.offset, dynamicShared<Number>() + all.index,
                  pieces_.numbersInVectors() * sizeof(Number));
      }
    }
  }

 private:
  // The ways to copy, fastest first.
  enum class Route : std::uint8_t { Bulk, Vectors, Numbers, Conversion };

  static constexpr int kVector = kVectorOf<Number>;
  static constexpr int kVectorBatch = 8;
  struct alignas(kVectorBytes) Vector {
    Number numbers[kVector];
  };

  template <class Stored>
  [[nodiscard]] CUDADSP_DEVICE Stored* start() const {
    return reinterpret_cast<Stored*>(data_) + first_;
  }

  [[nodiscard]] CUDADSP_DEVICE Route chooseRoute(int skew, bool bulkCopies) const {
    if (type_ != kTypeOf<Number>) return Route::Conversion;
    if (skewOf(start<Number>()) != skew || !pieces_.hasVectors()) return Route::Numbers;
    return bulkCopies && pieces_.isDense() ? Route::Bulk : Route::Vectors;
  }

  // Calls write(read(index in shared memory, address in the view), index, address) for each piece,
  // with `Batch` reads under way at a time.
  template <class Stored, int Batch, class Read, class Write>
  CUDADSP_DEVICE void forEach(const Pieces& pieces, Read read, Write write) const {
    const auto [first, end, step, offset, jump] = pieces;
    int i = first;
    Stored* address = start<Stored>() + offset;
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
  CUDADSP_DEVICE void startCopies(const Pieces& pieces) const {
    forEach<const Number, Batch>(
        pieces, [](int i, const Number*) { return dynamicShared<Number>() + i; },
        [](Number* target, int, const Number* source) {
          startCopy<Size * sizeof(Number)>(target, source);
        });
  }

  template <class Piece, int Batch>
  CUDADSP_DEVICE void storePieces(const Pieces& pieces) const {
    forEach<Number, Batch>(
        pieces,
        [](int i, Number*) { return *reinterpret_cast<const Piece*>(dynamicShared<Number>() + i); },
        [](const Piece& piece, int, Number* target) { *reinterpret_cast<Piece*>(target) = piece; });
  }

  // Out of line, so that all kernels share one copy of the loops for every type.
  static __device__ __noinline__ void loadConverted(TileCopy copy) {
    visitStored(copy.type_, [&]<class Stored>(Stored) {
      copy.template forEach<const Stored, kPartFrames>(
          copy.pieces_.numbers(), [](int, const Stored* source) { return *source; },
          [](Stored stored, int i, const Stored*) {
            dynamicShared<Number>()[i] = toReal<Number>(stored);
          });
    });
  }

  static __device__ __noinline__ void storeConverted(TileCopy copy, Tally* tally) {
    unsigned clippedNumbers = 0;
    visitStored(copy.type_, [&]<class Stored>(Stored) {
      copy.template forEach<Stored, 1>(
          copy.pieces_.numbers(), [](int i, Stored*) { return dynamicShared<Number>()[i]; },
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
  Number* tile_;
  SampleType type_;
  TilePieces<Number> pieces_;
  Route route_;
};

}  // namespace cudadsp::kernels::sos
