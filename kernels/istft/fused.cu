// A block works through a stretch of one channel's frames, a tile at a time. Teams of threads
// transform the tile's frames into shared memory, and the block adds them to a ring of sums in its
// registers. It first repeats the frames that reach into its stretch, so no block needs another.
#include <algorithm>

#include "kernels/istft/frame_transform.cuh"
#include "kernels/istft/launches.h"
#include "kernels/istft/sum_ring.cuh"

namespace cudadsp::kernels {
namespace {

template <int Frames, int MinBlocks, int... Passes>
struct Plan {
  using Fft = Stockham<false, Passes...>;
  static constexpr int kFrames = Frames;  // in a tile
  static constexpr int kMinBlocks = MinBlocks;
  static constexpr int kThreads = Frames * Fft::kTeam;
  static constexpr int kNumbers = 2 * Fft::kPoints;
  static constexpr std::size_t kSharedBytes = sizeof(float2) * Frames * Fft::kPitch;
  static_assert(kSharedBytes <= kPortableSharedBytes);
};

template <class... Plans>
struct PlanList {
  template <class Visit>
  static void find(int frameNumbers, Visit visit) {
    ((Plans::kNumbers == frameNumbers ? visit(Plans{}) : void()), ...);
  }
};

// A real frame is transformed as half as many complex points, so it shares the plan of IQ frames
// of half its size.
using Plans =
    PlanList<Plan<8, 12, 16, 8>, Plan<16, 6, 20, 8>, Plan<16, 4, 20, 10>, Plan<8, 8, 20, 12>,
             Plan<8, 6, 16, 16>, Plan<8, 4, 20, 20>, Plan<4, 6, 20, 24>, Plan<4, 6, 32, 16>,
             Plan<2, 6, 16, 8, 8>, Plan<1, 4, 16, 16, 8>, Plan<1, 2, 16, 16, 16>>;

struct Stretches {
  int frames;    // that each finishes
  int repeated;  // before those
  int ahead;     // from a frame to the one that is prefetched
};

template <class P>
__global__ __launch_bounds__(P::kThreads, P::kMinBlocks) void istft(const FusedIstft job,
                                                                    const Stretches stretches) {
  using Fft = typename P::Fft;
  const Overlap& overlap = job.overlap;
  const auto channel = static_cast<int>(blockIdx.x % overlap.channels);
  const int first = static_cast<int>(blockIdx.x / overlap.channels) * stretches.frames;
  const int begin = std::max(first - stretches.repeated, 0);
  const int end = std::min(first + stretches.frames, static_cast<int>(overlap.frames));
  const int prefetchEnd = stretches.repeated > 0 ? end : static_cast<int>(overlap.frames);
  const auto team = static_cast<int>(threadIdx.x / Fft::kTeam);
  auto* tile = dynamicShared<float2>();

  const FrameTransform<Fft> transform(job, channel, static_cast<int>(threadIdx.x % Fft::kTeam));
  SumRing<P::kNumbers, P::kThreads> ring(overlap, channel, begin == 0);
  for (int start = begin; start < end; start += P::kFrames) {
    const int frame = start + team;
    float2 points[Fft::kHeld];
    float witness = transform.load(std::min(frame, end - 1), points);
    if (stretches.ahead < prefetchEnd - frame) transform.prefetch(frame + stretches.ahead);
    __syncthreads();
    witness += transform.run(points, tile + team * Fft::kPitch);
    if (frame >= first && frame < end) transform.countNonFinite(frame, witness);
    __syncthreads();
    ring.add(reinterpret_cast<const float*>(tile), 2 * Fft::kPitch, start,
             std::min(start + P::kFrames, end), first);
  }
  if (end == overlap.frames) ring.carryOn();
}

// Whole waves of blocks, with stretches long enough that the repeated frames cost little.
template <class P>
Stretches stretchesFor(const Overlap& overlap, const Stream& stream) {
  constexpr int kFramesPerRepeat = 32;
  const int repeated = (overlap.size - 1) / overlap.hop;
  const std::int64_t rows = overlap.frames * overlap.channels;
  const std::int64_t wave = std::int64_t{stream.multiprocessors} * P::kMinBlocks;
  // Without overlap, blocks of one tile balance the card best. Each prefetches for a later one.
  if (repeated == 0)
    return {P::kFrames, 0, static_cast<int>(wave / 2 * P::kFrames / overlap.channels)};
  const std::int64_t waves = rows / (wave * kFramesPerRepeat * (repeated + 1)) + 1;
  const auto wanted = static_cast<int>((rows - 1) / (wave * waves) + 1);
  const int tiles = (wanted + repeated - 1) / P::kFrames + 1;
  return {tiles * P::kFrames - repeated, repeated, P::kFrames};
}

}  // namespace

std::optional<Radices> fusedIstftRadices(int frameNumbers) {
  std::optional<Radices> radices;
  Plans::find(frameNumbers, [&]<class P>(P) { radices = P::Fft::kRadices; });
  return radices;
}

cudaError_t launchFusedIstft(const Stream& stream, const FusedIstft& job) {
  const Overlap& overlap = job.overlap;
  cudaError_t result = cudaErrorInvalidValue;
  Plans::find(overlap.size * overlap.parts, [&]<class P>(P) {
    const Stretches stretches = stretchesFor<P>(overlap, stream);
    const auto blocks = ((overlap.frames - 1) / stretches.frames + 1) * overlap.channels;
    result = launch(istft<P>, {static_cast<unsigned>(blocks), P::kThreads, P::kSharedBytes}, stream,
                    job, stretches);
  });
  return result;
}

}  // namespace cudadsp::kernels
