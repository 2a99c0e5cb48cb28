// A filter whose taps a thread keeps to itself. The thread makes a stretch of one channel's outputs
// that all have the same phase, so their inputs lie `down` frames apart. It takes the filter in
// parts of kSlideTaps taps that lie as far apart, and slides each part along one batch of samples.
// Several threads may share the parts: they read neighbouring frames, which is what keeps the reads
// of a large decimation together.
#include <algorithm>
#include <bit>

#include "kernels/fir/launches.h"
#include "kernels/fir/single_output.cuh"

namespace cudadsp::kernels::fir {
namespace {

constexpr int kThreads = 128;
constexpr int kPitch = kThreads + 1;
constexpr int kStretchBytes = 128;
// A thread adds this many parts in registers, and those sums in shared memory.
constexpr int kPartsAtOnce = 6;

template <class Value>
constexpr int kStretch = kStretchBytes / sizeof(Value);
template <class Value>
constexpr int kBatchSize = kStretch<Value> + kSlideTaps - 1;
template <class Value>
constexpr int kBlocksPerMultiprocessor = sizeof(RealOf<Value>) == 8 ? 2
                                         : kIsComplex<Value>        ? 3
                                                                    : 4;

// A block's threads are [team][sharer][width], and its stretches [team][width].
struct SlideJob {
  int parts;
  int sharers;
  int width;
  int blockStretches;
};

struct Stretch {
  std::int64_t firstOutput;
  int channel;

  template <int Length>
  static CUDADSP_DEVICE Stretch at(const DirectSum& sum, unsigned index) {
    const unsigned row = index / sum.signal.channels;
    return {std::int64_t{row / sum.up} * Length * sum.up + row % sum.up,
            static_cast<int>(index % sum.signal.channels)};
  }
};

// `frame` and `tap` belong to the part's newest product for the stretch's first output.
template <class Value>
CUDADSP_DEVICE void addPart(const DirectSum& sum, const Turns<Value, kBatchSize<Value>>& turns,
                            std::int64_t frame, int tap, int channel,
                            Value (&sums)[kStretch<Value>]) {
  using Real = RealOf<Value>;
  using Samples = Batch<Value, kBatchSize<Value>>;
  const Real* table = static_cast<const Real*>(sum.taps) + std::int64_t{tap} * sum.tapSets +
                      (sum.tapSets > 1 ? channel : 0);
  const int stride = sum.up * sum.down * sum.tapSets;
  Real taps[kSlideTaps];
  unroll<kSlideTaps>(
      [&]<int I> { taps[kSlideTaps - 1 - I] = __ldg(table + std::int64_t{I} * stride); });
  const Samples batch[]{
      Samples::of(sum.signal, frame - (kSlideTaps - 1) * sum.down, sum.down, channel)};
  Value samples[1][kBatchSize<Value>];
  loadTuned(sum.signal, turns, batch, samples);
  unroll<kSlideTaps>([&]<int I> {
#pragma unroll
    for (int n = 0; n < kStretch<Value>; ++n) sums[n] = sums[n] + taps[I] * samples[0][I + n];
  });
}

// Into every kPitch-th of `totals`.
template <class Value>
CUDADSP_DEVICE void sumParts(const DirectSum& sum, const SlideJob& job,
                             const Turns<Value, kBatchSize<Value>>& turns, const Stretch& stretch,
                             int sharer, Value* totals) {
  const std::int64_t position = sum.position + stretch.firstOutput * sum.down;
  const std::int64_t newest = position / sum.up;
  const auto phase = static_cast<int>(position - newest * sum.up);
#pragma unroll 1
  for (int part = sharer; part < job.parts;) {
    const bool first = part == sharer;
    Value sums[kStretch<Value>] = {};
#pragma unroll 1
    for (int i = 0; i < kPartsAtOnce && part < job.parts; ++i, part += job.sharers) {
      const int age = part + part / sum.down * (kSlideTaps - 1) * sum.down;
      addPart(sum, turns, newest - age, phase + age * sum.up, stretch.channel, sums);
    }
    if (!first) unroll<kStretch<Value>>([&]<int N> { sums[N] = sums[N] + totals[N * kPitch]; });
    unroll<kStretch<Value>>([&]<int N> { totals[N * kPitch] = sums[N]; });
  }
}

template <class Value>
CUDADSP_DEVICE void storeStretches(const DirectSum& sum, const SlideJob& job, const Value* totals) {
  using Real = RealOf<Value>;
  const int own = threadIdx.x % job.blockStretches;
  const int first = threadIdx.x / job.blockStretches;
  const int step = kThreads / job.blockStretches;
  const auto stretch = Stretch::at<kStretch<Value>>(sum, blockIdx.x * job.blockStretches + own);
  if (first >= step || stretch.firstOutput >= sum.outputs) return;
  const int end = divideUp(static_cast<int>(std::min<std::int64_t>(
                               sum.outputs - stretch.firstOutput, kStretch<Value> * sum.up)),
                           sum.up);
  totals += own / job.width * job.sharers * job.width + own % job.width;
  unsigned clips = 0;
  unsigned spoiled = 0;
  visitOutput<Real>(sum, [&]<class Stored>(Stored) {
    using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
    Stored* target = outputAt<Stored>(sum, stretch.firstOutput + first * sum.up, stretch.channel);
    const std::int64_t stride = step * sum.up * sum.output.frameStride;
#pragma unroll 1
    for (int n = first; n < end; n += step, target += stride) {
      Value total = totals[n * kPitch];
      if (job.sharers > 1) {
        for (int i = 1; i < job.sharers; ++i) total = total + totals[n * kPitch + i * job.width];
      }
      if (isFinite(total)) {
        *reinterpret_cast<Sample*>(target) = toStored<Stored>(total, clips);
      } else {
        spoiled |= 1U << n;
      }
    }
  });
  addToTally(sum.tally->clipped, clips);
#pragma unroll 1
  for (std::int64_t output = stretch.firstOutput; spoiled != 0; spoiled >>= 1, output += sum.up) {
    if ((spoiled & 1) != 0) remakeOutput<Real>(sum, output, stretch.channel);
  }
}

template <class Value>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor<Value>)
    slide(const DirectSum sum, const SlideJob job, const Turns<Value, kBatchSize<Value>> turns) {
  Value* totals = dynamicShared<Value>();
  const int row = threadIdx.x / job.width;
  const int own = row / job.sharers * job.width + threadIdx.x % job.width;
  const auto stretch = Stretch::at<kStretch<Value>>(sum, blockIdx.x * job.blockStretches + own);
  if (own < job.blockStretches && stretch.firstOutput < sum.outputs) {
    sumParts(sum, job, turns, stretch, row % job.sharers, totals + threadIdx.x);
  }
  __syncthreads();
  storeStretches(sum, job, totals);
}

std::int64_t stretchesOf(const DirectSum& sum) {
  const int length = kStretchBytes / sum.type.bytes();
  return divideUp(sum.outputs, length * sum.up) * sum.up * sum.signal.channels;
}

// As few sharers as keep a warp's reads together, fill the card and keep each sum short.
SlideJob jobFor(const Stream& stream, const DirectSum& sum) {
  constexpr int kThreadsPerMultiprocessor = 2048;
  const int parts = slideParts(sum.tapCount, sum.up, sum.down);
  const int neighbours = sum.signal.samples.isTimeMajor() ? sum.signal.channels : 1;
  const auto wanted = std::max<std::int64_t>(
      {std::min(32 / neighbours, sum.down),
       divideUp<std::int64_t>(stream.multiprocessors * kThreadsPerMultiprocessor, stretchesOf(sum)),
       divideUp(parts, kPartsAtOnce * kLongestFloatSum / 2)});
  const int most =
      static_cast<int>(std::min<std::uint64_t>(std::bit_ceil<std::uint64_t>(wanted), kThreads));
  const int sharers = divideUp(parts, divideUp(parts, most));
  const int width = std::min(neighbours, kThreads / sharers);
  if (sharers == 1) return {parts, 1, kThreads, kThreads};
  return {parts, sharers, width, kThreads / (sharers * width) * width};
}

}  // namespace

int slideRounds(const Stream& stream, const DirectSum& sum) {
  const SlideJob job = jobFor(stream, sum);
  return divideUp(job.parts, job.sharers);
}

cudaError_t launchSlide(const Stream& stream, const DirectSum& sum) {
  const SlideJob job = jobFor(stream, sum);
  const Grid grid{static_cast<unsigned>(divideUp(stretchesOf(sum), job.blockStretches)), kThreads,
                  kPitch * kStretchBytes};
  return visitValue(sum.type, [&]<class Value>(Value) {
    return launch(slide<Value>, grid, stream, sum, job,
                  Turns<Value, kBatchSize<Value>>(sum.signal.mixer, sum.down));
  });
}

}  // namespace cudadsp::kernels::fir
