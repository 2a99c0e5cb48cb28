// What the card needs to know about one stage of one filter.
#pragma once

#include <cstddef>

#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

inline constexpr int kStageStates = 2 * kStageSections;
inline constexpr int kVectorBytes = 16;
inline constexpr int kWarp = 32;
inline constexpr int kScanLevels = 7;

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

// The transitions over 1, 2, 4, ... times some length.
struct ScanPowers {
  PackedTransition<double> over[kScanLevels];
};

// The factors that no two products in a row share.
template <class Real>
struct alignas(kVectorBytes) StageFactors {
  LatticeSection<Real> sections[kStageSections];
  PackedTransition<Real> overPart;
};

template <class Real>
struct StageTables {
  int memoryChunks;  // after which a state no longer matters, in any of the filters side by side
  StageFactors<Real> factors;
  Section exactSections[kStageSections];
  Real weights[kPartFrames][kStageStates];  // what each frame of a part adds to the state after it
  ScanPowers chunkPowers;  // last, so that a block can leave out the levels that it does not need

  static constexpr int bytesUpTo(int levels) {
    return static_cast<int>(sizeof(StageTables) -
                            (kScanLevels - levels) * sizeof(PackedTransition<double>));
  }
};

}  // namespace cudadsp::kernels::sos
