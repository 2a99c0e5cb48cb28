#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/sos/chunk.cuh"
#include "kernels/sos/hold.cuh"
#include "kernels/sos/tile_copy.cuh"

namespace cudadsp::kernels::sos {

CUDADSP_DEVICE double* segmentState(const StageGroup& group, std::int64_t segment, int lane) {
  return group.segmentStates + segment * 2 * group.sections * group.lanes + lane;
}

// One thread's part in a block's walk through its segment. A `Width` other than 0 is for tiles of
// that width and of long chunks only.
template <class Real, class Number, int Sections, int Width>
class Walker {
 public:
  CUDADSP_DEVICE Walker(const StageGroup& group, const GroupTables<Real>& rounded, const Walk& walk)
      : group_(group),
        rounded_(rounded),
        walk_(walk),
        shape_(withWidth(group.shape)),
        index_(static_cast<int>(threadIdx.x) / shape_.width),
        column_(static_cast<int>(threadIdx.x) % shape_.width),
        firstLane_(static_cast<int>(blockIdx.x) * shape_.width),
        end_(std::min((segment() + 1) * shape_.segmentFrames, group.frames)),
        bypassed_(lane() < group.lanes && group.bypassed &&
                  group.bypassed[group.input.channelOf(lane())] != 0) {}

  CUDADSP_DEVICE void run() const {
    const std::int64_t begin = walk_.firstFrame(group_, segment());
    const TileLayout<Number> layout(shape_);
    BulkLoader loader(&flags().loadBarrier);
    if (threadIdx.x == 0) startCopy<sizeof group_.mark>(&flags().mark, group_.nonFiniteMark);
    startLoadingTables();
    if (index_ == 0) loadCarries(begin);
    heldSamples().startLoading();
    __syncwarp();  // or the compiler allows for a divided warp in the loop, which takes registers

    for (std::int64_t frame = begin; frame < end_; frame += shape_.tileFrames()) {
      const TileArea area = tileAt(frame);
      TileCopy<Number>(group_.input, area, layout, walk_.bulkCopies).load(loader);
      if (Width == 0 && shape_.prefetches && threadIdx.x == 0) {
        const std::int64_t next = frame + shape_.tileFrames();
        prefetchFrames(group_.input, next, std::min(next + shape_.tileFrames(), end_));
      }
      unroll<kStages>([&]<int Stage> { runStage<Stage>(area); });
      if (!walk_.warmUp) {
        const bool restores = flags().mark == group_.mark || flags().tileHadNonFinite != 0;
        if (restores && group_.original.data) chunkOf<1>(area).restoreNonFinite(group_.original);
        TileCopy<Number>(group_.output, area, layout, walk_.bulkCopies).store(group_.tally);
      }
      __syncthreads();
    }
    heldSamples().store();
  }

 private:
  static constexpr int kStages = stagesOf(Sections);
  static constexpr int kTableVectors = sizeof(ExactTables) / kVectorBytes;

  static CUDADSP_DEVICE Shape withWidth(Shape shape) {
    if constexpr (Width != 0) {
      shape.width = Width;
      shape.threads = kThreads;
      shape.chunks = kThreads / Width;
      shape.parts = kFloatParts;
    }
    shape.doubleTile = std::is_same_v<Number, double>;
    return shape;
  }

  static CUDADSP_DEVICE std::int64_t segment() { return blockIdx.y; }
  CUDADSP_DEVICE int lane() const { return firstLane_ + opaque(column_); }

  // What follows the tile in shared memory, in order.
  CUDADSP_DEVICE double2* exchange() const {
    return dynamicShared<double2>() + shape_.tileBytes() / kVectorBytes;
  }
  CUDADSP_DEVICE double2* tables() const { return exchange() + kStageSections * shape_.threads; }
  CUDADSP_DEVICE double2* carries(int stage) const {
    return tables() + kStages * kTableVectors + stage * kStageSections * shape_.width;
  }
  CUDADSP_DEVICE WalkFlags& flags() const {
    return *reinterpret_cast<WalkFlags*>(carries(kStages));
  }
  CUDADSP_DEVICE double2* held() const { return reinterpret_cast<double2*>(&flags() + 1); }

  CUDADSP_DEVICE HeldSamples heldSamples() const {
    return {group_, walk_, shape_.width, reinterpret_cast<double*>(held())};
  }

  CUDADSP_DEVICE TileArea tileAt(std::int64_t frame) const {
    const SampleView& view = group_.input.type == kTypeOf<Number> ? group_.input : group_.output;
    const Number* start =
        reinterpret_cast<const Number*>(view.data) + view.indexOf(frame, firstLane_);
    return {frame, firstLane_,
            static_cast<int>(std::min<std::int64_t>(end_ - frame, shape_.tileFrames())),
            min(group_.lanes - firstLane_, shape_.width), skewOf(start)};
  }

  template <int Count>
  CUDADSP_DEVICE Chunk<Real, Number, Count> chunkOf(const TileArea& area) const {
    Shape shape = shape_;
    // Or the compiler keeps the address of every sample from stage to stage, and spills them.
    if constexpr (Width == 0) shape.width = opaque(shape.width);
    if constexpr (std::is_same_v<Real, double>) {
      return {area, shape, opaque(index_), opaque(column_)};
    } else {
      return {area, shape, index_, column_};
    }
  }

  // The first tile's load waits for these too.
  CUDADSP_DEVICE void startLoadingTables() const {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < kStages * kTableVectors; i += shape_.threads) {
      startCopy<kVectorBytes>(tables() + i, reinterpret_cast<const double2*>(group_.tables) + i);
    }
  }

  CUDADSP_DEVICE void loadCarries(std::int64_t begin) const {
    const bool warmedUp = !walk_.warmUp && shape_.segments > 1;
    const bool known = lane() < group_.lanes && (!walk_.warmUp || segment() == 0);
    const double* source =
        warmedUp ? segmentState(group_, segment(), lane()) : group_.state + lane();
#pragma unroll 1
    for (int stage = 0; stage < kStages; ++stage) {
      const int first = stage * kStageStates;
      const std::int64_t offset = std::int64_t{first} * group_.lanes;
      const int count = known ? 2 * Sections - first : 0;
      State<double, kStageStates> state;
      state.load(source + offset, group_.lanes, count);
      if (walk_.warmUp) {
        // The last segment may overwrite the state before the first has read it.
        state.store(segmentState(group_, 0, lane()) + offset, group_.lanes, count);
        if (begin > 0) state = {};
      }
      state.store(carries(stage) + column_, shape_.width);
    }
  }

  // Only a table at a fixed place is read without a load for each thread.
  template <int Stage>
  CUDADSP_DEVICE void runStage(const TileArea& area) const {
    constexpr int kCount = std::min(Sections - Stage * kStageSections, int{kStageSections});
    const RoundedTables<Real>& rounded = rounded_.stages[Stage];
    const ExactTables& exact = reinterpret_cast<const ExactTables*>(tables())[Stage];
    const auto chunk = chunkOf<kCount>(area);
    State<Real, 2 * kCount> sum;
    if (!chunk.isEmpty()) {
      chunk.padWithZeros();
      sum = chunk.contribution(rounded);
    }
    if constexpr (Stage > 0) {
      __syncthreads();
    } else {
      const int nonFinite = __syncthreads_or(!std::isfinite(sum.values[0]));
      if (threadIdx.x == 0) flags().tileHadNonFinite = nonFinite;
      if (nonFinite != 0) {
        holdLastFinite(area);
        sum = {};
        if (!chunk.isEmpty()) sum = chunkOf<kCount>(area).contribution(rounded);
      }
      heldSamples().template takeLastOf<Number>(area);
    }

    const auto reach = static_cast<int>(std::min<std::int64_t>(exact.memoryChunks, shape_.chunks));
    const ChunkScan<2 * kCount> scan(exchange(), shape_, reach);
    const auto start = scan.startOf(sum.template as<double>(), exact.chunkPowers, carries(Stage));
    if (chunk.endsAt(walk_.warmUp ? end_ : group_.frames)) {
      const std::int64_t offset = std::int64_t{Stage} * kStageStates * group_.lanes;
      if (walk_.warmUp) {
        scan.endOf(0).store(segmentState(group_, segment() + 1, lane()) + offset, group_.lanes);
      } else {
        chunk.stateAfter(exact, start).store(group_.state + lane() + offset, group_.lanes);
      }
    }
    const bool needed = !walk_.warmUp || Stage + 1 < kStages;
    if (needed && !chunk.isEmpty() && !bypassed_) chunk.filter(rounded, start.template as<Real>());
  }

  CUDADSP_DEVICE void holdLastFinite(const TileArea& area) const {
    if (walk_.warmUp)
      searchBeforeWarmUp(group_, walk_, area.firstFrame, exchange(),
                         reinterpret_cast<double*>(held()));
    const int samples = NonFiniteTile<Number>::holdLastFinite(
        {area.skew, area.frames, area.lanes, shape_.width, shape_.chunkFrames(),
         group_.input.lanesPerChannel() - 1,
         static_cast<int>(exchange() - dynamicShared<double2>()),
         static_cast<int>(held() - dynamicShared<double2>())});
    if (samples > 0) *group_.nonFiniteMark = group_.mark;
    if (group_.countsNonFinite && !walk_.warmUp) addToTally(group_.tally->nonFinite, samples);
  }

  const StageGroup& group_;
  const GroupTables<Real>& rounded_;
  const Walk& walk_;
  Shape shape_;
  int index_;  // of its chunk in the tile
  int column_;
  int firstLane_;
  std::int64_t end_;
  bool bypassed_;
};

}  // namespace cudadsp::kernels::sos
