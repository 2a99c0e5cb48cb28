#include "kernels/sos/tile_cpu.h"

#include "kernels/sos/finite.h"

namespace cudadsp::kernels::sos {
namespace {

// Where `view` has a non-finite sample, writes value(frame, lane), in the order of time. Returns
// how many there were.
template <class Value>
unsigned replaceNonFinite(const CpuTile& tile, const SampleView& view, Value value) {
  unsigned numbers = 0;
  for (int frame = 0; frame < tile.frames; ++frame) {
    for (int lane = 0; lane < tile.lanes; ++lane) {
      if (isFinite(view, tile.firstFrame + frame, tile.firstLane + lane)) continue;
      tile.samples[frame * tile.pitch + lane] = value(frame, lane);
      ++numbers;
    }
  }
  return numbers / view.lanesPerChannel();
}

}  // namespace

void loadTile(const CpuTile& tile, const SampleView& view) {
  if (view.type == SampleType::F32) return loadFloats(tile, view);
  if (view.type == SampleType::S16) return loadShorts(tile, view);
  visitStored(view.type, [&]<class Stored>(Stored) {
    forEachNumber<const Stored>(
        tile, view, [](double& number, Stored stored) { number = toReal<double>(stored); });
  });
}

unsigned storeTile(const CpuTile& tile, const SampleView& view) {
  if (view.type == SampleType::F32) {
    storeFloats(tile, view);
    return 0;
  }
  if (view.type == SampleType::S16) return storeShorts(tile, view);
  unsigned count = 0;
  visitStored(view.type, [&]<class Stored>(Stored) {
    forEachNumber<Stored>(tile, view, [&](double number, Stored& stored) {
      bool clipped = false;
      stored = fromReal<Stored>(number, clipped);
      count += clipped ? 1 : 0;
    });
  });
  return count;
}

unsigned holdLastFinite(const CpuTile& tile, const SampleView& input, const double* held) {
  return replaceNonFinite(tile, input, [&](int frame, int lane) {
    if (frame > 0) return tile.samples[(frame - 1) * tile.pitch + lane];
    return held != nullptr ? held[tile.firstLane + lane] : 0;
  });
}

void restoreNonFinite(const CpuTile& tile, const SampleView& original) {
  replaceNonFinite(tile, original, [&](int frame, int lane) {
    return original.at(tile.firstFrame + frame, tile.firstLane + lane);
  });
}

}  // namespace cudadsp::kernels::sos
