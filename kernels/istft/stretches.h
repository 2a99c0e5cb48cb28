// A block works through a stretch of its channels' slices, a tile at a time. It first repeats the
// slices that reach into its stretch, so no block needs another.
#pragma once

#include "kernels/istft/overlap.h"

namespace cudadsp::kernels::istft {

struct Stretches {
  int slices;    // that each finishes
  int repeated;  // before those
  int ahead;     // from a slice to the one that is prefetched
  unsigned blocks;
};

// Whole waves of blocks, with stretches long enough that the repeated slices cost little. `abreast`
// blocks share the channels.
inline Stretches stretchesFor(const Overlap& overlap, int tileSlices, int abreast,
                              std::int64_t wave) {
  constexpr int kSlicesPerRepeat = 32;
  const int repeated = (overlap.size - 1) / overlap.hop;
  // Without overlap, blocks of one tile balance the card best. Each prefetches for a later one.
  Stretches stretches{tileSlices, 0, static_cast<int>(wave / 2 * tileSlices / abreast), 0};
  if (repeated > 0) {
    const std::int64_t rows = overlap.slices * abreast;
    const std::int64_t waves = rows / (wave * kSlicesPerRepeat * (repeated + 1)) + 1;
    const std::int64_t inRun = std::max<std::int64_t>(wave * waves / abreast, 1);
    const auto wanted = static_cast<int>((overlap.slices - 1) / inRun + 1);
    const int tiles = (wanted + repeated - 1) / tileSlices + 1;
    stretches = {tiles * tileSlices - repeated, repeated, tileSlices, 0};
  }
  stretches.blocks = static_cast<unsigned>(((overlap.slices - 1) / stretches.slices + 1) * abreast);
  return stretches;
}

}  // namespace cudadsp::kernels::istft
