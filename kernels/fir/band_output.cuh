// Stores a tile's sums. Each warp turns its own through shared memory, so that neighbouring threads
// write neighbouring samples whatever the count of channels.
#pragma once

#include "kernels/fir/band_input.cuh"
#include "kernels/fir/single_output.cuh"

namespace cudadsp::kernels::fir {

template <class Value, int Slots>
class TileWriter {
  using Real = RealOf<Value>;
  static constexpr int kColumns = kWarpColumns<Value>;
  static constexpr int kOwnSlots = Slots / kQuad;
  // Of [output][column], such that few meet in a bank either way.
  static constexpr int kPitch = kColumns + (kIsComplex<Value> ? 5 : 9);

 public:
  static constexpr int kSharedBytes = kBandThreads / 32 * Slots * kPitch * sizeof(Value);

  // Each thread works out where one of the warp's columns goes.
  CUDADSP_DEVICE TileWriter(const DirectSum& sum, const BandJob& job, const Tile& tile)
      : sum_(sum),
        abreast_(job.abreast),
        outputs_(dynamicShared<Value>() + threadIdx.x / 32 * Slots * kPitch) {
    const Band& band = job.band;
    const Tile::Column column =
        tile.column(job.tiling, threadIdx.x / 32 * kColumns + threadIdx.x % kColumns);
    const int before = tile.group * band.groupOutputs;
    firstOutput_ = (tile.firstLap + column.lap) * band.lapOutputs + (before - job.laps.skipped);
    channel_ = tile.channelOf(job.tiling, column);
    const int count = column.exists ? min(band.groupOutputs, band.lapOutputs - before) : 0;
    begin_ = static_cast<int>(std::clamp<std::int64_t>(-firstOutput_, 0, count));
    end_ = static_cast<int>(std::clamp<std::int64_t>(sum.outputs - firstOutput_, 0, count));
  }

  CUDADSP_DEVICE void store(const Real (&sums)[kQuadLanes][kOwnSlots]) const {
    Real probes[kQuadLanes] = {};
    unroll<kQuadLanes * kOwnSlots>(
        [&]<int I> { probes[I % kQuadLanes] += sums[I % kQuadLanes][I / kQuadLanes]; });
    unroll<kQuadColumns<Value>>([&]<int C> { layOut<C>(sums); });
    __syncwarp();
    if (__any_sync(~0U, !isFinite(probes[0] + probes[1] + probes[2] + probes[3]))) {
      storeOneByOne();
    } else {
      visitOutput<Real>(sum_, [&]<class Stored>(Stored) { storeFinite<Stored>(); });
    }
  }

 private:
  template <int C>
  CUDADSP_DEVICE void layOut(const Real (&sums)[kQuadLanes][kOwnSlots]) const {
    constexpr int kStep = kQuad * kPitch;
    Value* target = outputs_ + threadIdx.x % kQuad * kPitch + ownColumn<Value>(C) % kColumns;
    if constexpr (kIsComplex<Value>) {
      const auto& re = sums[2 * C];
      const auto& im = sums[2 * C + 1];
      if (sum_.complexTaps) {
        unroll<kOwnSlots / 2>([&]<int J> {
          target[J * kStep] = {re[2 * J] - im[2 * J + 1], re[2 * J + 1] + im[2 * J]};
        });
      } else {
        unroll<kOwnSlots>([&]<int J> { target[J * kStep] = {re[J], im[J]}; });
      }
    } else {
      unroll<kOwnSlots>([&]<int J> { target[J * kStep] = sums[C][J]; });
    }
  }

  // With 2^abreast threads across columns that lie side by side, and the rest along them.
  template <class Stored>
  CUDADSP_DEVICE void storeFinite() const {
    using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
    constexpr int kAtOnce = Slots / 8;
    const SampleView& view = sum_.output;
    const std::int64_t ownStart = firstOutput_ * view.frameStride + channel_ * view.channelStride;
    const int frameStride = static_cast<int>(view.frameStride) / kLanesOf<Value>;
    const int along = 32 >> abreast_;
    const int stride = along * frameStride;
    unsigned clips = 0;
#pragma unroll 1
    for (int column = threadIdx.x & ((1 << abreast_) - 1); column < kColumns;
         column += 1 << abreast_) {
      const int begin = __shfl_sync(~0U, begin_, column);
      const int end = __shfl_sync(~0U, end_, column);
      auto* start = reinterpret_cast<Sample*>(reinterpret_cast<Stored*>(view.data) +
                                              __shfl_sync(~0U, ownStart, column));
#pragma unroll 1
      for (int first = threadIdx.x % 32 >> abreast_; first < end; first += kAtOnce * along) {
        const Value* source = outputs_ + first * kPitch + column;
        Value values[kAtOnce];
        unroll<kAtOnce>([&]<int I> { values[I] = source[I * (along * kPitch)]; });
        Sample* target = start + std::int64_t{first} * frameStride;
        const auto storeAt = [&]<int I> {
          target[std::int64_t{I} * stride] = toStored<Stored>(values[I], clips);
        };
        if (first >= begin && first + (kAtOnce - 1) * along < end) {
          unroll<kAtOnce>(storeAt);
          continue;
        }
        unroll<kAtOnce>([&]<int I> {
          if (first + I * along >= begin && first + I * along < end)
            storeAt.template operator()<I>();
        });
      }
    }
    addToTally(sum_.tally->clipped, clips);
  }

  // Of two real channels in a column, the one that is finite keeps its sum.
  CUDADSP_DEVICE void storeOneByOne() const {
    const bool complex = sum_.type.complex;
#pragma unroll 1
    for (int i = begin_ + threadIdx.x % 32 / kColumns; i < end_; i += 32 / kColumns) {
      const Real* lanes =
          reinterpret_cast<const Real*>(outputs_ + i * kPitch + threadIdx.x % kColumns);
#pragma unroll 1
      for (int lane = 0; lane < kLanesOf<Value>; lane += sum_.type.numbers()) {
        Complex<Real> value{lanes[lane], complex ? lanes[kLanesOf<Value> - 1] : 0};
        if (!isFinite(value))
          value = sumProducts<Real>(sum_, firstOutput_ + i, channel_ + lane, 0, 1);
        finishOutput(sum_, firstOutput_ + i, channel_ + lane, value);
      }
    }
  }

  const DirectSum& sum_;
  int abreast_;
  Value* outputs_;
  // Of this thread's column: which of its group's outputs are to be stored.
  std::int64_t firstOutput_;
  int channel_;
  int begin_;
  int end_;
};

}  // namespace cudadsp::kernels::fir
