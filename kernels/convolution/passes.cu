// The two simple kernels, and what the card offers.
#include <algorithm>

#include "kernels/convolution/spoiling.h"
#include "kernels/convolution/tile.cuh"

namespace cudadsp::kernels::convolution {
namespace {

constexpr unsigned kThreads = 128;

// The grid is packs of bins, then channels.
template <class Real>
__global__ void addPast(const PastSum sum) {
  constexpr int kPacked = Tile<Real, 1>::kPacked;
  const int blocksPerChannel = sum.points / (kThreads * kPacked);
  const int channel = blockIdx.x / blocksPerChannel;
  const int pack = blockIdx.x % blocksPerChannel * kThreads + threadIdx.x;
  const auto read = [pack](const void* table, std::int64_t start, Point<Real>* v) {
    unpack(__ldg(static_cast<const Pack<Real>*>(table) + start / kPacked + pack), v);
  };
  Pack<Real>& stored =
      static_cast<Pack<Real>*>(sum.sums)[std::int64_t{channel} * sum.points / kPacked + pack];
  Point<Real> total[kPacked] = {};
  if (sum.begun) unpack(stored, total);
#pragma unroll 4
  for (int age = sum.oldest; age >= sum.youngest; --age) {
    Point<Real> bins[kPacked];
    Point<Real> gains[kPacked];
    read(sum.spectra, sum.spectrumAt(age, channel), bins);
    read(sum.responses, sum.responseAt(age, channel), gains);
    unroll<kPacked>([&]<int I> { total[I] = total[I] + bins[I] * gains[I]; });
  }
  stored = packOf(total);
}

__global__ void spoilOutputs(const fir::Signal signal, const Marks marks, const Sink sink,
                             const int tapCount, const int up) {
  const unsigned long long count =
      spoil(signal, marks, sink, tapCount, up, blockIdx.x * blockDim.x + threadIdx.x,
            gridDim.x * blockDim.x);
  if (signal.tally != nullptr) addToTally(signal.tally->nonFinite, count);
}

// What it costs to read and write only a few bytes of each frame: nothing for whole frames, and one
// unit for each further piece of a line of the cache.
double scatterOf(fir::ValueType type, int neighbours, const Blocks& blocks) {
  const int frameBytes = neighbours * type.bytes();
  const int pieceBytes = type.bytes() << blocks.itemBits;
  if (pieceBytes >= frameBytes) return 0;
  const double pieces = std::min(frameBytes, 4 * kSectorBytes) / static_cast<double>(pieceBytes);
  return (pieces - 1 + (pieceBytes < kSectorBytes / 2 ? 3.5 : 0)) *
         (frameBytes % kSectorBytes == 0 ? 1 : 2.5);
}

}  // namespace

// Measured on an H100. Only the ratios matter.
Offers offersOn(const Stream& stream, fir::ValueType type, int neighbours) {
  constexpr double kLaunch = 3000;
  const double width = type.precision == Precision::Double ? 2 : 1;
  Offers offers{{}, kLaunch, 0.006 * width};
  for (int doublings = 0; doublings <= 4; ++doublings) {
    const int points = 1024 << doublings;
    const Blocks tile =
        tileBlocks(stream, type.precision, itemBitsFor(2 * kSectorBytes, type, neighbours), points);
    if (tile.threads == 0) break;
    const double share = tile.threads * width / 512;  // of a multiprocessor
    const double perPoint =
        4.8 + 0.3 * doublings + 0.4 * share + 0.55 * scatterOf(type, neighbours, tile);
    offers.shapes.push_back({{1, points}, 2 * kLaunch + 6000 * share, 1e-3 * width * perPoint});
    for (const int rows : {32, 128, 512}) {
      const double scatter =
          scatterOf(type, neighbours, columnBlocks(stream, type, neighbours, rows));
      offers.shapes.push_back(
          {{rows, points},
           6 * kLaunch,
           1e-3 * width * (16.5 + 1e-4 * points + 2e-3 * rows + 1.5 * scatter)});
    }
  }
  return offers;
}

cudaError_t launchPastSum(const Stream& stream, const PastSum& sum) {
  return visitReal(sum.precision, [&]<class Real>(Real) {
    const unsigned blocks = sum.points / (kThreads * Tile<Real, 1>::kPacked) * sum.channels;
    return launch(addPast<Real>, {blocks, kThreads}, stream, sum);
  });
}

cudaError_t launchPass(const Stream& stream, const Spoiling& spoiling) {
  const std::int64_t items = spoiling.sink.outputs * spoiling.sink.down * spoiling.signal.channels;
  return launch(spoilOutputs, spoilingGrid(items, stream), stream, spoiling.signal, spoiling.marks,
                spoiling.sink, spoiling.tapCount, spoiling.up);
}

}  // namespace cudadsp::kernels::convolution
