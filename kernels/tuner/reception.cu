#include <algorithm>

#include "kernels/common/for_each.cuh"
#include "kernels/common/prefetch.cuh"
#include "kernels/convolution/tile.cuh"
#include "kernels/tuner/spoiling.h"

namespace cudadsp::kernels::tuner {
namespace {

using convolution::kHeld;
using convolution::loadOnce;
using convolution::Pack;
using convolution::Point;
using convolution::swapped;
using fft::operator*;

// exp(i pi angle), for an angle from -2 to 2.
template <class Real>
CUDADSP_DEVICE Point<Real> phasorOf(Real angle) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    float2 w;
    __sincosf(angle * std::numbers::pi_v<float>, &w.y, &w.x);
    return w;
  }
#endif
  double2 w;
  sincospi(angle, &w.y, &w.x);
  return {static_cast<Real>(w.x), static_cast<Real>(w.y)};
}

// A warp reads one receiver's weighted bins, swapped. It also asks the L2 cache for those of a
// later segment, which a later block will want.
template <class Real>
CUDADSP_DEVICE void loadBins(const Reception& reception, int segment, int laterSegment,
                             int receiver, Point<Real>* v) {
  const int lane = threadIdx.x % kHeld;
  const int centre = reception.receivers[receiver].bin;
  const int halfWidth = reception.receivers[receiver].halfWidth;
  const auto binAt = [&](int which, int offset) {
    return reinterpret_cast<const Point<Real>*>(reception.spectrumOf<Real>(which)) +
           ((centre + offset) & (reception.schedule.size - 1));
  };
  const Real* weights = reception.responseOf<Real>(receiver) + lane;
  unroll<kHeld>([&]<int R> {
    constexpr int kFirst = R < kHeld / 2 ? R * kHeld : R * kHeld - kPoints;
    v[R] = {};
    if constexpr (kFirst <= kMostHalfWidth && kFirst + kHeld > -kMostHalfWidth) {
      const bool weighted = kFirst < 0 ? kFirst + lane >= -halfWidth : kFirst + lane <= halfWidth;
      const Point<Real> bin = weighted ? loadOnce(binAt(segment, kFirst + lane)) : Point<Real>{};
      const Real weight = weighted ? loadOnce(weights + R * kHeld) : 0;
      v[R] = {weight * bin.y, weight * bin.x};
    }
  });
  constexpr int kLine = 128 / sizeof(Point<Real>);
  if (laterSegment >= reception.segments) return;
  for (int offset = lane * kLine - halfWidth; offset <= halfWidth; offset += kHeld * kLine) {
    prefetchToL2(binAt(laterSegment, offset));
  }
}

template <class Real>
CUDADSP_DEVICE Stencil<Real> loadStencil(const Reception& reception, int output) {
  constexpr int kPacks = sizeof(Stencil<Real>) / sizeof(Pack<Real>);
  Pack<Real> packs[kPacks];
  unroll<kPacks>([&]<int I> {
    packs[I] = __ldg(static_cast<const Pack<Real>*>(reception.stencils) + output * kPacks + I);
  });
  Stencil<Real> stencil;
  memcpy(&stencil, packs, sizeof stencil);
  return stencil;
}

template <class Real>
CUDADSP_DEVICE Point<Real> weighPoints(const Stencil<Real>& stencil, const Point<Real>* points,
                                       int pitch) {
  const Point<Real>* starts[] = {points + stencil.firstPoints[0] * pitch,
                                 points + stencil.firstPoints[1] * pitch};
  Point<Real> sum{};
  unroll<Stencil<Real>::kWidth>(
      [&]<int I> { sum = fft::scaleAdd(stencil.weights[I], starts[I % 2][I * pitch], sum); });
  return sum;
}

// Of a block. With half of a multiprocessor each, one block reads while the other computes.
constexpr int mostReceivers(int realBytes) { return 32 / realBytes; }

// A block takes one segment of 2^itemBits receivers. Neighbouring blocks share the segment.
template <class Real>
__global__ __launch_bounds__(convolution::mostThreads(sizeof(Point<Real>)),
                             1) void receive(const Reception reception, const int itemBits,
                                             const unsigned blocksPerSegment,
                                             const int segmentsAhead) {
  using T = convolution::Tile<Real, kPoints / (kHeld * kHeld)>;
  const T tile(itemBits);
  const int segment = blockIdx.x / blocksPerSegment;
  const int firstReceiver = blockIdx.x % blocksPerSegment << itemBits;
  const auto receiverAt = [&](int item) {
    return min(firstReceiver + item, reception.receiverCount - 1);
  };
  const Receiver receiver = reception.receivers[receiverAt(tile.itemInTime())];
  Point<Real> v[kHeld];
  loadBins<Real>(reception, segment, segment + segmentsAhead, receiverAt(T::itemInFrequency()), v);
  const Real angle = reception.angleAt<Real>(segment, receiver);
  const auto drift = static_cast<Real>(-2 * receiver.residue);
  const int first = reception.schedule.firstOutputOf(segment) + tile.firstPoint();
  const int end = reception.schedule.firstOutputOf(segment + 1);
  tile.inverse(v);

  // The points now go to [point][receiver].
  Point<Real>* points = dynamicShared<Point<Real>>();
  __syncthreads();
  unroll<kHeld>([&]<int R> { points[threadIdx.x + (R * kHeld << itemBits)] = swapped(v[R]); });
  __syncthreads();
  if (firstReceiver + tile.itemInTime() >= reception.receiverCount) return;

  const auto interpolate = [&]<class Value>(Value* values, int pitch) {
    // A batch's stencils are all read before the first is used.
    constexpr int kBatch = 16 / sizeof(Real);
    const int stride = kHeld * reception.channels;
    values += std::int64_t{first} * reception.channels + receiver.channel;
    for (int output = first; output < end; output += kBatch * kHeld, values += kBatch * stride) {
      Stencil<Real> stencils[kBatch];
      unroll<kBatch>([&]<int B> {
        stencils[B] = loadStencil<Real>(reception, min(output + B * kHeld, end - 1));
      });
      unroll<kBatch>([&]<int B> {
        const Point<Real> sum = weighPoints(stencils[B], points + tile.itemInTime(), pitch) *
                                phasorOf(angle + drift * stencils[B].time);
        if (output + B * kHeld < end) values[std::int64_t{stride} * B] = {sum.x, sum.y};
      });
    }
  };
  if (reinterpret_cast<std::uintptr_t>(reception.output) % sizeof(Point<Real>) != 0) {
    interpolate(static_cast<NumberPair<Real>*>(reception.output), 1 << itemBits);
  } else if (1 << itemBits == mostReceivers(sizeof(Real))) {
    interpolate(static_cast<Point<Real>*>(reception.output), mostReceivers(sizeof(Real)));
  } else {
    interpolate(static_cast<Point<Real>*>(reception.output), 1 << itemBits);
  }
}

__global__ void spoilOutputs(const Spoiling spoiling) {
  const unsigned long long count =
      spoil(spoiling, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
  addToTally(spoiling.signal.tally->nonFinite, count);
}

}  // namespace

cudaError_t launchReception(const Stream& stream, const Reception& reception) {
  const int wanted =
      std::min(reception.receiverCount, mostReceivers(realBytes(reception.precision)));
  const convolution::Blocks blocks =
      convolution::tileBlocks(stream, reception.precision, std::bit_width(wanted - 1U), kPoints);
  const unsigned perSegment = ((reception.receiverCount - 1) >> blocks.itemBits) + 1;
  const int ahead = stream.multiprocessors * 256 / blocks.threads / perSegment + 1;
  return launch(reception.precision == Precision::Double ? receive<double> : receive<float>,
                blocks.gridOf(perSegment * reception.segments), stream, reception, blocks.itemBits,
                perSegment, ahead);
}

cudaError_t launchPass(const Stream& stream, const Spoiling& spoiling) {
  const Reception& reception = spoiling.reception;
  const std::int64_t items = std::int64_t{reception.schedule.outputs} * reception.receiverCount;
  return launch(spoilOutputs,
                convolution::spoilingGrid(std::max(items, spoiling.countedFrames), stream), stream,
                spoiling);
}

}  // namespace cudadsp::kernels::tuner

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::tuner::MakeStencil<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::tuner::MakeStencil<double>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::tuner::GatherSegments<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::tuner::GatherSegments<double>);
