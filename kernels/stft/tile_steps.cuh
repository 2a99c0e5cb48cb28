// The steps before the window (see steps.h), on the points that a team holds in registers. They
// borrow the tile's shared memory, so every thread of the block makes the same calls.
#pragma once

#include "kernels/stft/tile_input.cuh"

namespace cudadsp::kernels::stft {

// Thread t of a team holds the points t + R * kTeam of its row.
template <class T>
class TeamSteps {
  using Fft = typename T::Fft;
  static constexpr int kTeam = Fft::kTeam;
  static constexpr int kPointSamples = Fft::kReal ? 2 : 1;
  // Where the policy fixes the slice, it fills whole registers, and nothing needs a mask.
  static constexpr int kFixedSlice = T::kPolicy.sliceSize;
  static constexpr int kLive = T::kLivePoints;
  static_assert(kFixedSlice % (kPointSamples * kTeam) == 0 && Fft::kLoaded <= 32);

  // Each sum has room of its own, so that none waits for the readers of the one before.
  enum Sum : std::uint8_t { Mean, Rest, Energy, Sums };
  static constexpr int kSumPoints = T::kThreads + T::kThreads / 2;
  static_assert(2 * Sums * kSumPoints + Fft::kLoaded * T::kThreads <= 2 * T::kRows * Fft::kPitch);

 public:
  // `memberStep` leads from a thread to the next of its team.
  CUDADSP_DEVICE TeamSteps(const Steps<float>& steps, int slot, int t, int memberStep, float2* v)
      : steps_(steps), slot_(slot), t_(t), memberStep_(memberStep), v_(v) {}

  // What follows a slice that is shorter than its transform may be anything, even NaN.
  CUDADSP_DEVICE void clearAfter(int sliceSize) const {
    unroll<Fft::kLoaded - kLive>([&]<int R> { v_[kLive + R] = {0, 0}; });
    if (kFixedSlice > 0 || sliceSize == T::kPlan.size()) return;
    const Mask inside = maskOf(0, sliceSize);
    unroll<kLive>([&]<int R> { v_[R] = inside.template of<R>(v_[R]); });
  }

  // The first mean is rounded at the size of the offset. The second takes away what that leaves.
  CUDADSP_DEVICE void removeMean() const {
    const Mask span = maskOf(steps_.spanFirst, steps_.spanFirst + steps_.spanSize);
    const float share = 1.0F / static_cast<float>(steps_.spanSize);
    for (const Sum round : {Mean, Rest}) {
      const float2 sum = sumOver(span, round, [](float x) { return x; });
      const float2 mean{sum.x * share, sum.y * share};
      unroll<kLive>([&]<int R> { v_[R] = {v_[R].x - mean.x, v_[R].y - mean.y}; });
    }
  }

  [[nodiscard]] CUDADSP_DEVICE float energy() const {
    const Mask span = maskOf(steps_.spanFirst, steps_.spanFirst + steps_.spanSize);
    return sumOver(span, Energy, [](float x) { return x * x; }).x;
  }

  // `first` is what lies before the row's first sample. Only thread 0 needs it.
  CUDADSP_DEVICE void emphasize(float first) const {
    float* own = dynamicShared<float>() + 2 * Sums * kSumPoints + threadIdx.x;
    unroll<kLive>([&]<int R> { own[R * T::kThreads] = v_[R].y; });
    __syncthreads();
    const float* earlier = own + (t_ > 0 ? -memberStep_ : (kTeam - 1) * memberStep_ - T::kThreads);
    unroll<kLive>([&]<int R> {
      const float before = R == 0 && t_ == 0 ? first : earlier[R * T::kThreads];
      v_[R] = {steps_.emphasized(v_[R].x, before), steps_.emphasized(v_[R].y, v_[R].x)};
    });
  }

 private:
  // Bit R says whether that half of point R lies in a range of samples.
  struct Mask {
    unsigned x;
    unsigned y;

    template <int R>
    [[nodiscard]] CUDADSP_DEVICE float2 of(float2 point) const {
      return {(x >> R & 1) != 0 ? point.x : 0, (y >> R & 1) != 0 ? point.y : 0};
    }
  };

  [[nodiscard]] CUDADSP_DEVICE Mask maskOf(int first, int end) const {
    if constexpr (kFixedSlice > 0) return {~0U, ~0U};
    constexpr unsigned kStride = kPointSamples * kTeam;
    const auto before = [&](int sample, int half) {
      const unsigned points = (sample + kStride - 1 - t_ * kPointSamples - half) / kStride;
      return static_cast<unsigned>((std::uint64_t{1} << points) - 1);
    };
    constexpr int kSecond = kPointSamples - 1;
    return {before(end, 0) & ~before(first, 0), before(end, kSecond) & ~before(first, kSecond)};
  }

  // Over the team, and the same in all its threads. For a real signal x and y are equal.
  template <class Term>
  [[nodiscard]] CUDADSP_DEVICE float2 sumOver(Mask span, Sum which, Term term) const {
    float2 sum{0, 0};
    unroll<kLive>([&]<int R> {
      if ((span.x >> R & 1) != 0) sum.x += term(v_[R].x);
      if ((span.y >> R & 1) != 0) sum.y += term(v_[R].y);
    });
    float2* room = dynamicShared<float2>() + which * kSumPoints;
    if constexpr (Fft::kReal) {
      const float all = teamSum(sum.x + sum.y, reinterpret_cast<float*>(room));
      return {all, all};
    } else {
      return teamSum(sum, room);
    }
  }

  template <int Count, class Number>
  static CUDADSP_DEVICE Number add(const Number* numbers, int step) {
    using fft::operator+;
    Number sum = numbers[0];
    unroll<Count - 1>([&]<int I> { sum = sum + numbers[(I + 1) * step]; });
    return sum;
  }

  template <class Number>
  [[nodiscard]] CUDADSP_DEVICE Number teamSum(Number own, Number* room) const {
    constexpr int kAtOnce = kTeam > 16 ? 8 : kTeam;
    constexpr int kParts = kTeam / kAtOnce;
    static_assert(kTeam % kAtOnce == 0);
    Number* team = room + slot_ * kTeam;
    team[t_] = own;
    __syncthreads();
    if constexpr (kParts > 1) {
      Number* parts = room + T::kThreads + slot_ * kAtOnce;
      if (t_ < kAtOnce) parts[t_] = add<kParts>(team + t_, kAtOnce);
      __syncthreads();
      team = parts;
    }
    return add<kAtOnce>(team, 1);
  }

  const Steps<float>& steps_;
  int slot_;
  int t_;
  int memberStep_;
  float2* v_;
};

// Rows that were staged have had any pre-emphasis of the signal. `row` is the last one of the tile
// for a team that has none of its own, which `spare` says.
template <class T>
CUDADSP_DEVICE void runSteps(const FusedStft& stft, const TeamSteps<T>& team, unsigned row,
                             bool spare, bool staged, int t, const float2* v) {
  const Steps<float>& steps = stft.steps;
  constexpr bool kReal = T::Fft::kReal;
  team.clearAfter(stft.slices.size);
  if (!steps.any()) return;
  if (staged) {
    __syncthreads();
  } else if (kReal && steps.emphasis == Emphasis::OfSignal) {
    const SignalView& signal = stft.slices.signal;
    const RowOrigin origin = originOf(stft.slices, row);
    const std::int64_t start = stft.slices.start + origin.offset;
    team.emphasize(t == 0 ? signal.load<float>(locateBefore(signal, start, origin.channel)) : 0);
  }
  if (steps.detrend) team.removeMean();
  if (kReal && steps.energy) {
    const float level = steps.levelOfEnergy(stft.readout, team.energy());
    if (t == 0 && !spare) stft.output[std::uint64_t{row} * stft.cepstrum.coefficients] = level;
  }
  if (kReal && steps.emphasis == Emphasis::OfSlice) team.emphasize(v[0].x);
  __syncthreads();
}

}  // namespace cudadsp::kernels::stft
