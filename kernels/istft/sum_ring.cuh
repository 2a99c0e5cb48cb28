#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/istft/overlap.h"

namespace cudadsp::kernels::istft {

// The unfinished sums of one channel, a slice long, dealt out to a block's registers. A sum stays
// with its thread while the slices move past it, so each is added up in the slices' order and gives
// the same bits however the work is divided.
template <int Numbers, int Threads>
class SumRing {
 public:
  CUDADSP_DEVICE SumRing(const Overlap& overlap, int channel, bool takesCarried)
      : overlap_(overlap),
        firstLane_(channel * overlap.parts),
        partBits_(overlap.parts - 1),
        hopNumbers_(overlap.hop * overlap.parts),
        quads_(fitsQuads(overlap)),
        turn_(quads_ ? 4 * threadIdx.x : threadIdx.x) {
    forEachSum([&](float& sum, unsigned number) {
      sum = takesCarried ? overlap_.carriedAt(frameOf(number), laneOf(number)) : 0;
    });
  }

  // Adds the slices from `begin` to `end`, and writes what those from `firstOwned` on finish.
  CUDADSP_DEVICE void add(const float* rows, int pitch, int begin, int end, int firstOwned) {
    const std::int64_t start = std::int64_t{begin} * overlap_.hop;
    const std::int64_t frame = start - overlap_.outputStart;
    if (start >= overlap_.edgeEnd && frame >= 0 &&
        frame + (end - begin) * overlap_.hop <= overlap_.outputFrames) {
      // Away from a run's ends, a finished sum is the sample itself.
      const unsigned step = overlap_.frameStep();
      float* target = reinterpret_cast<float*>(overlap_.output.data) + frame * step +
                      (firstLane_ >> partBits_) * overlap_.output.channelStride;
      if (quads_) {
        for (int slice = begin; slice < end; ++slice, rows += pitch, target += hopNumbers_) {
          addQuads(rows, slice >= firstOwned, target);
        }
        return;
      }
      for (int slice = begin; slice < end; ++slice, rows += pitch, target += overlap_.hop * step) {
        addSlice(rows, [&](unsigned number, float sum) {
          if (slice >= firstOwned) target[frameOf(number) * step + (number & partBits_)] = sum;
        });
      }
      return;
    }
#pragma unroll 1
    for (int slice = begin; slice < end; ++slice, rows += pitch) {
      addSlice(rows, [&](unsigned number, float sum) {
        if (slice < firstOwned) return;
        overlap_.emit<float>(std::int64_t{slice} * overlap_.hop + frameOf(number), laneOf(number),
                             sum);
      });
    }
  }

  CUDADSP_DEVICE void carryOn() {
    forEachSum([&](float sum, unsigned number) {
      if (number + hopNumbers_ >= Numbers) return;
      overlap_.nextCarried[frameOf(number) * overlap_.lanes() + laneOf(number)] = sum;
    });
  }

 private:
  static constexpr int kQuads = (Numbers / 4 + Threads - 1) / Threads;
  static constexpr int kSums = 4 * kQuads;

  // Whether a thread can keep neighbouring sums in fours, which quarters the indexing.
  static CUDADSP_DEVICE bool fitsQuads(const Overlap& overlap) {
    const std::uintptr_t first =
        reinterpret_cast<std::uintptr_t>(overlap.output.data) / sizeof(float) -
        overlap.outputStart * overlap.parts;
    return overlap.frameStep() == overlap.parts && overlap.hop * overlap.parts % 4 == 0 &&
           first % 4 == 0 && (overlap.channels == 1 || overlap.output.channelStride % 4 == 0);
  }

  CUDADSP_DEVICE unsigned frameOf(unsigned number) const { return number >> partBits_; }
  CUDADSP_DEVICE int laneOf(unsigned number) const { return firstLane_ + (number & partBits_); }

  // Calls visit(sum, the number of the next slice that goes into it).
  template <class Visit>
  CUDADSP_DEVICE void forEachSum(Visit visit) {
    unroll<kSums>([&]<int S> {
      const unsigned place = quads_ ? S / 4 * 4 * Threads + S % 4 : S * Threads;
      if (kSums * Threads > Numbers && place + (quads_ ? 4 : 1) * threadIdx.x >= Numbers) return;
      visit(sums_[S], (turn_ + place) % Numbers);
    });
  }

  template <class Finish>
  CUDADSP_DEVICE void addSlice(const float* row, Finish finish) {
    forEachSum([&](float& sum, unsigned number) { sum += row[number]; });
    forEachSum([&](float& sum, unsigned number) {
      if (number >= hopNumbers_) return;
      finish(number, sum);
      sum = 0;
    });
    turn_ = (turn_ + Numbers - hopNumbers_) % Numbers;
  }

  CUDADSP_DEVICE void addQuads(const float* row, bool writes, float* target) {
    unroll<kQuads>([&]<int Q> {
      if (4 * (Q + 1) * Threads > Numbers && 4 * (Q * Threads + threadIdx.x) >= Numbers) return;
      const unsigned number = (turn_ + 4 * Q * Threads) % Numbers;
      const float4 more = *reinterpret_cast<const float4*>(row + number);
      float* sums = sums_ + 4 * Q;
      const float4 total{sums[0] += more.x, sums[1] += more.y, sums[2] += more.z,
                         sums[3] += more.w};
      if (number >= hopNumbers_) return;
      if (writes) *reinterpret_cast<float4*>(target + number) = total;
      sums[0] = sums[1] = sums[2] = sums[3] = 0;
    });
    turn_ = (turn_ + Numbers - hopNumbers_) % Numbers;
  }

  const Overlap& overlap_;
  int firstLane_;
  unsigned partBits_;  // 1 for IQ
  unsigned hopNumbers_;
  bool quads_;
  unsigned turn_;
  float sums_[kSums];
};

}  // namespace cudadsp::kernels::istft
