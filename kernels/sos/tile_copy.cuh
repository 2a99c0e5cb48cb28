// Moves a tile between a view and shared memory. All threads of the block call these together.
#pragma once

#include <cstdint>

#include "kernels/common/async_copy.cuh"
#include "kernels/common/bulk_copy.cuh"
#include "kernels/common/prefetch.cuh"
#include "kernels/sos/tile_convert.cuh"

namespace cudadsp::kernels::sos {

// As sampleBytes, without a branch.
CUDADSP_DEVICE int storedBytes(SampleType type) {
  constexpr unsigned kAll = [] {
    unsigned all = 0;
    for (unsigned i = 0; i <= static_cast<unsigned>(SampleType::RtlU8); ++i) {
      all |= static_cast<unsigned>(sampleBytes(static_cast<SampleType>(i))) << 4 * i;
    }
    return all;
  }();
  return static_cast<int>(kAll >> 4 * static_cast<unsigned>(type) & 15);
}

CUDADSP_DEVICE std::byte* addressOf(const SampleView& view, std::int64_t frame, int lane) {
  return view.data + view.indexOf(frame, lane) * storedBytes(view.type);
}

// The place in a vector of the tile at which a stored number must land, for whole vectors to be
// aligned on both sides.
template <class Number>
CUDADSP_DEVICE int skewOf(const SampleView& view, std::int64_t frame, int lane) {
  const auto address =
      static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(addressOf(view, frame, lane)));
  const int bytes = storedBytes(view.type);
  return static_cast<int>((bytes == 3 ? 0 - address : address >> min(bytes / 2, 3)) %
                          kVectorOf<Number>);
}

// Starts to bring some frames of a tile's lanes into the L2 cache.
inline __device__ __noinline__ void prefetchTile(SampleView view, std::int64_t firstFrame,
                                                 int frames, int firstLane, int lanes) {
  constexpr int kLineBytes = 128;
  const int bytes = storedBytes(view.type);
  const std::int64_t pitch = (view.frameStride < 0 ? -view.frameStride : view.frameStride) * bytes;
  const std::byte* start =
      addressOf(view, firstFrame + (view.frameStride < 0 ? frames - 1 : 0), firstLane);
  const int rowBytes = lanes * bytes;
  if (pitch == rowBytes) {
#pragma unroll 1
    for (unsigned i = threadIdx.x * kLineBytes; i < frames * pitch; i += blockDim.x * kLineBytes) {
      prefetchToL2(start + i);
    }
    return;
  }
#pragma unroll 1
  for (auto row = static_cast<int>(threadIdx.x); row < frames;
       row += static_cast<int>(blockDim.x)) {
#pragma unroll 1
    for (int i = 0; i < rowBytes; i += kLineBytes / 2) prefetchToL2(start + row * pitch + i);
  }
}

template <class Number>
class TileCopy {
 public:
  CUDADSP_DEVICE TileCopy(const SampleView& view, const CopyPlan& plan, const TileArea& area,
                          const Shape& shape)
      : start_(view.data + plan.offset),
        type_(view.type),
        pieces_(area, shape, view.frameStride),
        route_(plan.route) {}

  // For a tile that begins at `firstFrame` and `firstLane` of the view.
  static CUDADSP_DEVICE CopyPlan plan(const SampleView& view, std::int64_t firstFrame,
                                      int firstLane, const TileArea& area, const Shape& shape,
                                      bool bulkCopies) {
    const TilePieces<kVector> pieces(area, shape, view.frameStride);
    std::byte* start = addressOf(view, firstFrame + area.lowestFrame(), firstLane);
    const int bytes = storedBytes(view.type);
    const auto firstVector = reinterpret_cast<std::uintptr_t>(start) + pieces.head() * bytes;
    const bool aligned = (firstVector & (alignmentOf(kVector * bytes) - 1)) == 0;
    if (!aligned || !pieces.hasVectors()) return {start - view.data, CopyRoute::Numbers};
    const bool bulk = bulkCopies && pieces.isDense() && view.type == kTypeOf<Number>;
    return {start - view.data, bulk ? CopyRoute::Bulk : CopyRoute::Vectors};
  }

  CUDADSP_DEVICE void load(BulkLoader& loader) const {
    if (type_ != kTypeOf<Number>) {
      loadConverted<Number>(vectorsIfAny(), singleNumbers(), start_, type_);
    } else if (route_ == CopyRoute::Numbers) {
      startCopies<1, kPartFrames>(pieces_.numbers());
    } else {
      if (const int i = pieces_.leftOver(); i >= 0)
        startCopy<sizeof(Number)>(tile() + i, start() + i);
      if (route_ == CopyRoute::Vectors) {
        startCopies<kVector, kVectorBatch>(pieces_.vectors());
      } else if (threadIdx.x == 0) {
        loader.load(tile() + pieces_.head(), start() + pieces_.head(),
                    pieces_.numbersInVectors() * sizeof(Number));
      }
    }
    finishCopies();
    __syncthreads();
  }

  CUDADSP_DEVICE void store(Tally* tally) const {
    if (route_ == CopyRoute::Bulk) fenceForBulkCopy();
    __syncthreads();
    if (type_ != kTypeOf<Number>) {
      storeConverted<Number>(vectorsIfAny(), singleNumbers(), start_, type_, tally);
    } else if (route_ == CopyRoute::Numbers) {
      storePieces<1, kPartFrames>(pieces_.numbers());
    } else {
      if (const int i = pieces_.leftOver(); i >= 0) start()[i] = tile()[i];
      if (route_ == CopyRoute::Vectors) {
        storePieces<kVector, kVectorBatch>(pieces_.vectors());
      } else if (threadIdx.x == 0) {
        bulkStore(start() + pieces_.head(), tile() + pieces_.head(),
                  pieces_.numbersInVectors() * sizeof(Number));
      }
    }
  }

 private:
  static constexpr int kVector = kVectorOf<Number>;
  static constexpr int kVectorBatch = 8;

  [[nodiscard]] CUDADSP_DEVICE Number* start() const { return reinterpret_cast<Number*>(start_); }
  [[nodiscard]] CUDADSP_DEVICE Number* tile() const {
    return dynamicShared<Number>() + pieces_.first();
  }

  [[nodiscard]] CUDADSP_DEVICE Pieces vectorsIfAny() const {
    return route_ == CopyRoute::Numbers ? Pieces{} : pieces_.vectors();
  }
  // Those that do not go in vectors.
  [[nodiscard]] CUDADSP_DEVICE Pieces singleNumbers() const {
    if (route_ == CopyRoute::Numbers) return pieces_.numbers();
    const int i = pieces_.leftOver();
    return i < 0 ? Pieces{} : Pieces{pieces_.first() + i, pieces_.first() + i + 1, 1, i, 1};
  }

  template <int Size, int Batch>
  CUDADSP_DEVICE void startCopies(const Pieces& pieces) const {
    forEachPiece<Batch, 1, Number>(
        pieces, start(), [](Number* target, const Number*) { return target; },
        [](Number* target, Number*, const Number* source) {
          startCopy<Size * sizeof(Number)>(target, source);
        });
  }

  template <int Size, int Batch>
  CUDADSP_DEVICE void storePieces(const Pieces& pieces) const {
    using Piece = Bundle<Number, Size>;
    forEachPiece<Batch, 1, Number>(
        pieces, start(),
        [](Number* source, Number*) { return *reinterpret_cast<const Piece*>(source); },
        [](const Piece& piece, Number*, Number* target) {
          *reinterpret_cast<Piece*>(target) = piece;
        });
  }

  std::byte* start_;
  SampleType type_;
  TilePieces<kVector> pieces_;
  CopyRoute route_;
};

}  // namespace cudadsp::kernels::sos
