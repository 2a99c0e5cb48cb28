#pragma once

#include <span>

#include "gpucore/design/cascade/state_space.h"

namespace cudadsp::cpu {

// A few frames of a few lanes, in the cache. `pitch` is kNarrowPitch or a multiple of
// kLanesPerVector, and the memory holds a whole number of vectors.
struct SosTile {
  static constexpr int kLanesPerVector = 8;
  static constexpr int kNarrowPitch = 2;

  double* samples;  // [frame][lane]
  double* state;    // [state][lane]
  int frames;
  int lanes;
  int pitch;
};

// These use the widest vector instructions that the processor has.
// The first may also see what lies just past the last frame.
bool isAllFinite(const SosTile& tile);
void filterTile(std::span<const Section> sections, const SosTile& tile);

}  // namespace cudadsp::cpu
