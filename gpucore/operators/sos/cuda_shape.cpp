#include "gpucore/operators/sos/cuda_tuning.h"

#include <algorithm>
#include <bit>

namespace cudadsp::cuda {
namespace {

using namespace kernels::sos;

// Tiles of about equal width, each a whole number of sectors.
int evenWidth(int lanes, int widest) {
  const std::int64_t share = divideUp(lanes, divideUp(lanes, widest));
  return std::min(lanes, static_cast<int>(divideUp(share, 8) * 8));
}

// Where rows do not start on sectors, wide ones share fewer of them.
int rowWidth(const kernels::Stream& stream, const StageGroup& group) {
  constexpr int kWide = 64;
  // With this many lanes, narrower tiles fill the card without segments.
  constexpr int kManyLanes = 12288;
  const int lanes = group.lanes;
  if (group.filterCount > 1) return evenWidth(lanes, kWarp / 2);
  // With more work for each byte, it counts more to keep the threads busy.
  const bool memoryBinds = isFloat(group.output.type) && group.stages() == 1;
  if (lanes % kWarp != 0) return evenWidth(lanes, memoryBinds ? kThreads : kWide);
  // Narrower tiles make for longer segments, and so for less warm-up.
  const std::int64_t segment = group.frames * (lanes / kWide) /
                               (std::int64_t{kMostThreads / kThreads} * stream.multiprocessors);
  const bool savesWarmUp =
      (group.firstMemoryFrames > segment / 2 && group.firstMemoryFrames < 2 * segment) ||
      group.laterMemoryFrames > segment / 8;
  return lanes % kWide == 0 && lanes < kManyLanes && !savesWarmUp ? kWide : kWarp;
}

bool isWide(const SampleView& view) { return exactFloatFor(view.type) == SampleType::F64; }

// The least work for each byte: one float32 stage, with no samples to convert.
bool isLight(const StageGroup& group) {
  return group.precision == Precision::Single && group.stages() == 1 && group.filterCount == 1 &&
         group.input.type == SampleType::F32 && group.output.type == SampleType::F32;
}

// Returns whether the card has the shared memory for it.
bool tryTile(const kernels::Stream& stream, StageGroup& group, int width, bool shortChunks) {
  const Shape& shape = group.shape;
  layOutTile(group, width, 1);
  // Short chunks are less work for each thread, and long ones less work in all.
  if (group.frames > shape.tileFrames && !shortChunks) {
    layOutTile(group, width, shape.doubleTile ? kDoubleParts : kFloatParts);
  }
  return shape.sharedBytes() <= stream.sharedBytesPerBlock;
}

// A small input needs narrow tiles to spread over the card. Otherwise tiles should not share
// sectors of memory, so they take aligned rows or whole frames.
void chooseTile(const kernels::Stream& stream, StageGroup& group, const SosShapeChoice& choice) {
  constexpr std::int64_t kSmallInput = 1 << 19;
  constexpr int kNarrow = 8;
  // Beyond this, a block is alone on its multiprocessor, and no other works while it copies.
  constexpr int kWidestFrame = 256;
  const int lanes = group.lanes;
  int width = rowWidth(stream, group);
  if (!group.input.isTimeMajor() || !group.output.isTimeMajor()) {
    width = group.input.lanesPerChannel();
  } else if (choice.widest == 0 && group.frames * lanes <= kSmallInput) {
    width = std::min(lanes, kNarrow);
  } else if (choice.widest > 0) {
    width = evenWidth(lanes, choice.widest);
  } else if (group.filterCount == 1 && lanes % kWarp != 0 &&
             lanes <= (isLight(group) ? kMostThreads : kWidestFrame)) {
    if (tryTile(stream, group, lanes, choice.shortChunks)) return;
  }
  // The tables of lanes that differ take room too.
  while (group.filterCount > 1 && width > 2 && !tryTile(stream, group, width, choice.shortChunks)) {
    width = (width + 2) / 4 * 2;
  }
  if (!tryTile(stream, group, width, choice.shortChunks)) tryTile(stream, group, width, true);
}

// How many blocks a multiprocessor has the shared memory for.
int fittingBlocks(const kernels::Stream& stream, const StageGroup& group) {
  constexpr int kReserved = 1024;  // bytes, by the card, for each block
  return (stream.sharedBytesPerBlock + kReserved) / (group.shape.sharedBytes() + kReserved);
}

// One wave.
int usualBlocks(const kernels::Stream& stream, const StageGroup& group) {
  return std::min(std::max(fittingBlocks(stream, group), 2), kMostThreads / group.shape.threads);
}

}  // namespace

void chooseShape(const kernels::Stream& stream, StageGroup& group, Precision innerPrecision,
                 const SosShapeChoice& choice) {
  Shape& shape = group.shape;
  shape.doubleTile =
      innerPrecision == Precision::Double && (isWide(group.input) || isWide(group.output));
  chooseTile(stream, group, choice);
  // Nothing else would keep memory busy while a lone block computes. Integers pass through
  // registers, so few are under way at a time.
  shape.prefetches = usualBlocks(stream, group) == 1 || !isFloat(group.input.type);

  // A walk through a few tiles takes less than a warm-up would.
  constexpr int kFewTiles = 2;
  const int blocks = choice.blocks > 0 ? choice.blocks : usualBlocks(stream, group);
  const std::int64_t room = stream.multiprocessors * blocks / divideUp(group.lanes, shape.width);
  const std::int64_t tiles = divideUp(group.frames, shape.tileFrames);
  const std::int64_t segmentTiles = tiles <= kFewTiles || room < 2 ? tiles : divideUp(tiles, room);
  shape.segments = static_cast<int>(divideUp(tiles, segmentTiles));
  shape.segmentFrames = segmentTiles * shape.tileFrames;
}

}  // namespace cudadsp::cuda
