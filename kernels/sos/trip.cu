#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "kernels/sos/walker.cuh"

namespace cudadsp::kernels {
namespace {

template <class Real, class Number, int Sections, int Width = 0>
__global__ void __launch_bounds__(mostSosThreads(stagesOf(Sections)), 1)
    walkSegment(const Trip trip, const TripTables<Real> rounded, const Walk walk) {
  Walker<Real, Number, Sections, Width>(trip, rounded, walk).run();
}

// Adds to each surveyed state what is left of those before it. A thread takes one of them.
__global__ void __launch_bounds__(kSosThreads)
    joinSegments(const Trip trip, const ScanPowers powers, int width) {
  const int chunks = kSosThreads / width;
  const int index = static_cast<int>(threadIdx.x) / width;
  const int lane = static_cast<int>(blockIdx.x * width + threadIdx.x % width);
  double2* carries = dynamicShared<double2>();
  if (index == 0) State<double, kStageStates>().store(carries + threadIdx.x, width);
  const ChunkScan<kStageStates> scan(carries + kStageSections * width,
                                     {.width = width, .chunks = chunks}, chunks);
  for (int first = 1; first < trip.shape.segments; first += chunks) {
    const bool inRange = first + index < trip.shape.segments && lane < trip.lanes;
    const int states = inRange ? 2 * trip.sections : 0;
    double* mine = segmentState(trip, first + index, lane);
    State<double, kStageStates> sum;
    sum.load(mine, trip.lanes, states);
    scan.startOf(sum, powers, carries);
    scan.endOf(0).store(mine, trip.lanes, states);
    __syncthreads();
  }
}

template <class Real, int Sections>
auto kernelFor(const TripShape& shape) {
  // Instructions bind, and a fixed width saves those for addresses. It is worth its code for whole
  // stages and for ten-band equalizers.
  if constexpr (std::is_same_v<Real, float> && (Sections == 4 || Sections == 8 || Sections == 10)) {
    if (shape.parts == kFloatParts) {
      if (shape.width == 1) return walkSegment<float, float, Sections, 1>;
      if (shape.width == 2) return walkSegment<float, float, Sections, 2>;
      if (shape.width == 32) return walkSegment<float, float, Sections, 32>;
      if (shape.width == 64) return walkSegment<float, float, Sections, 64>;
    }
  }
  return shape.doubleTile ? walkSegment<Real, Real, Sections> : walkSegment<Real, float, Sections>;
}

template <class Real>
auto kernelFor(const Trip& trip) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return std::array{kernelFor<Real, I + 1>(trip.shape)...}.at(trip.sections - 1);
  }(std::make_integer_sequence<int, TripTables<Real>::kMostStages * kStageSections>{});
}

}  // namespace

template <class Real>
cudaError_t launchTrip(const Stream& stream, const Trip& trip, const TripTables<Real>& rounded,
                       const ScanPowers& segmentPowers) {
  const TripShape& shape = trip.shape;
  const auto kernel = kernelFor<Real>(trip);
  const std::int64_t memoryChunks = divideUp(trip.memoryFrames, shape.chunkFrames());
  const std::int64_t surveyFrames =
      std::min(memoryChunks * shape.chunkFrames(), shape.segmentFrames);
  const auto walk = [&](bool survey, int segments) {
    const dim3 blocks(divideUp(trip.lanes, shape.width), segments);
    return launch(kernel,
                  {blocks, static_cast<unsigned>(shape.threads),
                   static_cast<std::size_t>(trip.sharedBytes())},
                  stream, trip, rounded,
                  Walk{survey, surveyFrames, stream.bulkCopies && shape.parts > 1});
  };

  cudaError_t error = shape.segments > 1 ? walk(true, shape.segments - 1) : cudaSuccess;
  if (error == cudaSuccess && joinsSegments(trip)) {
    int width = 1;
    while (2 * width * shape.segments <= kSosThreads) width *= 2;
    const dim3 blocks(divideUp(trip.lanes, width));
    error = launch(joinSegments,
                   {blocks, kSosThreads, std::size_t{kStateBytes} * (width + kSosThreads)}, stream,
                   trip, segmentPowers, width);
  }
  return error == cudaSuccess ? walk(false, shape.segments) : error;
}

template cudaError_t launchTrip(const Stream&, const Trip&, const TripTables<float>&,
                                const ScanPowers&);
template cudaError_t launchTrip(const Stream&, const Trip&, const TripTables<double>&,
                                const ScanPowers&);

}  // namespace cudadsp::kernels
