#include "kernels/sos/tile_cpu.h"

#include "kernels/sos/finite.h"

namespace cudadsp::kernels::sos {
namespace {

// Calls visit(number in the tile, number in the view) for each of a tile's.
template <class Stored, class Visit>
void forEachNumber(const CpuTile& tile, const SampleView& view, Visit visit) {
  // Along the rows in runs of a fixed length, which the compiler turns into vector instructions.
  constexpr int kRun = CpuTile::kLanesPerVector;
  const int inRuns = view.isTimeMajor() ? tile.lanes / kRun * kRun : 0;
  const std::int64_t pitch = tile.pitch;
  const auto columnOf = [&](int lane) {
    return reinterpret_cast<Stored*>(view.data) +
           view.indexOf(tile.firstFrame, tile.firstLane + lane);
  };
  const auto visitRun = [&](double* inTile, Stored* inView) {
#pragma GCC unroll 8
    for (int i = 0; i < kRun; ++i) visit(inTile[i], inView[i]);
  };
  if (view.isTimeMajor() && tile.lanes == pitch && view.frameStride == pitch) {
    // Without gaps on either side, it is all one row.
    const int count = tile.frames * tile.pitch;
    Stored* inView = columnOf(0);
    int done = 0;
    for (; done + kRun <= count; done += kRun) visitRun(tile.samples + done, inView + done);
    for (; done < count; ++done) visit(tile.samples[done], inView[done]);
    return;
  }
  for (std::int64_t frame = 0; inRuns > 0 && frame < tile.frames; ++frame) {
    for (int lane = 0; lane < inRuns; lane += kRun) {
      visitRun(tile.samples + frame * pitch + lane, columnOf(0) + frame * view.frameStride + lane);
    }
  }
  for (int lane = inRuns; lane < tile.lanes; ++lane) {
    Stored* column = columnOf(lane);
    for (std::int64_t frame = 0; frame < tile.frames; ++frame) {
      visit(tile.samples[frame * pitch + lane], column[frame * view.frameStride]);
    }
  }
}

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
  visitStored(view.type, [&]<class Stored>(Stored) {
    forEachNumber<const Stored>(
        tile, view, [](double& number, Stored stored) { number = toReal<double>(stored); });
  });
}

unsigned storeTile(const CpuTile& tile, const SampleView& view) {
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
