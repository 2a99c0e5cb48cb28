// What the card needs to know about one stage of one filter.
#pragma once

#include <cstddef>

#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

inline constexpr int kStageStates = 2 * kStageSections;
inline constexpr int kVectorBytes = 16;
inline constexpr int kWarp = 32;
// A scan over several runs fits in a warp, and so has this many levels at most.
inline constexpr int kScanLevels = 5;
// The chunks in a run, where a lane's chunks make several runs.
inline constexpr int kRunChunks = 4;

// A Transition by columns, without the zeros at their tops.
template <class Real>
struct alignas(kVectorBytes) PackedTransition {
  static constexpr int indexOf(int row, int column) {
    const int section = column / 2;
    const int height = kStageStates - 2 * section;
    return section * (kStageStates + height + 2) + column % 2 * height + row - 2 * section;
  }

  Real entries[2 * kStageSections * (kStageSections + 1)];
};

// The transitions of a scan: over one of its items, and over 1, 2, 4, ... runs of them.
struct ScanPowers {
  PackedTransition<double> overItem;
  PackedTransition<double> overRuns[kScanLevels];
};

// For the arithmetic on every sample.
template <class Real>
struct alignas(kVectorBytes) RoundedTables {
  LatticeSection<Real> sections[kStageSections];
  Real weights[kPartFrames][kStageStates];  // what each frame of a part adds to the state after it
  PackedTransition<Real> overPart;
};

// For the scan, and for the state at the end of a buffer.
struct alignas(kVectorBytes) ExactTables {
  int memoryChunks;  // after which a state no longer matters, in any of the filters side by side
  alignas(kVectorBytes) Section sections[kStageSections];
  ScanPowers chunkPowers;  // last, so that a block can leave out the levels that it does not need

  static constexpr int bytesUpTo(int levels) {
    return static_cast<int>(sizeof(ExactTables) -
                            (kScanLevels - levels) * sizeof(PackedTransition<double>));
  }
};

template <class Real>
struct StageTables {
  RoundedTables<Real> rounded;
  ExactTables exact;
};

}  // namespace cudadsp::kernels::sos
