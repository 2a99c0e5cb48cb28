// A filter of any ratio as a Band. A block multiplies one matrix by a tile of 128 lanes, which are
// any mixture of laps and channels, so that any count of channels fills it.
#include <bit>

#include "kernels/fir/band_products.cuh"
#include "kernels/fir/launches.h"
#include "kernels/fir/single_output.cuh"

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
  // Such that few meet in a bank, along a row and along a column.
  static constexpr int kOutputPitch = kWarpColumns<Value> + (kIsComplex<Value> ? 5 : 9);
  static_assert(kBandThreads / 32 * Products::kSlots * kOutputPitch * sizeof(Value) <= kBytes);

  static CUDADSP_DEVICE std::byte* stage(unsigned round) {
    return dynamicShared<std::byte>() + round % kStages * kStageBytes;
  }
  static CUDADSP_DEVICE std::byte* matrix(unsigned round) {
    return dynamicShared<std::byte>() + kStages * kStageBytes +
           round % (kStages + 1) * kMatrixBytes;
  }
  static CUDADSP_DEVICE Value* warpOutputs() {
    return dynamicShared<Value>() + threadIdx.x / 32 * Products::kSlots * kOutputPitch;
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
        if (kCopies == 1 || hasHalf(job, row, 2 * I / kCopies))
          copier.template start<I>(threadIdx.x + I * kBandThreads);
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
    unroll<kQuadColumns<Value>>([&]<int C> {
#pragma unroll
      for (int i = 0; i < kOwnRows; ++i) {
        if constexpr (kIsComplex<Value>) {
          samples[2 * C][i] = values[C][i].re;
          samples[2 * C + 1][i] = values[C][i].im;
        } else {
          samples[C][i] = values[C][i];
        }
      }
    });
    products.add(samples, integers, Memory::matrix(round), job, round * kRoundRows);
  }
}

// As [output][column of the warp].
template <class Products, class Value>
CUDADSP_DEVICE void layOut(const DirectSum& sum, const Products& products) {
  using Memory = Shared<Products, Value>;
  constexpr int kOwnSlots = Products::kSlots / kQuad;
  constexpr int kStep = kQuad * Memory::kOutputPitch;
  RealOf<Value> sums[kQuadLanes][kOwnSlots];
  products.finish(sums);
  unroll<kQuadColumns<Value>>([&]<int C> {
    Value* target = Memory::warpOutputs() + threadIdx.x % kQuad * Memory::kOutputPitch +
                    ownColumn<Value>(C) % kWarpColumns<Value>;
    if constexpr (kIsComplex<Value>) {
      const auto& re = sums[2 * C];
      const auto& im = sums[2 * C + 1];
      if (sum.complexTaps) {
        unroll<kOwnSlots / 2>([&]<int J> {
          target[J * kStep] = {re[2 * J] - im[2 * J + 1], re[2 * J + 1] + im[2 * J]};
        });
      } else {
        unroll<kOwnSlots>([&]<int J> { target[J * kStep] = {re[J], im[J]}; });
      }
    } else {
      unroll<kOwnSlots>([&]<int J> { target[J * kStep] = sums[C][J]; });
    }
  });
}

// Which of its group's outputs a column has to store, and where.
struct Span {
  std::int64_t firstOutput;
  int channel;
  int begin;
  int end;

  CUDADSP_DEVICE Span(const DirectSum& sum, const BandJob& job, const Tile& tile, int index) {
    const Band& band = job.band;
    const Tile::Column column = tile.column(job.tiling, index);
    const int before = tile.group * band.groupOutputs;
    firstOutput = (tile.firstLap + column.lap) * band.lapOutputs + (before - job.laps.skipped);
    channel = tile.channelOf(job.tiling, column);
    const int count = column.exists ? min(band.groupOutputs, band.lapOutputs - before) : 0;
    begin = static_cast<int>(std::clamp<std::int64_t>(-firstOutput, 0, count));
    end = static_cast<int>(std::clamp<std::int64_t>(sum.outputs - firstOutput, 0, count));
  }
};

// Stores the warp's finite outputs, with 2^job.abreast threads across columns that lie side by side
// and the rest along them. Returns whether any others are left.
template <class Stored, class Memory, class Value>
CUDADSP_DEVICE bool storeFinite(const DirectSum& sum, const BandJob& job, const Span& span,
                                const Value* outputs) {
  using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
  const auto address =
      reinterpret_cast<std::uint64_t>(outputAt<Stored>(sum, span.firstOutput, span.channel));
  const int frameStride = static_cast<int>(sum.output.frameStride) / kLanesOf<Value>;
  const int along = 32 >> job.abreast;
  const int first = threadIdx.x % 32 >> job.abreast;
  unsigned clips = 0;
  bool spoiled = false;
#pragma unroll 1
  for (int column = threadIdx.x & ((1 << job.abreast) - 1); column < kWarpColumns<Value>;
       column += 1 << job.abreast) {
    const int range = __shfl_sync(~0U, span.begin << 16 | span.end, column);
    int output = (range >> 16) + first;
    auto* target = reinterpret_cast<Sample*>(__shfl_sync(~0U, address, column)) +
                   std::int64_t{output} * frameStride;
    const Value* source = outputs + output * Memory::kOutputPitch + column;
#pragma unroll 2
    for (; output < (range & 0xffff);
         output += along, source += along * Memory::kOutputPitch, target += along * frameStride) {
      const Value value = static_cast<RealOf<Value>>(job.scale) * *source;
      spoiled |= !isFinite(value);
      if (isFinite(value)) *target = toStored<Stored>(value, clips);
    }
  }
  addToTally(sum.tally->clipped, clips);
  return spoiled;
}

// Of two real channels in a column, the one that is finite keeps its sum.
template <class Value>
CUDADSP_DEVICE void storeSpoiled(const DirectSum& sum, std::int64_t output, int channel,
                                 Value value) {
  using Real = RealOf<Value>;
  Real lanes[kLanesOf<Value>];
  memcpy(lanes, &value, sizeof value);
#pragma unroll 1
  for (int lane = 0; lane < kLanesOf<Value>; lane += sum.type.numbers()) {
    const Real own = lane == 0 ? lanes[0] : lanes[kLanesOf<Value> - 1];
    const bool keeps = !sum.type.complex && isFinite(own);
    finishOutput(
        sum, output, channel + lane,
        keeps ? Complex<Real>{own, 0} : sumProducts<Real>(sum, output, channel + lane, 0, 1));
  }
}

template <class Products, class Value>
__global__ void __launch_bounds__(kBandThreads, Products::kBlocksPerMultiprocessor)
    sumBand(const DirectSum sum, const BandJob job, const Turns<Value, kOwnRows> turns) {
  using Memory = Shared<Products, Value>;
  constexpr int kColumns = kWarpColumns<Value>;
  const Tile tile(sum, job);
  Products products;
  multiply(sum, job, tile, turns, products);
  __syncthreads();
  layOut<Products, Value>(sum, products);
  __syncwarp();

  const Value* outputs = Memory::warpOutputs();
  const int column = threadIdx.x % kColumns;
  const Span span(sum, job, tile, threadIdx.x / 32 * kColumns + column);
  bool spoiled = false;
  visitOutput<RealOf<Value>>(sum, [&]<class Stored>(Stored) {
    spoiled = storeFinite<Stored, Memory>(sum, job, span, outputs);
  });
  if (!__any_sync(~0U, spoiled)) return;
#pragma unroll 1
  for (int i = span.begin + threadIdx.x % 32 / kColumns; i < span.end; i += 32 / kColumns) {
    const Value value =
        static_cast<RealOf<Value>>(job.scale) * outputs[i * Memory::kOutputPitch + column];
    if (!isFinite(value)) storeSpoiled(sum, span.firstOutput + i, span.channel, value);
  }
}

bool movesInPairs(const SampleView& view) {
  return view.isTimeMajor() && view.frameStride % 2 == 0 &&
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
