#pragma once

#include "kernels/istft/any_size_tile.cuh"

namespace cudadsp::kernels::istft {

// Writes the first `count` sums one by one, but for those before slice `firstOwned`. `number`
// counts from the start of `slice`, and is -3 at least.
inline CUDADSP_SELDOM void emitSums(const AnySizeIstft& job, const AnySizeLayout& layout,
                                    int firstChannel, int firstOwned, int slice, int number,
                                    int count, float4 sums) {
  const Overlap overlap = job.overlap;
  const Divisor lanes = layout.lanes;
#pragma unroll 1
  for (int i = 0; i < count; ++i, sums = {sums.y, sums.z, sums.w, 0}) {
    const int later = number + i + 3 * lanes.value();
    const std::int64_t position = std::int64_t{slice} * overlap.hop + lanes.quotient(later) - 3;
    if (position < std::int64_t{firstOwned} * overlap.hop) continue;
    overlap.emit<float>(position, firstChannel * overlap.parts + lanes.remainder(later), sums.x);
  }
}

// The overlap-add of a block's channels. It works on quads of numbers that are aligned as the
// output is, whatever the hop: a tile begins `skew_` numbers into a quad, and zeros lie between its
// slices. Each sum is added up in the slices' order, so its bits do not depend on the tiles.
class TileSums {
 public:
  // It begins with slice `begin`, and writes what the slices from `firstOwned` on finish.
  CUDADSP_DEVICE TileSums(const AnySizeIstft& job, const AnySizeLayout& layout, int firstChannel,
                          int begin, int firstOwned)
      : job_(job),
        layout_(layout),
        firstChannel_(firstChannel),
        firstOwned_(firstOwned),
        skew_(reinterpret_cast<std::uintptr_t>(outputAt(begin)) / sizeof(float) % 4) {
#pragma unroll 1
    for (int i = threadIdx.x; i < 4 * layout.keptQuads; i += job.plan.threads) {
      const int number = i - skew_;
      const bool carried = begin == 0 && number >= 0;
      keptNumbers()[i] = carried ? job.overlap.carriedAt(frameOf(number), laneOf(number)) : 0;
    }
  }

  // For MixedRadix::laterPasses: windows a butterfly's points, and puts them into their slice.
  template <int R>
  CUDADSP_DEVICE void operator()(float2* points, const fft::ButterflyHead& head, int) const {
    const float4* window = reinterpret_cast<const float4*>(job_.window) + head.mirror;
    fft::walk<(R + 1) / 2>(window, job_.plan.binStep, [&](int q, const float4* address) {
      const float4 gains = __ldg(address);
      float2* pair = points + 2 * q;
      pair[0] = {pair[0].x * gains.x, pair[0].y * gains.y};
      if (2 * q + 1 < R) pair[1] = {pair[1].x * gains.z, pair[1].y * gains.w};
    });
    float* first = dynamicShared<float>() + skew_ + head.target;
    const int step = layout_.binStep;
    const int toSecond = layout_.toSecond;
    if (toSecond == 1 && (skew_ | layout_.pitch) % 2 == 0) {
      const fft::Spaced pairs(reinterpret_cast<float2*>(first), step / 2, head.target);
      fft::repeat<R>([&](int k) { pairs[k] = points[k]; });
      return;
    }
    const fft::Spaced firsts(first, step, head.target);
    const fft::Spaced seconds(first + toSecond, step, head.target);
    fft::repeat<R>([&](int k) { firsts[k] = points[k].x; });
    if (toSecond == 0) return;
    fft::repeat<R>([&](int k) { seconds[k] = points[k].y; });
  }

  // Adds the tile's slices, which are those from `start` to `end`.
  CUDADSP_DEVICE void add(int start, int end) {
    const int slices = end - start;
    clearGaps(slices);
    __syncthreads();
    const int numbers = skew_ + slices * layout_.hopNumbers.value();
    if (slices == 1) {
      const int quads = (skew_ + layout_.numbers + 3) / 4;
      addQuads(start, end, numbers >> 2, [&](int quad, float4& sum) {
        if (quad < quads) addTo(sum, dynamicShared<float4>()[quad]);
      });
    } else {
      addQuads(start, end, numbers >> 2,
               [&](int quad, float4& sum) { addSlices(slices, quad, sum); });
    }
    skew_ = numbers & 3;
  }

  // Writes the numbers that fill no whole quad, and after the last slice carries the rest on.
  CUDADSP_DEVICE void finish(int end) const {
    const Overlap& overlap = job_.overlap;
    const int unfinished = layout_.numbers - layout_.hopNumbers.value();
    __syncthreads();
    if (threadIdx.x == 0 && skew_ > 0)
      emitSums(job_, layout_, firstChannel_, firstOwned_, end, -skew_, skew_, kept()[0]);
    if (end < overlap.slices) return;
#pragma unroll 1
    for (int i = threadIdx.x; i < unfinished; i += job_.plan.threads) {
      overlap.nextCarried[std::int64_t{frameOf(i)} * overlap.lanes() + laneOf(i)] =
          keptNumbers()[skew_ + i];
    }
  }

 private:
  static CUDADSP_DEVICE void addTo(float4& sum, float4 more) {
    sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
  }

  CUDADSP_DEVICE float4* kept() const { return dynamicShared<float4>() + layout_.keptOffset; }
  CUDADSP_DEVICE float* keptNumbers() const { return reinterpret_cast<float*>(kept()); }
  CUDADSP_DEVICE int frameOf(int number) const { return layout_.lanes.quotient(number); }
  CUDADSP_DEVICE int laneOf(int number) const {
    return firstChannel_ * layout_.shape.parts + layout_.lanes.remainder(number);
  }

  // Where a slice begins, which may be outside the output.
  CUDADSP_DEVICE float* outputAt(int slice) const {
    const Overlap& overlap = job_.overlap;
    const std::int64_t frame = std::int64_t{slice} * overlap.hop - overlap.outputStart;
    return reinterpret_cast<float*>(overlap.output.data) + frame * overlap.frameStep() +
           firstChannel_ * overlap.output.channelStride;
  }

  CUDADSP_DEVICE void clearGaps(int slices) const {
    constexpr unsigned kMostGap = 8;
    const unsigned gap = layout_.pitch - layout_.numbers;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < (slices + 1) * kMostGap; i += job_.plan.threads) {
      const int place = skew_ + i / kMostGap * layout_.pitch - 1 - i % kMostGap;
      if (i % kMostGap < gap && place >= 0) dynamicShared<float>()[place] = 0;
    }
  }

  CUDADSP_DEVICE void addSlices(int slices, int quad, float4& sum) const {
    const int number = 4 * quad - skew_;
    const int past = number - layout_.numbers;
    const int first = past < 0 ? 0 : layout_.hopNumbers.quotient(past) + 1;
    const int end = min(layout_.hopNumbers.quotient(number + 3) + 1, slices);
    const float4* own = dynamicShared<float4>() + quad + first * layout_.keptQuads;
#pragma unroll 1
    for (int left = end - first; left > 0; left -= 4, own += 4 * layout_.keptQuads) {
      fft::repeat<4>([&](int s) {
        if (s < left) addTo(sum, own[s * layout_.keptQuads]);
      });
    }
  }

  // One thread reads a kept quad and later writes the one that takes its place.
  template <class Add>
  CUDADSP_DEVICE void addQuads(int start, int end, int finished, Add add) const {
    const auto numbersBefore = [&](int slice) {
      return (std::clamp(slice, start - 1, end) - start) * layout_.hopNumbers.value() + skew_;
    };
    const int ownedBegin = numbersBefore(firstOwned_) >> 2;
    const int plainBegin = (numbersBefore(max(firstOwned_, layout_.firstPlainSlice)) + 3) >> 2;
    const int plainEnd = numbersBefore(layout_.endPlainSlice) >> 2;
    float* const target = outputAt(start) - skew_;
    const int skipped = job_.overlap.frameStep() - layout_.lanes.value();
#pragma unroll 1
    for (int own = threadIdx.x; own < finished; own += job_.plan.threads) {
      const auto sumOf = [&](int quad) {
        float4 sum = quad < layout_.keptQuads ? kept()[quad] : float4{};
        add(quad, sum);
        return sum;
      };
      const float4 sum = sumOf(own);
      if (own >= plainBegin && own < plainEnd) {
        *reinterpret_cast<float4*>(target + 4 * own + std::int64_t{frameOf(4 * own)} * skipped) =
            sum;
      } else if (own >= ownedBegin) {
        emitSums(job_, layout_, firstChannel_, firstOwned_, start, 4 * own - skew_, 4, sum);
      }
#pragma unroll 1
      for (int quad = own; quad < layout_.keptQuads; quad += finished) {
        kept()[quad] = sumOf(quad + finished);
      }
    }
  }

  const AnySizeIstft& job_;
  const AnySizeLayout& layout_;
  int firstChannel_;
  int firstOwned_;
  int skew_;
};

}  // namespace cudadsp::kernels::istft
