// A block takes a stretch of one channel. Teams of threads transform a tile's slices into shared
// memory, and the block adds them to a ring of sums in its registers.
#include <algorithm>
#include <array>

#include "kernels/istft/fused.h"
#include "kernels/istft/slice_inverse.cuh"
#include "kernels/istft/stretches.h"
#include "kernels/istft/sum_ring.cuh"

namespace cudadsp::kernels::istft {
namespace {

struct Policy {
  fft::Plan plan;
  int slices;  // in a tile
  int blocks;  // on each multiprocessor, which bounds a thread's registers
};

// The fastest on Hopper. A real slice is transformed as half as many complex points, so it shares
// the policy of IQ slices of half its size.
constexpr auto kPolicies = std::to_array<Policy>({
    {.plan = fft::complexPlan(128), .slices = 8, .blocks = 12},
    {.plan = fft::complexPlan(160), .slices = 16, .blocks = 6},
    {.plan = fft::complexPlan(200), .slices = 16, .blocks = 4},
    {.plan = fft::complexPlan(240), .slices = 8, .blocks = 8},
    {.plan = fft::complexPlan(256), .slices = 8, .blocks = 6},
    {.plan = fft::complexPlan(400), .slices = 8, .blocks = 4},
    {.plan = fft::complexPlan(480), .slices = 4, .blocks = 6},
    {.plan = fft::complexPlan(512), .slices = 4, .blocks = 6},
    {.plan = {16, 8, 8}, .slices = 2, .blocks = 6},  // 1024 points, with fewer in each thread
    {.plan = fft::complexPlan(2048), .slices = 1, .blocks = 4},
    {.plan = fft::complexPlan(4096), .slices = 1, .blocks = 2},
});

template <int Index>
struct Tile {
  static constexpr fft::Plan kPlan = kPolicies[Index].plan;
  using Fft = fft::Stockham<false, kPlan.first, kPlan.second, kPlan.third>;
  static constexpr int kSlices = kPolicies[Index].slices;
  static constexpr int kMinBlocks = kPolicies[Index].blocks;
  static constexpr int kThreads = kSlices * Fft::kTeam;
  static constexpr int kNumbers = 2 * Fft::kPoints;
  static constexpr std::size_t kSharedBytes = sizeof(float2) * kSlices * Fft::kPitch;
  static_assert(kSharedBytes <= kPortableSharedBytes);
};

template <class T>
__global__ __launch_bounds__(T::kThreads,
                             T::kMinBlocks) void synthesize(const FusedIstft job,
                                                            const Stretches stretches) {
  using Fft = typename T::Fft;
  const Overlap& overlap = job.overlap;
  const auto channel = static_cast<int>(blockIdx.x % overlap.channels);
  const int first = static_cast<int>(blockIdx.x / overlap.channels) * stretches.slices;
  const int begin = std::max(first - stretches.repeated, 0);
  const int end = std::min(first + stretches.slices, static_cast<int>(overlap.slices));
  const int prefetchEnd = stretches.repeated > 0 ? end : static_cast<int>(overlap.slices);
  const auto team = static_cast<int>(threadIdx.x / Fft::kTeam);
  auto* tile = dynamicShared<float2>();

  const SliceInverse<Fft> transform(job, channel, static_cast<int>(threadIdx.x % Fft::kTeam));
  SumRing<T::kNumbers, T::kThreads> ring(overlap, channel, begin == 0);
  for (int start = begin; start < end; start += T::kSlices) {
    const int slice = start + team;
    float2 points[Fft::kHeld];
    float checksum = transform.load(std::min(slice, end - 1), points);
    if (stretches.ahead < prefetchEnd - slice) transform.prefetch(slice + stretches.ahead);
    __syncthreads();
    checksum += transform.run(points, tile + team * Fft::kPitch);
    if (slice >= first && slice < end) transform.countNonFinite(slice, checksum);
    __syncthreads();
    ring.add(reinterpret_cast<const float*>(tile), 2 * Fft::kPitch, start,
             std::min(start + T::kSlices, end), first);
  }
  if (end == overlap.slices) ring.carryOn();
}

}  // namespace

std::optional<fft::Plan> fusedIstftPlan(int sliceNumbers) {
  for (const Policy& policy : kPolicies) {
    if (2 * policy.plan.points() == sliceNumbers) return policy.plan;
  }
  return std::nullopt;
}

cudaError_t launchFusedIstft(const Stream& stream, const FusedIstft& job) {
  const Overlap& overlap = job.overlap;
  cudaError_t result = cudaErrorInvalidValue;
  fft::choosePolicy<Tile, kPolicies.size()>([&]<class T>(T) {
    if (T::kNumbers != overlap.size * overlap.parts) return false;
    const Stretches stretches = stretchesFor(overlap, T::kSlices, overlap.channels,
                                             std::int64_t{stream.multiprocessors} * T::kMinBlocks);
    result = launch(synthesize<T>, {stretches.blocks, T::kThreads, T::kSharedBytes}, stream, job,
                    stretches);
    return true;
  });
  return result;
}

}  // namespace cudadsp::kernels::istft
