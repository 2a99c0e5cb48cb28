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
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

inline constexpr int kStageStates = 2 * kStageSections;
inline constexpr int kVectorBytes = 16;
inline constexpr int kStateBytes = sizeof(double) * kStageStates;
inline constexpr int kScanLevels = 7;
// In a block, unless its tile is wider than that.
inline constexpr int kThreads = 1 << kScanLevels;

CUDADSP_HOST_DEVICE constexpr int stagesOf(int sections) {
  return (sections + kStageSections - 1) / kStageSections;
}

// On a multiprocessor. More would leave each too few registers.
CUDADSP_HOST_DEVICE constexpr int mostThreads(int stages) { return stages > 1 ? 512 : 640; }

CUDADSP_HOST_DEVICE std::int64_t divideUp(std::int64_t count, std::int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

// A chunk is an odd number of parts, each of an odd length, so that the threads of a warp reach
// different banks of shared memory.
inline constexpr int kFloatParts = 5;
inline constexpr int kDoubleParts = 3;
static_assert(kFloatParts * kPartFrames <= kLongestChunk);

// A Transition by columns, without the zeros at their tops.
template <class Real>
struct alignas(16) PackedTransition {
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

// Passed by value, since arithmetic on constant memory reads a register less.
template <class Real>
struct alignas(16) RoundedTables {
  LatticeSection<Real> sections[kStageSections];
  Real weights[kPartFrames][kStageStates];  // what each frame of a part adds to the state after it
  PackedTransition<Real> overPart;
};

template <class Real>
struct GroupTables {
  // In float64 the arithmetic binds, and sharing a tile gains nothing.
  static constexpr int kMostStages = sizeof(Real) == sizeof(float) ? 3 : 1;
  RoundedTables<Real> stages[kMostStages];
};

// Each block copies these to shared memory: they would crowd the others out of the constant cache.
struct alignas(16) ExactTables {
  LatticeSection<double> sections[kStageSections];
  ScanPowers chunkPowers;
  std::int64_t memoryChunks;  // after which a state no longer matters
};

struct Shape {
  int width = 1;   // lanes in a tile
  int chunks = 1;  // of each lane in a tile
  int parts = 1;   // in a chunk
  int threads = kThreads;
  bool doubleTile = false;  // for samples that a float cannot hold; it needs float64 arithmetic
  int segments = 1;
  std::int64_t segmentFrames = 0;
  bool prefetches = false;  // the next tile into the L2 cache, while this one is filtered

  [[nodiscard]] CUDADSP_HOST_DEVICE int chunkFrames() const { return parts * kPartFrames; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int tileFrames() const { return chunks * chunkFrames(); }
  // With room to start anywhere within a vector.
  [[nodiscard]] CUDADSP_HOST_DEVICE int tileBytes() const {
    const int bytes = (doubleTile ? 8 : 4) * width * tileFrames();
    return (bytes + 2 * kVectorBytes - 1) / kVectorBytes * kVectorBytes;
  }
};

// In shared memory, where they take no registers.
struct alignas(kVectorBytes) WalkFlags {
  std::uint64_t loadBarrier;
  std::uint64_t mark;  // the group's `nonFiniteMark` as the walk began
  int tileHadNonFinite;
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
  std::int64_t memoryFrames = 0;        // of all its stages together
  const ExactTables* tables = nullptr;  // for each stage
  Shape shape;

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

  [[nodiscard]] CUDADSP_HOST_DEVICE double* heldBefore(std::int64_t segment) const {
    return segmentHeld + segment * lanes;
  }
  [[nodiscard]] int stages() const { return stagesOf(sections); }
  // For the tile, the scan's exchange, the tables, the carried states, the flags
  // and the held samples.
  [[nodiscard]] int sharedBytes() const {
    return shape.tileBytes() + kStateBytes * (shape.threads + stages() * shape.width) +
           stages() * static_cast<int>(sizeof(ExactTables)) +
           static_cast<int>(sizeof(WalkFlags) + sizeof(double) * shape.width);
  }
};

struct Walk {
  // A warm-up writes no output. It finds the state after each segment but the last, as if it began
  // at rest, and reads only the `warmUpFrames`, in whole chunks, that still matter by then.
  bool warmUp;
  std::int64_t warmUpFrames;
  bool bulkCopies;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t firstFrame(const StageGroup& group,
                                                            std::int64_t segment) const {
    const std::int64_t length = group.shape.segmentFrames;
    return segment * length + (warmUp ? length - warmUpFrames : 0);
  }
};

// Whether a state outlives a segment, so that launchGroup needs the powers of that length. Only a
// group of one stage may have such a state.
inline bool joinsSegments(const StageGroup& group) {
  return group.shape.segments > 2 && group.memoryFrames > group.shape.segmentFrames;
}

template <class Real>
cudaError_t launchGroup(const Stream& stream, const StageGroup& group,
                        const GroupTables<Real>& rounded, const ScanPowers& segmentPowers);

// For the jobs in edges.h that have a FiniteSearch.
template <class Job>
cudaError_t launchSearch(const Stream& stream, const Job& job);

}  // namespace cudadsp::kernels::sos
