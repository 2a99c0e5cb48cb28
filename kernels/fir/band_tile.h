// How the card cuts a Band's work into blocks. A block's tile has a column for each of some
// channels in each of some laps. A column holds one lane, or two that move together.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/fir/band.h"

namespace cudadsp::kernels::fir {

inline constexpr int kBandThreads = 128;
inline constexpr int kTileLanes = 128;
// A tile is multiplied in rounds of this many rows.
inline constexpr int kRoundRows = 32;
// A round's samples are copied to shared memory in aligned pieces.
inline constexpr int kPieceBytes = 16;

// The most that a thread copies, which leaves a quarter more than the samples themselves need.
constexpr int mostPiecesOfThread(Precision precision) {
  return kRoundRows * realBytes(precision) * 5 / 4 / kPieceBytes;
}

// Divides numbers below 2^15.
class SmallDivisor {
 public:
  SmallDivisor() = default;
  explicit SmallDivisor(int value) : value_(value), inverse_(divideUp(1U << 31, value)) {}

  [[nodiscard]] CUDADSP_HOST_DEVICE int value() const { return value_; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int quotient(unsigned n) const {
    return static_cast<int>(std::uint64_t{2 * n} * inverse_ >> 32);
  }

 private:
  int value_ = 1;
  unsigned inverse_ = 1U << 31;
};

struct Tiling {
  int lapColumns;      // that share a set of taps
  int columnChannels;  // two real ones may share a column
  SmallDivisor width;  // the columns that a tile takes from each of its laps
  int laps;            // in a tile
  int tilesAcross;     // a lap's columns

  // A round of one lap lies in `segments` stretches of memory: one that holds it all, one for each
  // row, or one for each column. There are none if the input is too scattered to be copied.
  SmallDivisor segments;
  int segmentBytes = 0;
  std::int64_t segmentStride = 0;  // in bytes
  SmallDivisor pitch;              // of the segments in shared memory, in pieces
  bool segmentForEachRow = false;
  bool segmentForEachColumn = false;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool isCopied() const { return segmentBytes > 0; }
  [[nodiscard]] std::int64_t tiles(const Laps& all) const {
    return divideUp(all.count, laps) * tilesAcross;
  }
};

inline Tiling tilingAcross(const DirectSum& sum, int columnChannels, int tilesAcross) {
  const SampleView& view = sum.signal.samples;
  const int columnLanes = columnChannels * sum.type.numbers();
  const int lapColumns = sum.signal.channels / sum.tapSets / columnChannels;
  const int width = divideUp(lapColumns, tilesAcross);
  Tiling tiling{lapColumns, columnChannels, SmallDivisor(width), kTileLanes / columnLanes / width,
                divideUp(lapColumns, width)};
  const int numberBytes = sampleBytes(view.type);
  const int rowBytes = width * columnLanes * numberBytes;
  if (view.frameStride <= 0 || view.channelStride < 0) return tiling;
  // Dense rows that span all banks would meet in them, so they get segments of their own.
  const bool dense = view.frameStride == width * columnLanes && (view.isTimeMajor() || width == 1);
  if (dense && rowBytes % 128 != 0) {
    tiling.segmentBytes = kRoundRows * rowBytes;
  } else if (view.frameStride == columnLanes) {
    tiling.segments = SmallDivisor(width);
    tiling.segmentBytes = kRoundRows * columnLanes * numberBytes;
    tiling.segmentStride = view.channelStride * numberBytes;
    tiling.segmentForEachColumn = true;
  } else if (view.isTimeMajor() && width * columnLanes >= kTileLanes / 8 &&
             view.frameStride * numberBytes % 2 == 0) {
    tiling.segments = SmallDivisor(kRoundRows);
    tiling.segmentBytes = rowBytes;
    tiling.segmentStride = view.frameStride * numberBytes;
    tiling.segmentForEachRow = true;
  } else {
    return tiling;
  }
  // With room for any alignment, and such that what a warp reads at once lies in different banks.
  const int pieces = divideUp(tiling.segmentBytes, kPieceBytes) + 1;
  const bool lanesApart = tiling.segmentBytes <= kRoundRows * 4 && !tiling.segmentForEachRow;
  tiling.pitch = SmallDivisor(lanesApart ? pieces | 1 : (pieces + 1) / 4 * 4 + 2);
  const int room = kBandThreads * mostPiecesOfThread(sum.type.precision);
  tiling.laps = std::min(tiling.laps, room / (tiling.segments.value() * tiling.pitch.value()));
  return tiling;
}

// The one with the fewest tiles, where a narrower one must save a sixteenth.
inline Tiling tilingFor(const DirectSum& sum, const Laps& laps, int columnChannels) {
  const int columns = kTileLanes / (columnChannels * sum.type.numbers());
  const int lapColumns = sum.signal.channels / sum.tapSets / columnChannels;
  Tiling best = tilingAcross(sum, columnChannels, divideUp(lapColumns, columns));
  for (int tileLaps = 2; tileLaps <= columns; tileLaps += tileLaps < 4 ? 1 : tileLaps) {
    const Tiling other =
        tilingAcross(sum, columnChannels, divideUp(lapColumns, columns / tileLaps));
    if (other.isCopied() && 16 * other.tiles(laps) < 15 * best.tiles(laps)) best = other;
  }
  return best;
}

struct BandJob {
  Band band;
  Laps laps;
  Tiling tiling;
  // The matrix's rows that are not all zero. The first half of its slots end early, and the second
  // half begin late.
  int rows;
  int firstHalfEnd;
  int secondHalfBegin;
  const void* matrices;
  float scale;
  int abreast;  // the power of two of the threads that store across columns: 2 at least
};

}  // namespace cudadsp::kernels::fir
