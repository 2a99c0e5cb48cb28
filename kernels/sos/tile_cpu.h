// The CPU's loops, which take a tile at a time.
#pragma once

#include <cstdint>

#include "kernels/common/sample_view.h"
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

// A few frames of a few lanes, in the cache. `pitch` is kNarrowPitch or a multiple of
// kLanesPerVector, and the memory holds a whole number of vectors.
struct CpuTile {
  static constexpr int kLanesPerVector = 8;
  static constexpr int kNarrowPitch = 2;
  static constexpr int kCoefficients = 6;  // of a section

  double* samples;             // [frame][lane]
  double* state;               // [state][lane]
  const double* coefficients;  // [section][member of a Section][lane]
  int sections;
  int frames;
  int lanes;
  int pitch;
  // Its place in a view.
  std::int64_t firstFrame;
  int firstLane;
};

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

void loadTile(const CpuTile& tile, const SampleView& view);
// Returns how many numbers were clipped. The tile's samples may be overwritten.
unsigned storeTile(const CpuTile& tile, const SampleView& view);
// Replaces the input's non-finite samples, and returns their count. `held` has each lane's last
// finite sample before the tile, or is null for zeros.
unsigned holdLastFinite(const CpuTile& tile, const SampleView& input, const double* held);
void restoreNonFinite(const CpuTile& tile, const SampleView& original);

// These use the widest vector instructions that the processor has.
// The first may also see what lies just past the last frame.
bool isAllFinite(const CpuTile& tile);
void loadFloats(const CpuTile& tile, const SampleView& view);
void storeFloats(const CpuTile& tile, const SampleView& view);
void loadShorts(const CpuTile& tile, const SampleView& view);
unsigned storeShorts(const CpuTile& tile, const SampleView& view);
void filterTile(const CpuTile& tile);

}  // namespace cudadsp::kernels::sos
