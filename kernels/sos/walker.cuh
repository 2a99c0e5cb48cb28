#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/sos/carries.cuh"
#include "kernels/sos/chunk.cuh"
#include "kernels/sos/hold.cuh"
#include "kernels/sos/tile_copy.cuh"

namespace cudadsp::kernels::sos {

// A filter that all lanes share has its factors among the kernel's parameters. Arithmetic that
// takes one operand from there runs at nearly twice the rate of that on three registers.
template <class Real, int Stages>
struct SharedFilter {
  StageFactors<Real> stages[Stages];
};
template <class Real>
struct SharedFilter<Real, 0> {};

// One thread's part in a block's walk through its segment, for up to `Stages` of a shared filter
// or, with 0, for lanes that differ.
template <class Real, class Number, int Stages>
class Walker {
 public:
  CUDADSP_DEVICE Walker(const StageGroup& group, const Walk& walk,
                        const SharedFilter<Real, Stages>& filter)
      : group_(group),
        walk_(walk),
        filter_(filter),
        shape_(group.shape),
        shared_(group.shape.shared) {}

  CUDADSP_DEVICE void run() {
    BulkLoader loader(&progress().loadBarrier);
    const int lane = firstLane() + ownPlace().column;
    bypassed_ = group_.bypassed && lane < group_.lanes &&
                group_.bypassed[group_.input.channelOf(lane)] != 0;
    if (threadIdx.x == 0) {
      startCopy<sizeof group_.mark>(&progress().mark, group_.nonFiniteMark);
      progress().tiles[0] = planFrom(walk_.firstFrame(group_, blockIdx.y));
    }
    startLoadingTables<Real, Stages == 0>(group_);
    startLoadingCarries(group_, walk_);
    HeldSamples(group_, walk_).startLoading();
    __syncthreads();

    for (; plan().area.frames > 0; ++tile_) {
      // The last thread plans ahead, because the first may have to wait for the load.
      if (ownThread() == shape_.threads - 1)
        nextPlan() = planFrom(plan().firstFrame + plan().area.frames);
      copyOf(group_.input, plan().load).load(loader);
      if (shape_.prefetches && nextPlan().area.frames > 0) {
        prefetchTile(group_.input, nextPlan().firstFrame, nextPlan().area.frames, firstLane(),
                     plan().area.lanes);
      }
      if (const auto chunk = ownChunk(); chunk.isCutShort()) chunk.padWithZeros();
      runStages();
      if (walk_.writes()) storeTile();
      __syncthreads();
    }
    storeCarries(group_, walk_);
    HeldSamples(group_, walk_).store();
  }

 private:
  struct Place {
    int index;  // of a chunk among those of its lane
    int column;
  };

  [[nodiscard]] CUDADSP_DEVICE Place ownPlace() const {
    const int thread = ownThread();
    const int index = shape_.rowsIn(thread);
    return {index, thread - index * shape_.width};
  }
  [[nodiscard]] CUDADSP_DEVICE int firstLane() const {
    return opaque(static_cast<int>(blockIdx.x)) * shape_.width;
  }
  [[nodiscard]] CUDADSP_DEVICE WalkProgress& progress() const {
    return *reinterpret_cast<WalkProgress*>(dynamicShared<double2>() + shared_.progress);
  }
  [[nodiscard]] CUDADSP_DEVICE TilePlan& plan() const { return progress().tiles[tile_ & 1]; }
  [[nodiscard]] CUDADSP_DEVICE TilePlan& nextPlan() const { return progress().tiles[~tile_ & 1]; }

  [[nodiscard]] CUDADSP_DEVICE const StageTables<Real>& tablesOf(int stage) const {
    const int ofLane = Stages == 0 ? ownPlace().column * shared_.tablesOfLane : 0;
    return *reinterpret_cast<const StageTables<Real>*>(dynamicShared<double2>() + shared_.tables +
                                                       stage * shared_.tablesOfStage + ofLane);
  }
  [[nodiscard]] CUDADSP_DEVICE const StageFactors<Real>& factorsOf(int stage) const {
    if constexpr (Stages == 0) {
      return tablesOf(stage).factors;
    } else {
      return filter_.stages[Stages <= 2 ? opaque(stage) : stage];
    }
  }
  [[nodiscard]] CUDADSP_DEVICE int carryOf(int stage, int column) const {
    return shared_.carries + stage * kStageSections * shape_.width + column;
  }

  [[nodiscard]] CUDADSP_DEVICE TilePlan planFrom(std::int64_t frame) const {
    const std::int64_t segment = opaque(static_cast<int>(blockIdx.y));
    const std::int64_t rest = walk_.endFrame(group_, segment) - frame;
    const int width = shape_.width;
    TileArea area{.frames = static_cast<int>(std::min<std::int64_t>(rest, shape_.tileFrames)),
                  .lanes = min(group_.lanes - firstLane(), width),
                  .origin = 0,
                  .stride = group_.input.frameStride < 0 ? -width : width};
    const int skew = skewOf<Number>(group_.input, frame + area.lowestFrame(), firstLane());
    // Backwards, the rest of a short tile's last chunk lies before its frames.
    const int room = area.stride < 0 ? (shape_.tileFrames - area.frames) * width : 0;
    area.origin = room + ((skew - room) & (kVectorOf<Number> - 1)) + area.lowestFrame() * width;
    const bool allStages =
        walk_.writes() || rest - area.frames + walk_.until < walk_.laterStagesFrom;
    const auto copyFor = [&](const SampleView& view) {
      return TileCopy<Number>::plan(view, frame, firstLane(), area, shape_, walk_.bulkCopies);
    };
    return {area,  copyFor(group_.input),           copyFor(group_.output),
            frame, allStages ? group_.stages() : 1, 0};
  }

  [[nodiscard]] CUDADSP_DEVICE TileCopy<Number> copyOf(const SampleView& view,
                                                       const CopyPlan& copy) const {
    return {view, copy, plan().area, shape_};
  }

  [[nodiscard]] CUDADSP_DEVICE Chunk<Real, Number> ownChunk() const {
    constexpr int kBytes = sizeof(Number);
    const auto [index, column] = ownPlace();
    // A thread without a chunk goes over one number that nobody writes.
    if (index >= shape_.chunks) return {shared_.tables * kVectorBytes, 0, shape_.parts, 0};
    const TileArea area = plan().area;
    const int first = index * shape_.chunkFrames;
    return {area.indexOf(first, column) * kBytes, area.stride * kBytes, shape_.parts,
            column < area.lanes ? area.frames - first : 0};
  }

  CUDADSP_DEVICE void runStages() {
    const auto run = [&]<bool MayBeLast>(int stage) {
      const int sections = min(group_.sections - stage * kStageSections, kStageSections);
      unroll<MayBeLast ? kStageSections : 1>([&]<int Less> {
        if (!MayBeLast || sections == kStageSections - Less)
          runStage<kStageStates - 2 * Less>(stage);
      });
    };
    // Sections in float64 are too large to be fetched ahead, so they must lie at a fixed place.
    if constexpr (Stages == 2) {
      run.template operator()<false>(0);
      if (isTrueForAll(plan().stages > 1)) run.template operator()<true>(1);
    } else {
#pragma unroll 1
      for (int stage = 0; stage < group_.stages(); ++stage) {
        run.template operator()<true>(Stages == 1 ? 0 : stage);
        if (Stages == 1 || isTrueForAll(plan().stages == 1)) break;
      }
    }
  }

  // For what is the same in all threads. The vote tells the compiler so, and only a whole warp can
  // take operands from the parameters. For the same reason, empty chunks do the arithmetic too.
  static CUDADSP_DEVICE bool isTrueForAll(bool condition) {
    return __all_sync(~0U, condition) != 0;
  }

  template <int Size>
  CUDADSP_DEVICE void runStage(int stage) {
    constexpr bool kIsHot =
        Stages > 0 && std::is_same_v<Real, float> && Size >= (Stages == 1 ? 6 : 8);
    const int stride = group_.input.frameStride < 0 ? 0 : shape_.width;
    BlockScan<Size> scan(ownThread(), shape_.threads, shape_.width, shared_.exchange);
#pragma unroll 1
    for (bool checks = stage == 0;; checks = false) {
      const auto chunk = ownChunk();
      State<Real, Size> sum;
      chunk.template withKnownStride<kIsHot>(stride, [&](const auto& known) {
        sum = known.template contribution<Size>(tablesOf(stage), factorsOf(stage));
      });
      scan.begin(sum.template as<double>(), tablesOf(stage).chunkPowers,
                 carryOf(stage, ownPlace().column));
      if (__syncthreads_or(checks && !chunk.isEmpty() && !std::isfinite(sum.values[0])) == 0) break;
      holdLastFinite<Number>(group_, walk_, plan());
    }
    const int carry = carryOf(stage, ownPlace().column);
    const StageTables<Real>& tables = tablesOf(stage);
    const int reach = __shfl_sync(~0U, min(tables.memoryChunks, shape_.chunks), 0);
    const int frames = plan().area.frames;
    const int wholeChunks =
        frames == shape_.tileFrames ? shape_.chunks : frames / shape_.chunkFrames;
    const auto before = scan.finish(tables.chunkPowers, reach, carry, wholeChunks);

    const auto chunk = ownChunk();
    if (stage == 0 && chunk.isLast())
      HeldSamples(group_, walk_).samples()[ownPlace().column] = chunk.last();
    // Until here, other threads use the carry and the exchange.
    if (Stages != 1 || isTrueForAll(wholeChunks < shape_.chunks)) __syncthreads();
    if (chunk.isCutShort()) chunk.stateAfter(tables, before).toShared(carry, shape_.width);
    if (isTrueForAll(!walk_.writes() && stage + 1 == plan().stages)) return;
    const bool writes = !chunk.isEmpty() && !bypassed_;
    const auto start = before.template as<Real>();
    __syncwarp();
    chunk.template withKnownStride<kIsHot>(stride, [&](const auto& known) {
      if (Size == kStageStates && (group_.unitGains >> stage & 1) != 0) {
        known.template filter<Size == kStageStates>(factorsOf(stage), start, writes);
      } else {
        known.template filter<false>(factorsOf(stage), start, writes);
      }
    });
  }

  CUDADSP_DEVICE void storeTile() const {
    if (group_.original.data && (progress().mark == group_.mark || plan().hadNonFinite != 0)) {
      const auto [index, column] = ownPlace();
      Chunk<Real, Number>::restoreNonFinite(ownChunk(), group_.original,
                                            plan().firstFrame + index * shape_.chunkFrames,
                                            firstLane() + column);
    }
    copyOf(group_.output, plan().store).store(group_.tally);
  }

  const StageGroup& group_;
  const Walk& walk_;
  const SharedFilter<Real, Stages>& filter_;
  const Shape& shape_;
  const SharedLayout& shared_;
  int tile_ = 0;
  bool bypassed_ = false;
};

}  // namespace cudadsp::kernels::sos
