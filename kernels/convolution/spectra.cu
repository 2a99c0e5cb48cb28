// The forward half of a long convolution, with the bins brought into their order.
#include "kernels/convolution/tile.cuh"

namespace cudadsp::kernels::convolution {
namespace {

// A block takes neighbouring rows of one segment, whose bins are neighbours too.
template <int Q>
__global__ __launch_bounds__(mostThreads(sizeof(float2)),
                             1) void transformRows(const float2* scratch, float2* spectra,
                                                   const int rows, const int itemBits) {
  using T = Tile<float, Q>;
  const T tile(itemBits, Neighbours::Points);
  const int firstRow = blockIdx.x << itemBits;
  const int row = firstRow + T::itemInFrequency();
  const float2* points =
      scratch + (std::int64_t{row} * gridDim.y + blockIdx.y) * T::kPoints + tile.firstPoint();
  float2 v[kHeld];
  unroll<kHeld>([&]<int R> { v[R] = points[R * T::kTeam]; });
  const float shift = (static_cast<float>(row) + kRightAngle<float>) / static_cast<float>(rows);
  shiftedDft(v, shift);
  tile.finishForward(v, shift, [] {});

  const int firstBin = tile.regroupBins(v);
  float2* bins = spectra + (std::int64_t{blockIdx.y} * T::kPoints + firstBin) * rows + firstRow +
                 (threadIdx.x & ((1 << itemBits) - 1));
  unroll<kHeld>([&]<int R> { bins[std::int64_t{rows} * (R * T::kTeam)] = v[R]; });
}

constexpr int kRowBits = 3;

}  // namespace

std::optional<Shape> orderedShapeOn(const Stream& stream, int points) {
  for (const int rows : {512, 128, 32}) {
    const int rowPoints = points / rows;
    if (rowPoints < 1024 || rowPoints > 4096) continue;
    // Fewer rows than fill a sector of memory would lose all that is gained.
    if (tileBlocks(stream, Precision::Single, kRowBits, rowPoints).itemBits >= 2)
      return Shape{rows, rowPoints};
  }
  return std::nullopt;
}

cudaError_t launchOrderedSpectra(const Stream& stream, const Pass& pass) {
  const Shape& shape = pass.shape;
  const auto segments = static_cast<unsigned>(pass.segments);
  const cudaError_t result = launchColumns<float>(stream, pass, pieceOf(pass, 0, segments), false);
  if (result != cudaSuccess) return result;
  const Blocks blocks = tileBlocks(stream, Precision::Single, kRowBits, shape.rowPoints);
  auto* kernel = shape.rowPoints == 1024   ? transformRows<1>
                 : shape.rowPoints == 2048 ? transformRows<2>
                                           : transformRows<4>;
  return launch(kernel, blocks.gridOf(dim3(shape.rows >> blocks.itemBits, segments)), stream,
                static_cast<const float2*>(pass.scratch), static_cast<float2*>(pass.spectra.kept),
                shape.rows, blocks.itemBits);
}

}  // namespace cudadsp::kernels::convolution
