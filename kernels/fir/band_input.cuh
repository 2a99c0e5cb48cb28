// Brings a tile's samples to the registers that multiply them, round by round.
//
// A quad is four neighbouring threads, and works on four lanes. Its member t holds rows t, t + 4,
// ... of each. A `Value` that is complex is a column of two lanes.
#pragma once

#include "kernels/fir/band_tile.h"
#include "kernels/fir/batch.cuh"
#include "kernels/fir/piece_copier.cuh"

namespace cudadsp::kernels::fir {

inline constexpr int kQuad = 4;
inline constexpr int kQuadsInWarp = 32 / kQuad;
inline constexpr int kQuadLanes = 4;
inline constexpr int kOwnRows = kRoundRows / kQuad;
// Stored integers are read in this unit, in which even tuned ones fit a half's range.
inline constexpr float kIntegerUnit = 0x1p-15F;

template <class Value>
inline constexpr int kLanesOf = kIsComplex<Value> ? 2 : 1;
template <class Value>
inline constexpr int kQuadColumns = kQuadLanes / kLanesOf<Value>;
template <class Value>
inline constexpr int kWarpColumns = kQuadsInWarp * kQuadColumns<Value>;

template <int Lane, class Value>
CUDADSP_DEVICE RealOf<Value> laneOf(Value value) {
  if constexpr (kIsComplex<Value>) {
    return Lane == 0 ? value.re : value.im;
  } else {
    return value;
  }
}

// The tile's column that is this thread's number `own`.
template <class Value>
CUDADSP_DEVICE int ownColumn(int own) {
  return threadIdx.x / 32 * kWarpColumns<Value> + own * kQuadsInWarp + threadIdx.x % 32 / kQuad;
}

// What a block works on. Neighbouring blocks share their input.
struct Tile {
  int matrix;
  int group;
  int firstChannel;
  int width;  // and the next: less than the tiling's where the channels and the laps end
  int laps;
  std::int64_t firstLap;
  std::int64_t firstFrame;  // that the first lap's row 0 weights

  CUDADSP_DEVICE Tile(const DirectSum& sum, const BandJob& job) {
    const Tiling& tiling = job.tiling;
    const unsigned matrices = job.band.groups * sum.tapSets;
    const unsigned place = blockIdx.x / matrices;
    const int firstColumn = place % tiling.tilesAcross * tiling.width.value();
    matrix = blockIdx.x % matrices;
    group = static_cast<unsigned>(matrix) % job.band.groups;
    firstChannel =
        static_cast<unsigned>(matrix) / job.band.groups + firstColumn * tiling.columnChannels;
    width = min(tiling.width.value(), tiling.lapColumns - firstColumn);
    firstLap = std::int64_t{place / tiling.tilesAcross} * tiling.laps;
    laps = static_cast<int>(min(std::int64_t{tiling.laps}, job.laps.count - firstLap));
    firstFrame =
        job.laps.firstFrame + firstLap * job.band.lapInputs + job.band.firstRow(sum, group);
  }

  struct Column {
    int lap;  // of the tile
    int across;
    bool exists;  // else it repeats one that does
  };
  [[nodiscard]] CUDADSP_DEVICE Column column(const Tiling& tiling, int index) const {
    const int lap = tiling.width.quotient(index);
    const int across = index - lap * tiling.width.value();
    return {min(lap, laps - 1), min(across, width - 1), lap < laps && across < width};
  }
  [[nodiscard]] CUDADSP_DEVICE int channelOf(const Tiling& tiling, const Column& column) const {
    return firstChannel + column.across * tiling.columnChannels;
  }
};

// A round that lies well within the signal is copied to a stage in shared memory ahead of its turn.
// The others are read where they lie.
template <class Value>
class TileReader {
 public:
  using Real = RealOf<Value>;
  static constexpr int kColumns = kQuadColumns<Value>;
  static constexpr int kPieces =
      mostPiecesOfThread(sizeof(Real) == 4 ? Precision::Single : Precision::Double);
  static constexpr int kStageBytes = kBandThreads * kPieces * kPieceBytes;

  CUDADSP_DEVICE TileReader(const Signal& signal, const BandJob& job, const Tile& tile)
      : signal_(signal), job_(job), tile_(tile) {
    const Tiling& tiling = job.tiling;
    const SampleView& view = signal.samples;
    // The pieces at a segment's ends reach up to this many frames past it.
    constexpr int kMargin = kPieceBytes;
    const std::int64_t lastFrame =
        tile.firstFrame + std::int64_t{tile.laps - 1} * job.band.lapInputs;
    const auto clamped = [&](std::int64_t row) {
      return static_cast<int>(std::clamp<std::int64_t>(row, 0, job.rows));
    };
    firstCopied_ = clamped(kMargin - tile.firstFrame);
    endCopied_ = tiling.isCopied() ? clamped(signal.frames - kMargin - kRoundRows - lastFrame) : 0;

    const int numberBytes = sampleBytes(view.type);
    frameBytes_ = view.frameStride * numberBytes;
    source_ = view.data + tile.firstFrame * frameBytes_ +
              tile.firstChannel * view.channelStride * numberBytes;
    const int skew = reinterpret_cast<std::uintptr_t>(source_) % kPieceBytes;
    source_ -= skew;
    const std::int64_t lapBytes = job.band.lapInputs * frameBytes_;
    // A segment starts `wholePiecesTo` and `bytesTo` from the source. So split, both fit 32 bits.
    const auto wholePiecesTo = [&](unsigned lap, unsigned segment) {
      return lap * static_cast<unsigned>(lapBytes >> 4) +
             segment * static_cast<unsigned>(tiling.segmentStride >> 4);
    };
    const auto bytesTo = [&](unsigned lap, unsigned segment) {
      return skew + lap * static_cast<unsigned>(lapBytes & 15) +
             segment * static_cast<unsigned>(tiling.segmentStride & 15);
    };

    const int valueBytes = kLanesOf<Value> * numberBytes;
    const int segments = tiling.segmentForEachColumn ? tile.width : tiling.segments.value();
    const int bytes = tiling.segmentForEachRow ? tile.width * valueBytes : tiling.segmentBytes;
    unroll<kPieces>([&]<int I> {
      const int index = threadIdx.x + I * kBandThreads;
      const int place = tiling.pitch.quotient(index);
      const int piece = index - place * tiling.pitch.value();
      const int lap = tiling.segments.quotient(place);
      const int segment = place - lap * tiling.segments.value();
      const unsigned start = bytesTo(lap, segment);
      const bool holdsSamples =
          (lap < tile.laps) & (segment < segments) &
          (piece * kPieceBytes < static_cast<int>(start % kPieceBytes) + bytes);
      pieces_[I] =
          holdsSamples ? wholePiecesTo(lap, segment) + start / kPieceBytes + piece : kNoPiece;
    });

    const int pitchBytes = tiling.pitch.value() * kPieceBytes;
    rowStep_ = 2 * kQuad * (tiling.segmentForEachRow ? pitchBytes : static_cast<int>(frameBytes_));
    unroll<2 * kColumns>([&]<int I> {
      const Tile::Column column = tile.column(tiling, ownColumn<Value>(I / 2));
      const int row = threadIdx.x % kQuad + I % 2 * kQuad;
      const int segment = tiling.segmentForEachRow      ? row
                          : tiling.segmentForEachColumn ? column.across
                                                        : 0;
      places_[I / 2][I % 2] = (column.lap * tiling.segments.value() + segment) * pitchBytes +
                              bytesTo(column.lap, segment) % kPieceBytes +
                              (tiling.segmentForEachRow ? 0 : row * static_cast<int>(frameBytes_)) +
                              (tiling.segmentForEachColumn ? 0 : column.across * valueBytes);
    });
  }

  CUDADSP_DEVICE void startCopies(int row, std::byte* stage) const {
    if (!isCopied(row)) return;
    const PieceCopier copier(stage, source_ + row * frameBytes_);
    unroll<kPieces>([&]<int I> { copier.template start<I>(pieces_[I]); });
  }

  // Returns whether the values are integers in kIntegerUnit.
  CUDADSP_DEVICE bool read(int row, const std::byte* stage, const Turns<Value, kOwnRows>& turns,
                           Value (&values)[kColumns][kOwnRows]) const {
    const auto frameOf = [&](const Tile::Column& column) {
      return tile_.firstFrame + std::int64_t{column.lap} * job_.band.lapInputs +
             (row + threadIdx.x % kQuad);
    };
    if (!isCopied(row)) {
      Batch<Value, kOwnRows> batches[kColumns];
      unroll<kColumns>([&]<int C> {
        const Tile::Column column = tile_.column(job_.tiling, ownColumn<Value>(C));
        batches[C] =
            batches[C].of(signal_, frameOf(column), kQuad, tile_.channelOf(job_.tiling, column));
      });
      loadTuned(signal_, turns, batches, values);
      return false;
    }
    visitBatched<Value>(signal_.samples.type,
                        [&]<class Stored>(Stored) { readStage<Stored>(stage, values); });
    if constexpr (kIsComplex<Value>) {
      if (signal_.mixer.active()) {
        unroll<kColumns>([&]<int C> {
          tune(signal_.mixer, frameOf(tile_.column(job_.tiling, ownColumn<Value>(C))), turns,
               values[C]);
        });
      }
    }
    return !isFloat(signal_.samples.type);
  }

 private:
  [[nodiscard]] CUDADSP_DEVICE bool isCopied(int row) const {
    return row >= firstCopied_ && row < endCopied_;
  }

  template <class Stored>
  static CUDADSP_DEVICE auto converted(Stored stored) {
    if constexpr (kIsComplex<Stored>) {
      return Value{converted(stored.re), converted(stored.im)};
    } else if constexpr (std::is_floating_point_v<Stored>) {
      return stored;
    } else if constexpr (std::is_integral_v<Stored>) {
      return static_cast<float>(stored) *
             static_cast<float>(1 / (kFullScale<Stored> * kIntegerUnit));
    } else {
      return toReal<float>(stored) / kIntegerUnit;
    }
  }

  template <class Stored>
  CUDADSP_DEVICE void readStage(const std::byte* stage, Value (&values)[kColumns][kOwnRows]) const {
    using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
    unroll<kColumns>([&]<int C> {
#pragma unroll
      for (int i = 0; i < kOwnRows; ++i) {
        values[C][i] = converted(
            *reinterpret_cast<const Sample*>(stage + (places_[C][i % 2] + i / 2 * rowStep_)));
      }
    });
  }

  const Signal& signal_;
  const BandJob& job_;
  const Tile& tile_;
  int firstCopied_;  // and the next: the rows at which such rounds begin
  int endCopied_;
  const std::byte* source_;
  std::int64_t frameBytes_;
  unsigned pieces_[kPieces];  // from `source_`
  // In a stage, of the thread's first two rows. Rows that lie eight apart are aligned alike.
  int places_[kColumns][2];
  int rowStep_;
};

}  // namespace cudadsp::kernels::fir
