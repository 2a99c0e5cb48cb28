#include <algorithm>
#include <bit>
#include <type_traits>

#include "kernels/sos/join.cuh"
#include "kernels/sos/walker.cuh"

// Lets a function that is not inlined refer to a kernel's parameter, with no copy on the stack.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define CUDADSP_GRID_CONSTANT __grid_constant__
#else
#define CUDADSP_GRID_CONSTANT
#endif

namespace cudadsp::kernels::sos {
namespace {

template <class Real, class Number, int Stages>
__global__ void __launch_bounds__(kMostThreads, 1)
    walkSegment(const CUDADSP_GRID_CONSTANT StageGroup group, const CUDADSP_GRID_CONSTANT Walk walk,
                const SharedFilter<Real, Stages> filter) {
  Walker<Real, Number, Stages>(group, walk, filter).run();
}

template <class Real, class Number, int Stages>
cudaError_t launchWalk(const Stream& stream, const StageGroup& group, const Walk& walk,
                       const void* onHost) {
  SharedFilter<Real, Stages> filter{};
  if constexpr (Stages > 0) {
    for (int i = 0; i < group.stages(); ++i) {
      filter.stages[i] = static_cast<const StageTables<Real>*>(onHost)[i].factors;
    }
  }
  const Shape& shape = group.shape;
  const dim3 blocks(divideUp(group.lanes, shape.width), shape.segments - (walk.writes() ? 0 : 1));
  return launch(
      walkSegment<Real, Number, Stages>,
      {blocks, static_cast<unsigned>(shape.threads), static_cast<std::size_t>(shape.sharedBytes())},
      stream, group, walk, filter);
}

template <class Real, class Number>
auto launcherFor(const StageGroup& group) {
  if (group.filterCount > 1) return launchWalk<Real, Number, 0>;
  if constexpr (std::is_same_v<Number, float>) {
    constexpr int kMost = mostStages(precisionFor(kTypeOf<Real>));
    if (group.stages() > 1) return launchWalk<Real, Number, kMost>;
  }
  return launchWalk<Real, Number, 1>;
}

auto launcherFor(const StageGroup& group) {
  if (group.precision == Precision::Single) return launcherFor<float, float>(group);
  return group.shape.doubleTile ? launcherFor<double, double>(group)
                                : launcherFor<double, float>(group);
}

int vectorsFor(int bytes) { return (bytes + kVectorBytes - 1) / kVectorBytes; }

SharedLayout sharedLayoutOf(const StageGroup& group) {
  const Shape& shape = group.shape;
  const int levels = std::max<int>(std::bit_width(static_cast<unsigned>(shape.chunks - 1)), 1);
  SharedLayout layout;
  layout.tableSize = visitReal(group.precision, [&]<class Real>(Real) {
    return vectorsFor(StageTables<Real>::bytesUpTo(levels));
  });
  // An odd size spreads the threads of a warp over the banks.
  layout.tablesOfLane = group.filterCount > 1 ? layout.tableSize | 1 : 0;
  layout.tablesOfStage = std::max(layout.tableSize, shape.width * layout.tablesOfLane);

  // The tile may start anywhere within a vector.
  layout.exchange = vectorsFor((shape.doubleTile ? 8 : 4) * shape.width * shape.tileFrames) + 1;
  layout.tables = layout.exchange + kStageSections * shape.threads;
  layout.carries = layout.tables + group.stages() * layout.tablesOfStage;
  layout.progress = layout.carries + group.sections * shape.width;
  layout.held = layout.progress + vectorsFor(sizeof(WalkProgress));
  layout.end = layout.held + vectorsFor(shape.width * static_cast<int>(sizeof(double)));
  return layout;
}

}  // namespace

void layOutTile(StageGroup& group, int width, int parts) {
  Shape& shape = group.shape;
  shape.width = width;
  shape.inverseWidth = static_cast<unsigned>(divideUp(1 << Shape::kInverseBits, width));
  shape.chunks = std::max(kThreads / width, 1);
  shape.parts = parts;
  shape.chunkFrames = parts * kPartFrames;
  shape.tileFrames = shape.chunks * shape.chunkFrames;
  shape.threads = static_cast<int>(divideUp(std::int64_t{shape.chunks} * width, kWarp) * kWarp);
  shape.shared = sharedLayoutOf(group);
}

cudaError_t launchGroup(const Stream& stream, const StageGroup& group, const void* onHost) {
  const Shape& shape = group.shape;
  const auto run = [&](Walk walk) {
    walk.bulkCopies = stream.bulkCopies && shape.parts > 1;
    return launcherFor(group)(stream, group, walk, onHost);
  };
  const auto inChunks = [&](std::int64_t frames) {
    return divideUp(frames, shape.chunkFrames) * shape.chunkFrames;
  };
  const std::int64_t first = inChunks(group.firstMemoryFrames);
  const std::int64_t later = inChunks(group.laterMemoryFrames);

  using enum Walk::Kind;
  cudaError_t error = cudaSuccess;
  if (shape.segments > 2 && first > shape.segmentFrames) {
    // The later stages need the first one's output, and so its true state, before they can warm up.
    error = run({.kind = WarmUp, .from = shape.segmentFrames + later, .until = later});
    const auto join =
        group.precision == Precision::Single ? joinSegments<float> : joinSegments<double>;
    if (error == cudaSuccess) {
      error = launch(join, {static_cast<unsigned>(group.lanes), kThreads, sizeof(JoinMemory)},
                     stream, group);
    }
    if (error == cudaSuccess && later > 0) {
      error = run({.kind = Resume, .from = later, .laterStagesFrom = later});
    }
  } else if (shape.segments > 1) {
    error = run({.kind = WarmUp, .from = first + later, .laterStagesFrom = later});
  }
  return error == cudaSuccess ? run({.kind = Filter, .from = shape.segmentFrames}) : error;
}

}  // namespace cudadsp::kernels::sos
