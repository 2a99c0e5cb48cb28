// Some neighbouring lanes of a warp find the median or the mean of one group of samples. All 32
// lanes make the same calls.
#pragma once

#include <limits>

#include "kernels/channels/reference.h"
#include "kernels/common/launch.cuh"

namespace cudadsp::kernels::channels {

inline constexpr int kWarpLanes = 32;

struct Team {
  int lanes;  // a power of two

  [[nodiscard]] CUDADSP_DEVICE int rank() const { return threadIdx.x & (lanes - 1); }

  template <class T, class Combine>
  CUDADSP_DEVICE T reduce(T value, Combine combine) const {
#pragma unroll 1
    for (int apart = 1; apart < lanes; apart *= 2) {
      value = combine(value, __shfl_xor_sync(~0U, value, apart));
    }
    return value;
  }

  template <class T>
  CUDADSP_DEVICE T sum(T value) const {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, int>) {
      if (lanes == kWarpLanes) return __reduce_add_sync(~0U, value);
    }
#endif
    return reduce(value, [](T a, T b) { return a + b; });
  }
};

// Unsigned integers in the order of the finite numbers that they stand for. A key ends in as many
// zero bits as its number does.
template <class Real>
struct Keys {
  using Key = std::conditional_t<sizeof(Real) == 4, unsigned, unsigned long long>;
  static constexpr Key kZero = Key{1} << (8 * sizeof(Key) - 1);
  static constexpr Key kAbsent = ~Key{0};

  static CUDADSP_DEVICE Key of(Real number) {
    const auto bits = __builtin_bit_cast(Key, number);
    if (!std::isfinite(number)) return kAbsent;
    return bits >= kZero ? Key{0} - bits : bits + kZero;
  }
  static CUDADSP_DEVICE Real numberOf(Key key) {
    return __builtin_bit_cast(Real, key >= kZero ? key - kZero : Key{0} - key);
  }
};

// `forEachKey(visit)` visits the lane's share of the keys. The search settles a threshold bit by
// bit, until half of the keys lie below it or no key has any of the remaining bits.
template <class Real, class ForEachKey>
CUDADSP_DEVICE Real medianOf(Team team, ForEachKey forEachKey) {
  using Key = typename Keys<Real>::Key;
  constexpr Key kAbsent = Keys<Real>::kAbsent;
  int count = 0;
  Key usedBits = 0;
  forEachKey([&](Key key) {
    count += key != kAbsent ? 1 : 0;
    usedBits |= key != kAbsent ? key : 0;
  });
  count = team.sum(count);
  usedBits = team.reduce(usedBits, [](Key a, Key b) { return a | b; });

  const int half = count / 2;
  const Key lastBit = usedBits & (Key{0} - usedBits);
  Key threshold = 0;
  int below = 0;
  for (Key bit = Keys<Real>::kZero; __any_sync(~0U, below != half && bit >= lastBit); bit /= 2) {
    const Key trial = threshold | bit;
    int own = 0;
    forEachKey([&](Key key) { own += key < trial ? 1 : 0; });
    const int all = team.sum(own);
    if (all <= half) {
      threshold = trial;
      below = all;
    }
  }

  // As distances upwards from the threshold, which wrap round for the keys below it.
  Key least = kAbsent;
  Key most = 0;
  forEachKey([&](Key key) {
    least = min(least, key - threshold);
    most = max(most, key - threshold);
  });
  const Key upper = threshold + team.reduce(least, [](Key a, Key b) { return min(a, b); });
  const Key lower = threshold + team.reduce(most, [](Key a, Key b) { return max(a, b); });
  if (count == 0) return 0;
  const bool straddles = count % 2 == 0 && below == half;
  return midpoint(Keys<Real>::numberOf(straddles ? lower : upper), Keys<Real>::numberOf(upper));
}

template <class Sum, class ForEachValue>
CUDADSP_DEVICE Sum meanOf(Team team, ForEachValue forEachValue) {
  int count = 0;
  Sum sum = 0;
  forEachValue([&](auto value) {
    count += std::isfinite(value) ? 1 : 0;
    sum += std::isfinite(value) ? value : 0;
  });
  return team.sum(sum) / static_cast<Sum>(max(team.sum(count), 1));
}

}  // namespace cudadsp::kernels::channels
