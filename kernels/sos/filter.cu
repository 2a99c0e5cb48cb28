#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "kernels/sos/walker.cuh"

// Lets a function that is not inlined refer to a kernel's parameter, with no copy on the stack.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define CUDADSP_GRID_CONSTANT __grid_constant__
#else
#define CUDADSP_GRID_CONSTANT
#endif

namespace cudadsp::kernels::sos {
namespace {

template <class Real, class Number, int Sections, int Width = 0>
__global__ void __launch_bounds__(mostThreads(stagesOf(Sections)), 1)
    walkSegment(const CUDADSP_GRID_CONSTANT StageGroup group, const GroupTables<Real> rounded,
                const CUDADSP_GRID_CONSTANT Walk walk) {
  Walker<Real, Number, Sections, Width>(group, rounded, walk).run();
}

// Adds to each state from the warm-up what is left of those before it. A thread takes one of them.
__global__ void __launch_bounds__(kThreads)
    joinSegments(const StageGroup group, const ScanPowers powers, int width) {
  const int chunks = kThreads / width;
  const int index = static_cast<int>(threadIdx.x) / width;
  const int lane = static_cast<int>(blockIdx.x * width + threadIdx.x % width);
  double2* carries = dynamicShared<double2>();
  if (index == 0) State<double, kStageStates>().store(carries + threadIdx.x, width);
  const ChunkScan<kStageStates> scan(carries + kStageSections * width,
                                     {.width = width, .chunks = chunks}, chunks);
  for (int first = 1; first < group.shape.segments; first += chunks) {
    const bool inRange = first + index < group.shape.segments && lane < group.lanes;
    const int states = inRange ? 2 * group.sections : 0;
    double* mine = segmentState(group, first + index, lane);
    State<double, kStageStates> sum;
    sum.load(mine, group.lanes, states);
    scan.startOf(sum, powers, carries);
    scan.endOf(0).store(mine, group.lanes, states);
    __syncthreads();
  }
}

template <class Real, int Sections>
auto kernelFor(const Shape& shape) {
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
auto kernelFor(const StageGroup& group) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return std::array{kernelFor<Real, I + 1>(group.shape)...}.at(group.sections - 1);
  }(std::make_integer_sequence<int, GroupTables<Real>::kMostStages * kStageSections>{});
}

}  // namespace

template <class Real>
cudaError_t launchGroup(const Stream& stream, const StageGroup& group,
                        const GroupTables<Real>& rounded, const ScanPowers& segmentPowers) {
  const Shape& shape = group.shape;
  const auto kernel = kernelFor<Real>(group);
  const std::int64_t memoryChunks = divideUp(group.memoryFrames, shape.chunkFrames());
  const std::int64_t warmUpFrames =
      std::min(memoryChunks * shape.chunkFrames(), shape.segmentFrames);
  const auto walk = [&](bool warmUp, int segments) {
    const dim3 blocks(divideUp(group.lanes, shape.width), segments);
    return launch(kernel,
                  {blocks, static_cast<unsigned>(shape.threads),
                   static_cast<std::size_t>(group.sharedBytes())},
                  stream, group, rounded,
                  Walk{warmUp, warmUpFrames, stream.bulkCopies && shape.parts > 1});
  };

  cudaError_t error = shape.segments > 1 ? walk(true, shape.segments - 1) : cudaSuccess;
  if (error == cudaSuccess && joinsSegments(group)) {
    int width = 1;
    while (2 * width * shape.segments <= kThreads) width *= 2;
    const dim3 blocks(divideUp(group.lanes, width));
    error = launch(joinSegments, {blocks, kThreads, std::size_t{kStateBytes} * (width + kThreads)},
                   stream, group, segmentPowers, width);
  }
  return error == cudaSuccess ? walk(false, shape.segments) : error;
}

template cudaError_t launchGroup(const Stream&, const StageGroup&, const GroupTables<float>&,
                                 const ScanPowers&);
template cudaError_t launchGroup(const Stream&, const StageGroup&, const GroupTables<double>&,
                                 const ScanPowers&);

}  // namespace cudadsp::kernels::sos
