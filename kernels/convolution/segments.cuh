// A pass on a card. A shape of one row takes one kernel. A longer segment is a matrix, and takes
// three: its columns go to the scratch memory, its rows are convolved there, and its columns
// return.
#pragma once

#include <array>

#include "kernels/convolution/tile.cuh"

namespace cudadsp::kernels::convolution {

// What a block asks the L2 cache for, halfway through: as much input as it takes in itself, for a
// block that starts a little later.
struct Prefetch {
  const std::byte* start = nullptr;
  std::int64_t segmentBytes = 0;
  std::int64_t channelBytes = 0;
  unsigned bytes = 0;
  unsigned blocksAhead = 0;
  unsigned endBlock = 0;

  CUDADSP_DEVICE void issue([[maybe_unused]] int itemBits,
                            [[maybe_unused]] unsigned channels) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (threadIdx.x != 0 || blockIdx.x + blocksAhead >= endBlock) return;
    const unsigned item = (blockIdx.x + blocksAhead) << itemBits;
    const auto address = reinterpret_cast<std::uintptr_t>(start + item / channels * segmentBytes +
                                                          item % channels * channelBytes);
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address / 16 * 16), "r"(bytes));
#endif
  }
};

template <class T, class P, class Operation>
CUDADSP_DEVICE void combineBins(P* v, const void* table, std::int64_t index, Operation operation) {
  const auto* packs = static_cast<const Pack<fft::RealOf<P>>*>(table) + T::firstPackOf(index);
  unroll<T::kPacks>([&]<int I> {
    P other[T::kPacked];
    unpack(__ldg(packs + I * T::kTeam), other);
    unroll<T::kPacked>(
        [&]<int J> { v[I * T::kPacked + J] = operation(v[I * T::kPacked + J], other[J]); });
  });
}

// Returns whether anything is to come out. Then v holds its bins, swapped.
template <class T, class P>
CUDADSP_DEVICE bool workOnBins(const Spectra& spectra, unsigned channels, unsigned item, int rows,
                               int row, bool keeps, P* v) {
  const std::int64_t channel = item % channels;
  if (spectra.kept != nullptr && keeps) {
    const std::int64_t slot = (spectra.firstSlot + item / channels) % spectra.slots;
    auto* kept = static_cast<Pack<fft::RealOf<P>>*>(spectra.kept) +
                 T::firstPackOf((slot * channels + channel) * rows + row);
    unroll<T::kPacks>([&]<int I> { kept[I * T::kTeam] = packOf(v + I * T::kPacked); });
  }
  if (spectra.responses == nullptr) return false;
  combineBins<T>(v, spectra.responses, (spectra.ownResponses ? channel : 0) * rows + row,
                 [](P a, P b) { return swapped(a * b); });
  if (spectra.addends != nullptr) {
    combineBins<T>(v, spectra.addends, channel * rows + row,
                   [](P a, P b) { return a + swapped(b); });
  }
  return true;
}

// A block takes 2^itemBits whole segments, or one row from the scratch memory.
template <class Real, int Q>
__global__ __launch_bounds__(mostThreads(sizeof(Point<Real>)),
                             1) void convolveRows(const Source source, const Marks marks,
                                                  const Spectra spectra, const Sink sink,
                                                  const Piece piece, const Prefetch prefetch) {
  using T = Tile<Real, Q>;
  const T tile(piece.itemBits);
  const bool whole = piece.scratch == nullptr;
  const unsigned row = whole ? 0 : blockIdx.x / piece.items;
  const unsigned first = (blockIdx.x - row * piece.items) << piece.itemBits;
  // Threads beyond the last item work on it too, and store nothing.
  const auto itemAt = [&](int index) {
    return piece.firstItem + min(first + index, piece.items - 1);
  };
  const unsigned item = itemAt(tile.itemInTime());
  const Strand strand = strandOf(source, T::kPoints, item, tile.firstPoint(), T::kTeamBits, kHeld);
  const auto ownScratch = [&] {
    return static_cast<Point<Real>*>(piece.scratch) + std::int64_t{blockIdx.x} * T::kPoints +
           threadIdx.x;
  };

  Point<Real> v[kHeld];
  Real shift = kRightAngle<Real>;
  if (whole) {
    loadAndBegin<true>(source, marks, strand, piece.plainInput.holds(item), tile.slots(), v);
  } else {
    const Point<Real>* points = ownScratch();
    unroll<kHeld>([&]<int R> { v[R] = loadOnce(points + R * T::kTeam); });
    shift = (static_cast<Real>(row) + shift) / static_cast<Real>(piece.shape.rows);
    shiftedDft(v, shift);
  }
  tile.finishForward(v, shift, [&] { prefetch.issue(piece.itemBits, source.signal.channels); });
  if (!workOnBins<T>(spectra, source.signal.channels, itemAt(T::itemInFrequency()),
                     piece.shape.rows, row, first + T::itemInFrequency() < piece.items, v)) {
    return;
  }
  tile.inverse(v);
  if (!whole) {
    Point<Real>* points = ownScratch();
    unroll<kHeld>([&]<int R> { storeOnce(points + R * T::kTeam, v[R]); });
  } else if (first + tile.itemInTime() < piece.items) {
    undoRightAngle(v, static_cast<Real>(tile.firstPoint()) / T::kTeam, Real{1} / T::kPoints);
    store<true>(source, sink, strand, piece.plainOutput.holds(item), tile.slots(), v);
  }
}

// Columns of 32 x Q points, from the signal to the scratch memory or back. The grid is neighbouring
// items, then points, then further items. Thread q of a column holds its rows q + r Q.
template <class Real, int Q>
__global__ __launch_bounds__(mostThreads(sizeof(Point<Real>)),
                             1) void transformColumns(const Source source, const Marks marks,
                                                      const Sink sink, const Piece piece,
                                                      const int stepBits, const bool back) {
  const int columns = blockDim.x / Q;
  const int column = threadIdx.x & (columns - 1);
  const int q = threadIdx.x / columns;
  const int rowPoints = piece.shape.rowPoints;
  const unsigned wanted = ((blockIdx.z * gridDim.x + blockIdx.x) << piece.itemBits) +
                          (column & ((1 << piece.itemBits) - 1));
  const unsigned index = min(wanted, piece.items - 1);
  const int point = (blockIdx.y * columns + column) >> piece.itemBits;
  const Strand strand = strandOf(source, piece.shape.points(), piece.firstItem + index,
                                 q * rowPoints + point, stepBits, kHeld);
  const Slots<Real> slots{dynamicShared<Point<Real>>() + threadIdx.x * kColumnPitch, 1};
  Point<Real>* points = static_cast<Point<Real>*>(piece.scratch) +
                        (std::int64_t{q} * piece.items + index) * rowPoints + point;
  const auto stride = static_cast<int>(Q * piece.items * rowPoints);

  Point<Real> v[kHeld];
  Real shift = kRightAngle<Real>;
  if (back) {
    unroll<kHeld>([&]<int R> { v[R] = points[std::int64_t{stride} * R]; });
    shift = static_cast<Real>(point) / static_cast<Real>(rowPoints);
    shiftedDft(v, shift);
  } else {
    loadAndBegin<false>(source, marks, strand, piece.plainInput.holds(piece.firstItem + index),
                        slots, v);
  }
  if constexpr (Q > 1) {
    unroll<kHeld>([&]<int K> { slots[K] = v[K]; });
    __syncthreads();
    const Point<Real>* own = dynamicShared<Point<Real>>() + column * kColumnPitch + q;
    const Shift<Q, Real> second((static_cast<Real>(q) + shift) / kHeld);
    unroll<kHeld / Q>([&]<int B> {
      Point<Real> bins[Q];
      unroll<Q>([&]<int R> { bins[R] = own[R * columns * kColumnPitch + B * Q]; });
      second.template transform<B * Q>(bins);
      unroll<Q>([&]<int R> { v[B + R * (kHeld / Q)] = bins[R]; });
    });
    if (back) __syncthreads();  // the slots may be written again
  }
  if (wanted != index) return;
  if (back) {
    undoRightAngle(v, (static_cast<Real>(q) + shift) / Q,
                   1 / static_cast<Real>(piece.shape.points()));
    store<false>(source, sink, strand, piece.plainOutput.holds(piece.firstItem + index), slots, v);
  } else {
    unroll<kHeld>([&]<int R> { points[std::int64_t{stride} * R] = v[R]; });
  }
}

inline Prefetch prefetchFor(const Stream& stream, const Pass& pass, const Piece& piece,
                            const Blocks& blocks) {
  if (!stream.bulkCopies) return {};
  const int pointBytes = 2 * realBytes(pass.precision);
  // A whole wave of blocks ahead, the data no longer stays in the cache.
  const unsigned ahead = stream.multiprocessors * mostThreads(pointBytes) / blocks.threads * 3 / 5;
  const Source& source = pass.source;
  const std::int64_t channels = source.signal.channels;
  if (piece.scratch != nullptr) {
    const unsigned bytes = piece.shape.rowPoints * pointBytes;
    return {static_cast<const std::byte*>(piece.scratch),
            channels * bytes,
            bytes,
            bytes,
            ahead,
            piece.items * piece.shape.rows};
  }
  const SampleView& samples = source.signal.samples;
  const std::int64_t first = source.start + source.length - source.hop;
  const std::int64_t lanes = samples.lanesPerChannel();
  const bool dense = samples.frameStride == lanes * neighboursIn(samples, source.signal.channels);
  if (source.up > 1 || first < 0 || first > source.signal.frames || !dense) return {};
  const std::int64_t hopBytes = source.hop * sampleBytes(samples.type);
  const std::int64_t inside =
      std::min<std::int64_t>((source.signal.frames - first) / source.hop, pass.segments);
  return {
      samples.from(first).data,
      hopBytes * samples.frameStride,
      samples.isTimeMajor() ? hopBytes * lanes : samples.channelStride * sampleBytes(samples.type),
      static_cast<unsigned>((hopBytes * lanes << piece.itemBits) / 16 * 16),
      ahead,
      static_cast<unsigned>(inside * channels >> piece.itemBits)};
}

template <class Real>
cudaError_t launchRows(const Stream& stream, const Pass& pass, Piece piece) {
  const fir::Signal& signal = pass.source.signal;
  const int neighbours =
      piece.scratch != nullptr ? 1 : neighboursIn(signal.samples, signal.channels);
  // A few items are done sooner if they spread over the card.
  const int itemBits = std::min<int>(
      itemBitsFor(2 * kSectorBytes, {pass.precision, signal.samples.complex}, neighbours),
      std::bit_width((piece.items - 1) / stream.multiprocessors));
  const Blocks blocks = tileBlocks(stream, pass.precision, itemBits, piece.shape.rowPoints);
  piece.itemBits = blocks.itemBits;
  // A block of double has half the threads, so it is never offered the last size.
  const std::array kernels{convolveRows<Real, 1>, convolveRows<Real, 2>, convolveRows<Real, 4>,
                           convolveRows<Real, 8>, convolveRows<Real, 64 / sizeof(Real)>};
  auto* kernel =
      kernels.at(std::countr_zero(static_cast<unsigned>(piece.shape.rowPoints / (kHeld * kHeld))));
  const unsigned count = (((piece.items - 1) >> blocks.itemBits) + 1) * piece.shape.rows;
  return launch(kernel, blocks.gridOf(count), stream, pass.source, pass.marks, pass.spectra,
                pass.sink, piece, prefetchFor(stream, pass, piece, blocks));
}

template <class Real>
cudaError_t launchColumns(const Stream& stream, const Pass& pass, Piece piece, bool back) {
  const fir::Signal& signal = pass.source.signal;
  const int neighbours = neighboursIn(back ? pass.sink.values : signal.samples, signal.channels);
  const int team = piece.shape.rows / kHeld;
  const Blocks blocks =
      columnBlocks(stream, {pass.precision, signal.samples.complex}, neighbours, piece.shape.rows);
  piece.itemBits = blocks.itemBits;
  const unsigned groups = ((piece.items - 1) >> blocks.itemBits) + 1;
  const unsigned abreast = std::min<unsigned>(((neighbours - 1) >> blocks.itemBits) + 1, groups);
  const dim3 grid(abreast, (piece.shape.rowPoints << blocks.itemBits) / (blocks.threads / team),
                  (groups - 1) / abreast + 1);
  auto* kernel = team == 1   ? transformColumns<Real, 1>
                 : team == 4 ? transformColumns<Real, 4>
                             : transformColumns<Real, 16>;
  return launch(kernel, blocks.gridOf(grid), stream, pass.source, pass.marks, pass.sink, piece,
                std::countr_zero(static_cast<unsigned>(team * piece.shape.rowPoints)), back);
}

template <class Real>
cudaError_t launchSegments(const Stream& stream, const Pass& pass) {
  const auto items = static_cast<unsigned>(pass.items());
  if (pass.shape.rows == 1) return launchRows<Real>(stream, pass, pieceOf(pass, 0, items));
  cudaError_t result = cudaSuccess;
  for (unsigned first = 0; first < items && result == cudaSuccess; first += pass.scratchItems) {
    const Piece piece = pieceOf(pass, first, std::min<unsigned>(items - first, pass.scratchItems));
    result = launchColumns<Real>(stream, pass, piece, false);
    if (result == cudaSuccess) result = launchRows<Real>(stream, pass, piece);
    if (result == cudaSuccess && pass.spectra.responses != nullptr) {
      result = launchColumns<Real>(stream, pass, piece, true);
    }
  }
  return result;
}

}  // namespace cudadsp::kernels::convolution
