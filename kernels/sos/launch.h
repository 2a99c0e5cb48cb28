// Runs a group of a cascade's stages, which reads and writes memory once, in parallel over time and
// lanes.
//
// A thread takes a chunk: consecutive frames of one lane. A block takes a tile of chunks, and walks
// tile by tile through a segment of the input; the stages take turns on each tile. No block waits
// for another: where there are several segments, an earlier launch, the warm-up, finds the state at
// the start of each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/sample_view.h"
#include "kernels/common/stream.h"
#include "kernels/sos/tables.h"

namespace cudadsp::kernels::sos {

// In a block, unless its tile is wider than that.
inline constexpr int kThreads = 1 << kScanLevels;

// On a multiprocessor. More would leave each too few registers.
inline constexpr int kMostThreads = 512;

// In a group. More would take the shared memory of another block.
CUDADSP_HOST_DEVICE constexpr int mostStages(Precision precision) {
  return precision == Precision::Single ? 4 : 2;
}

CUDADSP_HOST_DEVICE std::int64_t divideUp(std::int64_t count, std::int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

// A chunk is an odd number of parts, each of an odd length, so that the threads of a warp reach
// different banks of shared memory.
inline constexpr int kFloatParts = 5;
inline constexpr int kDoubleParts = 3;
static_assert(kFloatParts * kPartFrames <= kLongestChunk);

// Where each thing begins in a block's shared memory, in vectors. The tile comes first.
struct SharedLayout {
  int exchange = 0;  // a state for each thread
  int tables = 0;    // [stage], or [stage][lane] if the lanes differ
  int carries = 0;   // [stage][section][lane]: the state before the tile
  int progress = 0;
  int held = 0;  // each lane's last finite sample
  int end = 0;

  int tableSize = 0;
  int tablesOfLane = 0;   // from one lane's to the next, or 0
  int tablesOfStage = 0;  // likewise
};

struct Shape {
  static constexpr int kInverseBits = 20;

  int width = 1;  // lanes in a tile
  unsigned inverseWidth = 0;
  int parts = 1;  // in a chunk
  int threads = kThreads;
  // These follow from the above. The kernel has no registers in which to keep them.
  int chunks = 1;  // of each lane in a tile
  int chunkFrames = 0;
  int tileFrames = 0;
  bool doubleTile = false;  // for samples that a float cannot hold; it needs float64 arithmetic
  bool prefetches = false;  // the next tile into the L2 cache, while this one is filtered
  int segments = 1;
  std::int64_t segmentFrames = 0;
  SharedLayout shared;

  [[nodiscard]] int sharedBytes() const { return shared.end * kVectorBytes; }
  // The quotient by the width, of up to four times kMostThreads. A division takes far longer.
  [[nodiscard]] CUDADSP_HOST_DEVICE int rowsIn(unsigned numbers) const {
    return static_cast<int>(numbers * inverseWidth >> kInverseBits);
  }
};

struct StageGroup {
  // Equal or apart, and either both time-major or neither.
  SampleView input;
  SampleView output;
  // If given, its non-finite samples replace the output's.
  SampleView original;
  std::int64_t frames = 0;
  int lanes = 0;
  int sections = 0;
  Precision precision = Precision::Single;
  // Of the first stage, and of all the others together.
  std::int64_t firstMemoryFrames = 0;
  std::int64_t laterMemoryFrames = 0;
  const void* tables = nullptr;  // StageTables in that precision, [stage][filter]
  int filterCount = 1;
  unsigned unitGains = 0;  // a bit for each stage in which all sections but the last have d = 1
  LaneTable filters;
  Shape shape;

  bool startsAtRest = false;               // whatever `state` and `held` hold
  double* state = nullptr;                 // [state][lane]
  double* segmentStates = nullptr;         // scratch, [segment][state][lane]
  const std::uint8_t* bypassed = nullptr;  // for each channel, if any is
  Tally* tally = nullptr;
  bool countsNonFinite = false;
  // A group that meets a non-finite sample writes `mark` here. Until then, none reads `original`.
  std::uint64_t* nonFiniteMark = nullptr;
  std::uint64_t mark = 0;

  // Each lane's last finite sample, carried on. Without it, each walk begins with zero.
  double* held = nullptr;
  // With `held` and several segments. A thread of the warm-up writes `searchMark` in its note if it
  // finds no finite sample, so no note may hold that yet.
  double* segmentHeld = nullptr;         // scratch, [segment][lane]
  std::uint64_t* searchNotes = nullptr;  // [segment][block][thread]
  std::uint64_t searchMark = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE int stages() const {
    return (sections + kStageSections - 1) / kStageSections;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE double* stateBefore(std::int64_t segment) const {
    return segmentStates + segment * 2 * sections * lanes;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE double* heldBefore(std::int64_t segment) const {
    return segmentHeld + segment * lanes;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE double heldAtStart(int lane) const {
    return startsAtRest ? 0 : held[lane];
  }
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE const StageTables<Real>& tablesOf(int stage, int lane) const {
    return static_cast<const StageTables<Real>*>(tables)[stage * filterCount + filters.of(lane)];
  }
};

// Fills in all of the group's shape that follows from a tile's width and parts.
void layOutTile(StageGroup& group, int width, int parts);

// `onHost` is a copy of the group's tables. It is read only if all lanes share one filter.
cudaError_t launchGroup(const Stream& stream, const StageGroup& group, const void* onHost);

// For the jobs in edges.h that have a FiniteSearch.
template <class Job>
cudaError_t launchSearch(const Stream& stream, const Job& job);

}  // namespace cudadsp::kernels::sos
