// A filter of any ratio as a Band. A block multiplies one matrix by a tile of 128 lanes, which are
// any mixture of laps and channels, so that any count of channels fills it.
#include <bit>

#include "kernels/fir/band_output.cuh"
#include "kernels/fir/band_products.cuh"
#include "kernels/fir/launches.h"

namespace cudadsp::kernels::fir {
namespace {

// Shared memory holds a ring of stages of samples, and a ring of the matrix's rounds that is one
// longer. In the end it holds each warp's outputs.
template <class Products, class Value>
struct Shared {
  static constexpr int kStages = sizeof(RealOf<Value>) == 4 ? 2 : 1;
  static constexpr int kStageBytes = TileReader<Value>::kStageBytes;
  static constexpr int kMatrixBytes = kRoundRows * Products::kSlots * sizeof(RealOf<Value>);
  static constexpr int kBytes = kStages * kStageBytes + (kStages + 1) * kMatrixBytes;
  static_assert(TileWriter<Value, Products::kSlots>::kSharedBytes <= kBytes);

  static CUDADSP_DEVICE std::byte* stage(unsigned round) {
    return dynamicShared<std::byte>() + round % kStages * kStageBytes;
  }
  static CUDADSP_DEVICE std::byte* matrix(unsigned round) {
    return dynamicShared<std::byte>() + kStages * kStageBytes +
           round % (kStages + 1) * kMatrixBytes;
  }
};

template <class Products, class Value>
CUDADSP_DEVICE void multiply(const DirectSum& sum, const BandJob& job, const Tile& tile,
                             const Turns<Value, kOwnRows>& turns, Products& products) {
  using Memory = Shared<Products, Value>;
  const TileReader<Value> reader(sum.signal, job, tile);
  const auto fetch = [&](unsigned round) {
    const int row = round * kRoundRows;
    if (row < job.rows) {
      reader.startCopies(row, Memory::stage(round));
      const auto* source =
          static_cast<const std::byte*>(job.matrices) +
          std::size_t{tile.matrix * (job.band.rows / unsigned{kRoundRows}) + round} *
              Memory::kMatrixBytes;
      constexpr int kCopies = Memory::kMatrixBytes / (kBandThreads * kPieceBytes);
      const PieceCopier copier(Memory::matrix(round), source);
      unroll<kCopies>([&]<int I> {
        const bool wanted = kCopies == 1 || hasHalf(job, row, 2 * I / kCopies);
        copier.template start<I>(wanted ? threadIdx.x + I * kBandThreads : kNoPiece);
      });
    }
    endCopyGroup();
  };
  unroll<Memory::kStages>([&]<int Round> { fetch(Round); });
#pragma unroll 1
  for (int round = 0; round * kRoundRows < job.rows; ++round) {
    finishCopyGroupsBut<Memory::kStages - 1>();
    __syncthreads();
    Value values[kQuadColumns<Value>][kOwnRows];
    const bool integers = reader.read(round * kRoundRows, Memory::stage(round), turns, values);
    __syncthreads();
    fetch(round + Memory::kStages);
    RealOf<Value> samples[kQuadLanes][kOwnRows];
    unroll<kQuadLanes>([&]<int Lane> {
      constexpr int kLanes = kLanesOf<Value>;
#pragma unroll
      for (int i = 0; i < kOwnRows; ++i)
        samples[Lane][i] = laneOf<Lane % kLanes>(values[Lane / kLanes][i]);
    });
    products.add(samples, integers, Memory::matrix(round), job, round * kRoundRows);
  }
}

template <class Products, class Value>
__global__ void __launch_bounds__(kBandThreads, Products::kBlocksPerMultiprocessor)
    sumBand(const DirectSum sum, const BandJob job, const Turns<Value, kOwnRows> turns) {
  const Tile tile(sum, job);
  Products products;
  multiply(sum, job, tile, turns, products);
  RealOf<Value> sums[kQuadLanes][Products::kSlots / kQuad];
  products.finish(job.scale, sums);
  __syncthreads();
  TileWriter<Value, Products::kSlots>(sum, job, tile).store(sums);
}

bool movesInPairs(const SampleView& view) {
  return view.type != SampleType::S24 && view.isTimeMajor() && view.frameStride % 2 == 0 &&
         reinterpret_cast<std::uintptr_t>(view.data) % (2 * sampleBytes(view.type)) == 0;
}

template <class Visit>
auto visitProducts(const BandForm& form, Visit visit) {
  if (form.precision == Precision::Double)
    return visit(std::type_identity<PlainProducts<double>>{});
  if (form.tensorCores) return visit(std::type_identity<TensorProducts>{});
  return visit(std::type_identity<PlainProducts<float>>{});
}

}  // namespace

int BandForm::slots() const {
  return visitProducts(
      *this, []<class Products>(std::type_identity<Products>) { return Products::kSlots; });
}

BandTable BandForm::table(const std::vector<double>& weights, bool complexTaps) const {
  return visitProducts(*this, [&]<class Products>(std::type_identity<Products>) {
    return Products::table(weights, complexTaps);
  });
}

cudaError_t launchBand(const Stream& stream, const DirectSum& sum, const BandOnCard& onCard) {
  const Band& band = onCard.band;
  const bool channelPairs = !sum.type.complex && sum.signal.channels / sum.tapSets % 2 == 0 &&
                            movesInPairs(sum.signal.samples) && movesInPairs(sum.output);
  const auto rowsFor = [&](std::int64_t outputs) {
    return sum.longestPhase() + static_cast<int>(divideUp((outputs - 1) * sum.down, sum.up));
  };
  const int half = band.groupOutputs / 2;
  const Laps laps(sum, band);
  BandJob job{.band = band,
              .laps = laps,
              .tiling = tilingFor(sum, laps, channelPairs ? 2 : 1),
              .rows = rowsFor(band.groupOutputs),
              .firstHalfEnd = rowsFor(half),
              .secondHalfBegin = static_cast<int>(std::int64_t{half} * sum.down / sum.up),
              .matrices = onCard.matrices,
              .scale = onCard.scale};
  const auto blocks = static_cast<unsigned>(job.tiling.tiles(laps) * band.groups * sum.tapSets);
  return visitProducts(onCard.form, [&]<class Products>(std::type_identity<Products>) {
    const auto launchFor = [&]<class Value>(Value) {
      const unsigned abreast = sum.output.isTimeMajor() ? job.tiling.width.value() : 1;
      job.abreast = std::bit_width(std::clamp<unsigned>(abreast, 4, kWarpColumns<Value>) - 1);
      return launch(sumBand<Products, Value>,
                    {blocks, kBandThreads, Shared<Products, Value>::kBytes}, stream, sum, job,
                    Turns<Value, kOwnRows>(sum.signal.mixer, kQuad));
    };
    using Real = typename Products::Real;
    return sum.type.complex || channelPairs ? launchFor(Complex<Real>{}) : launchFor(Real{});
  });
}

}  // namespace cudadsp::kernels::fir
