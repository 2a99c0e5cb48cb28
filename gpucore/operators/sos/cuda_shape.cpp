#include "gpucore/operators/sos/cuda_shape.h"

#include <algorithm>
#include <bit>

namespace cudadsp::cuda {
namespace {

using kernels::divideUp;
using kernels::kSosThreads;

constexpr int kWarp = 32;

// Tiles of about equal width, each a whole number of sectors.
int evenWidth(int lanes, int widest) {
  const std::int64_t share = divideUp(lanes, divideUp(lanes, widest));
  return std::min(lanes, static_cast<int>(divideUp(share, 8) * 8));
}

// Where rows do not start on sectors, wide ones share fewer of them.
int rowWidth(int lanes) {
  // With this many lanes, narrower tiles fill the card without segments.
  constexpr int kManyLanes = 12288;
  if (lanes % 64 == 0 && lanes < kManyLanes) return 64;
  if (lanes % kWarp == 0) return kWarp;
  return evenWidth(lanes, kSosThreads);
}

bool isWide(const SampleView& view) { return exactFloatFor(view.type) == SampleType::F64; }

// The least work for each byte: one float32 stage, forwards, with no samples to convert.
bool isLight(const kernels::Trip& trip, CascadePrecision precision) {
  return precision == CascadePrecision::Float32 && trip.stages() == 1 &&
         trip.input.frameStride > 0 && trip.input.type == SampleType::F32 &&
         trip.output.type == SampleType::F32;
}

// Returns whether the card has the shared memory for it.
bool tryTile(const kernels::Stream& stream, kernels::Trip& trip, int width, bool shortChunks) {
  kernels::TripShape& shape = trip.shape;
  shape.width = width;
  shape.chunks = std::max(kSosThreads / width, 1);
  shape.threads = static_cast<int>(divideUp(std::int64_t{shape.chunks} * width, kWarp) * kWarp);
  shape.parts = 1;
  // Short chunks are less work for each thread, and long ones less work in all.
  if (trip.frames > shape.tileFrames() && !shortChunks) {
    shape.parts = shape.doubleTile ? kernels::kDoubleParts : kernels::kFloatParts;
  }
  return trip.sharedBytes() <= stream.sharedBytesPerBlock;
}

// A small input needs narrow tiles to spread over the card. Otherwise tiles should not share
// sectors of memory, so they take aligned rows or whole frames.
void chooseTile(const kernels::Stream& stream, kernels::Trip& trip, bool light,
                const SosShapeChoice& choice) {
  constexpr std::int64_t kSmallInput = 1 << 19;
  // Beyond the first, a block is alone on its multiprocessor, and no other works while it copies.
  constexpr int kWidestFrame = 256;
  constexpr int kWidestLightFrame = 512;
  const int lanes = trip.lanes;
  int width = rowWidth(lanes);
  if (!trip.input.isTimeMajor() || !trip.output.isTimeMajor()) {
    width = trip.input.lanesPerChannel();
  } else if (choice.widest > 0) {
    width = evenWidth(lanes, choice.widest);
  } else if (trip.frames * lanes <= kSmallInput) {
    width = std::min(lanes, 8);
  } else if (lanes % kWarp != 0 && lanes <= (light ? kWidestLightFrame : kWidestFrame)) {
    if (tryTile(stream, trip, lanes, choice.shortChunks)) return;
  }
  if (!tryTile(stream, trip, width, choice.shortChunks)) tryTile(stream, trip, width, true);
}

// One wave. Where memory binds, fewer blocks than would fit are faster, and shorten the survey.
int usualBlocks(const kernels::Stream& stream, const kernels::Trip& trip, bool light) {
  constexpr int kReserved = 1024;     // bytes of shared memory, by the card, for each block
  constexpr double kFastMemory = 16;  // between an H100 and an H200
  const int fitting = (stream.sharedBytesPerBlock + kReserved) / (trip.sharedBytes() + kReserved);
  const int most =
      std::min(std::max(fitting, 2), kernels::mostSosThreads(trip.stages()) / trip.shape.threads);
  const bool memoryBinds = light && std::has_single_bit(static_cast<unsigned>(trip.shape.width));
  return memoryBinds ? std::min(most, stream.bytesPerCycle < kFastMemory ? 3 : 4) : most;
}

}  // namespace

void chooseShape(const kernels::Stream& stream, kernels::Trip& trip, CascadePrecision precision,
                 const SosShapeChoice& choice) {
  kernels::TripShape& shape = trip.shape;
  shape.doubleTile =
      precision == CascadePrecision::Float64 && (isWide(trip.input) || isWide(trip.output));
  const bool light = isLight(trip, precision);
  chooseTile(stream, trip, light, choice);

  // A walk through a few tiles takes less than a survey would.
  constexpr int kFewTiles = 2;
  const int blocks = choice.blocks > 0 ? choice.blocks : usualBlocks(stream, trip, light);
  const std::int64_t room = stream.multiprocessors * blocks / divideUp(trip.lanes, shape.width);
  const std::int64_t tiles = divideUp(trip.frames, shape.tileFrames());
  const std::int64_t segmentTiles = tiles <= kFewTiles || room < 2 ? tiles : divideUp(tiles, room);
  shape.segments = static_cast<int>(divideUp(tiles, segmentTiles));
  shape.segmentFrames = segmentTiles * shape.tileFrames();
}

}  // namespace cudadsp::cuda
