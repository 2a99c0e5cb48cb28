#include <algorithm>

#include "kernels/common/launch.cuh"
#include "kernels/samples/transpose.h"

namespace cudadsp::kernels::samples {
namespace {

constexpr int kTileItems = 1024;
constexpr int kTileSide = 32;
constexpr int kTransposeThreads = 256;

// A tile is square unless a side of the matrix is shorter, as with a few channels.
struct TileShape {
  int rows;
  int columns;
  std::int64_t across;
  std::int64_t count;
};

TileShape tileShapeFor(const Transposition& t) {
  const int shortSide = static_cast<int>(std::min<std::int64_t>({t.rows, t.columns, kTileSide}));
  const int rows = t.rows < t.columns ? shortSide : kTileItems / shortSide;
  const int columns = t.rows < t.columns ? kTileItems / shortSide : shortSide;
  const std::int64_t across = (t.columns + columns - 1) / columns;
  return {rows, columns, across, across * ((t.rows + rows - 1) / rows)};
}

template <class Item, bool Square>
__global__ void transpose(Transposition t, TileShape shape) {
  if (Square) shape.rows = shape.columns = kTileSide;  // so that it divides by shifts
  // A gap after every 32 items keeps a tile's columns off one bank.
  __shared__ Item tile[kTileItems + kTileItems / kTileSide];
  const auto slot = [](int i) { return i + i / kTileSide; };
  const auto* source = static_cast<const Item*>(t.source);
  auto* target = static_cast<Item*>(t.target);
  const int items = shape.rows * shape.columns;
  const int thread = static_cast<int>(threadIdx.x);

  for (std::int64_t index = blockIdx.x; index < shape.count; index += gridDim.x) {
    const std::int64_t firstRow = index / shape.across * shape.rows;
    const std::int64_t firstColumn = index % shape.across * shape.columns;
#pragma unroll
    for (int first = 0; first < kTileItems; first += kTransposeThreads) {
      const int i = first + thread;
      const std::int64_t row = firstRow + i / shape.columns;
      const std::int64_t column = firstColumn + i % shape.columns;
      if (i < items && row < t.rows && column < t.columns)
        tile[slot(i)] = source[row * t.sourcePitch + column];
    }
    __syncthreads();
#pragma unroll
    for (int first = 0; first < kTileItems; first += kTransposeThreads) {
      const int i = first + thread;
      const int row = i % shape.rows;
      const int column = i / shape.rows;
      if (i < items && firstRow + row < t.rows && firstColumn + column < t.columns) {
        target[(firstColumn + column) * t.targetPitch + firstRow + row] =
            tile[slot(row * shape.columns + column)];
      }
    }
    __syncthreads();
  }
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const Transposition& transposition) {
  const TileShape shape = tileShapeFor(transposition);
  const auto blocks = std::min(shape.count, std::int64_t{stream.multiprocessors} * 32);
  return visitItem(transposition, [&]<class Item>(Item) {
    const bool square = shape.rows == shape.columns;
    return launch(square ? transpose<Item, true> : transpose<Item, false>,
                  {static_cast<unsigned>(blocks), kTransposeThreads}, stream, transposition, shape);
  });
}

}  // namespace cudadsp::kernels::samples
