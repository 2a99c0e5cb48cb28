// The CPU's loops, which take a tile at a time.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/common/sample_view.h"
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

// A few frames of a few lanes, in the cache. `pitch` is kNarrowPitch or a multiple of
// kLanesPerVector, and the memory holds a whole number of vectors.
struct CpuTile {
  static constexpr int kLanesPerVector = 8;
  static constexpr int kNarrowPitch = 2;

  double* samples;  // [frame][lane]
  double* state;    // [state][lane]
  int frames;
  int lanes;
  int pitch;
  // Its place in a view.
  std::int64_t firstFrame;
  int firstLane;
};

void loadTile(const CpuTile& tile, const SampleView& view);
// Returns how many numbers were clipped.
unsigned storeTile(const CpuTile& tile, const SampleView& view);
// Replaces the input's non-finite samples, and returns their count. `held` has each lane's last
// finite sample before the tile, or is null for zeros.
unsigned holdLastFinite(const CpuTile& tile, const SampleView& input, const double* held);
void restoreNonFinite(const CpuTile& tile, const SampleView& original);

// These use the widest vector instructions that the processor has.
// The first may also see what lies just past the last frame.
bool isAllFinite(const CpuTile& tile);
void filterTile(std::span<const Section> sections, const CpuTile& tile);

}  // namespace cudadsp::kernels::sos
