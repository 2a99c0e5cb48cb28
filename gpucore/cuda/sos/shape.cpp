#include "gpucore/cuda/sos/shape.h"

#include <algorithm>
#include <utility>

namespace cudadsp::cuda {
namespace {

using kernels::divideUp;
using kernels::kSosThreads;

// Tiles of about equal width, each a whole number of sectors.
int evenWidth(int lanes, int widest) {
  const std::int64_t share = divideUp(lanes, divideUp(lanes, widest));
  return std::min(lanes, static_cast<int>(divideUp(share, 8) * 8));
}

// A small input needs narrow tiles to spread over the card. Otherwise tiles should not share
// sectors of memory, so they take whole frames or aligned rows; where neither fits, wide rows share
// fewer.
int usualWidth(const kernels::Trip& trip) {
  constexpr std::int64_t kSmallInput = 1 << 19;
  constexpr int kManyLanes = 12288;
  if (trip.frames * trip.lanes <= kSmallInput) return std::min(trip.lanes, 8);
  // With this many lanes, narrower tiles fill the card without segments.
  if (trip.lanes % 64 == 0 && trip.lanes < kManyLanes) return 64;
  if (trip.lanes % 32 == 0) return 32;
  return trip.lanes <= kSosThreads || trip.lanes % 4 != 0 ? evenWidth(trip.lanes, kSosThreads) : 64;
}

int widthFor(const kernels::Trip& trip, const SosShapeChoice& choice) {
  if (!trip.input.isTimeMajor() || !trip.output.isTimeMajor()) return trip.input.lanesPerChannel();
  return choice.widest == 0 ? usualWidth(trip) : evenWidth(trip.lanes, choice.widest);
}

// Wide rows lie in shared memory as far off a vector as they do in the view, and so move as
// vectors.
int pitchFor(int width, const SampleView& view) {
  constexpr int kWideRow = 32;
  return width < kWideRow ? width : width + static_cast<int>((view.frameStride - width) & 3);
}

// One wave.
int usualBlocks(const kernels::Stream& stream, std::size_t sharedBytes) {
  return std::clamp(stream.sharedBytesPerBlock / static_cast<int>(sharedBytes), 2,
                    kernels::kBlocksPerMultiprocessor);
}

bool isWide(const SampleView& view) { return exactFloatFor(view.type) == SampleType::F64; }

}  // namespace

kernels::TripShape shapeFor(const kernels::Stream& stream, const kernels::Trip& trip,
                            Precision precision, const SosShapeChoice& choice) {
  const bool doubleTile =
      precision == Precision::Float64 &&
      (isWide(trip.input) || isWide(trip.output) || trip.sections > kStageSections);
  kernels::TripShape shape{.width = widthFor(trip, choice), .doubleTile = doubleTile};
  shape.pitch = pitchFor(shape.width, trip.input);
  shape.chunks = kSosThreads / shape.width;
  // Short chunks are less work for each thread, and long ones less work in all.
  if (trip.frames > shape.tileFrames() && !choice.shortChunks) {
    shape.parts = doubleTile ? kernels::kDoubleParts : kernels::kFloatParts;
    if (std::cmp_greater(shape.sharedBytes(trip.tableBytes), stream.sharedBytesPerBlock))
      shape.parts = 1;
  }

  // A walk through a few tiles takes less than a survey would.
  constexpr int kFewTiles = 2;
  const int blocks =
      choice.blocks > 0 ? choice.blocks : usualBlocks(stream, shape.sharedBytes(trip.tableBytes));
  const std::int64_t room = stream.multiprocessors * blocks / divideUp(trip.lanes, shape.width);
  const std::int64_t tiles = divideUp(trip.frames, shape.tileFrames());
  const std::int64_t segmentTiles = tiles <= kFewTiles || room < 2 ? tiles : divideUp(tiles, room);
  shape.segments = static_cast<int>(divideUp(tiles, segmentTiles));
  shape.segmentFrames = segmentTiles * shape.tileFrames();
  return shape;
}

}  // namespace cudadsp::cuda
