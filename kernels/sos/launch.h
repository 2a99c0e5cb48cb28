// Some stages of a cascade in one trip through memory, in parallel over time and lanes.
//
// A thread takes a chunk: consecutive frames of one lane. A block takes a tile of chunks, and walks
// tile by tile through a segment of the input; the stages take turns on each tile. No block waits
// for another: where there are several segments, an earlier launch finds the state at the start of
// each.
#pragma once

#define DTHREADS 384
#include <cstddef>
#include <cstdint>

#include "kernels/common/stream.h"
#include "kernels/sos/edges.h"
#include "kernels/sos/lattice.h"
#include "kernels/sos/sample_view.h"

namespace cudadsp::kernels {

inline constexpr int kStageStates = 2 * kStageSections;
inline constexpr int kTripStages = 4;
inline constexpr int kVectorBytes = 16;
inline constexpr int kStateBytes = sizeof(double) * kStageStates;
inline constexpr int kScanLevels = 7;
// In a block, unless its tile is wider than that.
inline constexpr int kSosThreads = 1 << kScanLevels;
// On a multiprocessor. More would leave too few registers for a chunk's parts side by side.
template <class Real>
inline constexpr int kMostSosThreads = sizeof(Real) == sizeof(float) ? 512 : DTHREADS;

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

// Each block copies these to shared memory, where one load fetches 16 bytes for a whole warp.
template <class Real>
struct alignas(16) StageTables {
  LatticeSection<Real> sections[kStageSections];
  LatticeSection<double> exactSections[kStageSections];
  Real weights[kPartFrames][kStageStates];  // what each frame of a part adds to the state after it
  PackedTransition<Real> overPart;
  ScanPowers chunkPowers;
  std::int64_t memoryChunks;  // after which a state no longer matters
};

struct TripShape {
  int width = 1;   // lanes in a tile
  int chunks = 1;  // of each lane in a tile
  int parts = 1;   // in a chunk
  int threads = kSosThreads;
  bool doubleTile = false;  // for samples that a float cannot hold; it needs StageTables<double>
  int segments = 1;
  std::int64_t segmentFrames = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE int chunkFrames() const { return parts * kPartFrames; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int tileFrames() const { return chunks * chunkFrames(); }
  // With room to start anywhere within a vector.
  [[nodiscard]] CUDADSP_HOST_DEVICE int tileBytes() const {
    const int bytes = (doubleTile ? 8 : 4) * width * tileFrames();
    return (bytes + 2 * kVectorBytes - 1) / kVectorBytes * kVectorBytes;
  }
};

struct Trip {
  // Equal or apart, and either both time-major or neither.
  SampleView input;
  SampleView output;
  // If given, its non-finite samples replace the output's.
  SampleView original;
  std::int64_t frames = 0;
  int lanes = 0;
  int sections = 0;
  std::int64_t memoryFrames = 0;  // of all its stages together
  const void* tables = nullptr;   // StageTables for each stage
  int tableBytes = 0;
  TripShape shape;

  double* state = nullptr;                 // [state][lane]
  double* segmentStates = nullptr;         // scratch, [segment][state][lane]
  const std::uint8_t* bypassed = nullptr;  // for each channel, if any is
  Tally* tally = nullptr;
  bool countsNonFinite = false;
  // A trip that meets a non-finite sample writes `mark` here. Until then, none reads `original`.
  std::uint64_t* nonFiniteMark = nullptr;
  std::uint64_t mark = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE int stages() const {
    return (sections + kStageSections - 1) / kStageSections;
  }
  // For the tile, the scan's exchange, the tables, the carried states and the barrier of bulk
  // loads.
  [[nodiscard]] int sharedBytes() const {
    return shape.tileBytes() + kStateBytes * (shape.threads + stages() * shape.width) + tableBytes +
           kVectorBytes;
  }
};

// Whether a state outlives a segment, so that launchTrip needs the powers of that length. Only a
// trip of one stage may have such a state.
inline bool joinsSegments(const Trip& trip) {
  return trip.shape.segments > 2 && trip.memoryFrames > trip.shape.segmentFrames;
}

template <class Real>
cudaError_t launchTrip(const Stream& stream, const Trip& trip, const ScanPowers& segmentPowers);

cudaError_t launchEdgeJob(const Stream& stream, const EdgeJob& job);

}  // namespace cudadsp::kernels
