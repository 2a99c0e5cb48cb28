#include <algorithm>

#include "kernels/common/divisor.h"
#include "kernels/common/launch.cuh"
#include "kernels/samples/transpose.h"

namespace cudadsp::kernels::samples {
namespace {

constexpr int kTransposeThreads = 256;
constexpr int kWarp = 32;

// Enough loads under way to keep the memory busy.
template <class Item>
constexpr int kItemsPerThread = 64 / std::max<int>(sizeof(Item), 4);

// A tile is about square unless a side of the matrix is shorter, as with a few channels.
struct TileShape {
  Divisor rows;
  Divisor columns;
  unsigned across;
  unsigned count;
};

TileShape tileShapeFor(const Transposition& t, int items) {
  constexpr std::int64_t kUsualSide = 64;
  const std::int64_t shorter = std::min(t.rows, t.columns);
  const std::int64_t pieces = (shorter + kUsualSide - 1) / kUsualSide;
  const auto side = static_cast<int>((shorter - 1) / pieces + 1);
  const int otherSide = items / side < kWarp ? items / side : items / side / kWarp * kWarp;
  const int rows = t.rows < t.columns ? side : otherSide;
  const int columns = t.rows < t.columns ? otherSide : side;
  const std::int64_t across = (t.columns + columns - 1) / columns;
  return {Divisor(rows), Divisor(columns), static_cast<unsigned>(across),
          static_cast<unsigned>(across * ((t.rows + rows - 1) / rows))};
}

// An odd pitch keeps a tile's columns off one bank.
CUDADSP_HOST_DEVICE int pitchOf(const TileShape& shape) { return shape.columns.value() | 1; }

template <class Item>
__global__ __launch_bounds__(kTransposeThreads) void transpose(const Transposition t,
                                                               const TileShape shape) {
  constexpr int kItems = kItemsPerThread<Item>;
  const std::int64_t firstRow = std::int64_t{blockIdx.x / shape.across} * shape.rows.value();
  const std::int64_t firstColumn = std::int64_t{blockIdx.x % shape.across} * shape.columns.value();
  const auto rows = static_cast<int>(std::min<std::int64_t>(t.rows - firstRow, shape.rows.value()));
  const auto columns =
      static_cast<int>(std::min<std::int64_t>(t.columns - firstColumn, shape.columns.value()));
  const auto* source = static_cast<const Item*>(t.source) + firstRow * t.sourcePitch + firstColumn;
  auto* target = static_cast<Item*>(t.target) + firstColumn * t.targetPitch + firstRow;
  Item* tile = dynamicShared<Item>();

  // Calls visit(turn, line, place in it) for this thread's items, going along lines of that length.
  const auto forOwnItems = [](const Divisor& length, int lines, int places, auto visit) {
#pragma unroll
    for (int turn = 0; turn < kItems; ++turn) {
      const int item = turn * kTransposeThreads + static_cast<int>(threadIdx.x);
      const int line = length.quotient(item);
      const int place = length.remainder(item);
      if (line < lines && place < places) visit(turn, line, place);
    }
  };
  Item held[kItems] = {};
  forOwnItems(shape.columns, rows, columns, [&](int turn, unsigned row, unsigned column) {
    held[turn] = source[row * t.sourcePitch + column];
  });
  forOwnItems(shape.columns, rows, columns, [&](int turn, int row, int column) {
    tile[row * pitchOf(shape) + column] = held[turn];
  });
  __syncthreads();
  forOwnItems(shape.rows, columns, rows, [&](int, unsigned column, unsigned row) {
    target[column * t.targetPitch + row] = tile[row * pitchOf(shape) + column];
  });
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const Transposition& transposition) {
  return visitItem(transposition, [&]<class Item>(Item) {
    const TileShape shape = tileShapeFor(transposition, kItemsPerThread<Item> * kTransposeThreads);
    const Grid grid{shape.count, kTransposeThreads,
                    sizeof(Item) * shape.rows.value() * pitchOf(shape)};
    return launch(transpose<Item>, grid, stream, transposition, shape);
  });
}

}  // namespace cudadsp::kernels::samples
