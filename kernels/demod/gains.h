// What the squelch and the automatic gain decide, as scans over blocks. Each block gives the gain
// at the start of the block before.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/demod/levels.h"

namespace cudadsp::kernels::demod {

// So many blocks in a row hold a signal when the squelch opens. The sound fades in over the second
// of them and out over the last but one, because the first and the last may be mostly noise.
inline constexpr int kBlocksToOpen = 4;

// A streak counts strong blocks in a row upwards, and weak ones downwards. A block that is neither
// ends it. The latest streak that is long enough decides whether the squelch is open.
struct GateRule {
  static constexpr int kLongestStreak = 1 << 20;

  // All zeros is a channel that has been silent.
  struct alignas(16) Summary {
    int firstStreak;
    int lastStreak;
    int verdict;  // 1 opens, -1 closes, and 0 leaves it as it was
    bool isOneStreak;
  };

  int holdBlocks;

  [[nodiscard]] CUDADSP_HOST_DEVICE Summary join(Summary earlier, Summary later) const {
    const bool goesOn = std::int64_t{earlier.lastStreak} * later.firstStreak > 0;
    int streak = later.firstStreak + (goesOn ? earlier.lastStreak : 0);
    if (streak > kLongestStreak) streak = kLongestStreak;
    if (streak < -kLongestStreak) streak = -kLongestStreak;
    int verdict = earlier.verdict;
    if (streak >= kBlocksToOpen) verdict = 1;
    if (streak < -holdBlocks) verdict = -1;
    return {earlier.isOneStreak && goesOn ? streak : earlier.firstStreak,
            later.isOneStreak ? streak : later.lastStreak,
            later.verdict != 0 ? later.verdict : verdict,
            earlier.isOneStreak && later.isOneStreak && goesOn};
  }
};

struct GateChange {
  std::int64_t index;  // [block][channel]
  double energy;
  bool opens;
};

struct GateScan {
  using Summary = GateRule::Summary;

  GateRule rule;
  const BlockLevels* levels;  // with `reach` more blocks at either end
  int channels;
  int reach;
  std::int64_t runEnd;  // the index from which on nothing holds the squelch open
  double* gains;
  GateChange* changes;  // in no order
  unsigned long long* changeCount;

  // An open squelch closes 3 dB lower, so that a signal at the threshold does not chatter.
  [[nodiscard]] CUDADSP_HOST_DEVICE Summary at(std::int64_t index) const {
    const double energy = energyAt(index);
    const double opening = levels[index].openingEnergy;
    int streak = energy > opening ? 1 : 0;
    if (energy <= opening / 2) streak = index < runEnd ? -1 : -GateRule::kLongestStreak;
    return {streak, streak, 0, true};
  }

  CUDADSP_HOST_DEVICE void emit(std::int64_t index, Summary before, Summary after) const {
    const bool isOpen = after.verdict > 0;
    if (isOpen != (before.verdict > 0)) changes[nextChange()] = {index, energyAt(index), isOpen};
    gains[index] = isOpen ? 1 : 0;
  }

 private:
  // A trough of the modulation is told from a signal's start or end by the power on both its sides.
  [[nodiscard]] CUDADSP_HOST_DEVICE double energyAt(std::int64_t index) const {
    const double own = levels[index].energy;
    if (reach == 0) return own;
    double before = own;
    double after = own;
    for (std::int64_t away = 1; away <= reach; ++away) {
      before += levels[index - away * channels].energy;
      after += levels[index + away * channels].energy;
    }
    return std::fmax(own, std::fmin(before, after) / (reach + 1));
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE unsigned long long nextChange() const {
#ifdef __CUDA_ARCH__
    return atomicAdd(changeCount, 1);
#else
    return __atomic_fetch_add(changeCount, 1, __ATOMIC_RELAXED);
#endif
  }
};

struct EnvelopeRule {
  struct alignas(16) Summary {
    double envelope;
    double kept;  // the share that remains of an earlier envelope
  };

  [[nodiscard]] static CUDADSP_HOST_DEVICE Summary join(Summary earlier, Summary later) {
    return {std::fmax(later.envelope, earlier.envelope * later.kept), earlier.kept * later.kept};
  }
};

struct EnvelopeScan {
  using Summary = EnvelopeRule::Summary;

  EnvelopeRule rule;
  const BlockLevels* levels;
  bool isGated;  // whether `gains` holds those of the squelch
  double targetPeak;
  double leastPeak;
  double release;  // what remains of the envelope after a block
  double* gains;

  // A new transmission does not inherit the gain of the last, or of the noise before it.
  [[nodiscard]] CUDADSP_HOST_DEVICE Summary at(std::int64_t index) const {
    return {levels[index].peak, isMuted(index) ? 0 : release};
  }

  CUDADSP_HOST_DEVICE void emit(std::int64_t index, Summary /*before*/, Summary after) const {
    gains[index] = isMuted(index) ? 0 : targetPeak / std::fmax(after.envelope, leastPeak);
  }

 private:
  [[nodiscard]] CUDADSP_HOST_DEVICE bool isMuted(std::int64_t index) const {
    return isGated && gains[index] == 0;
  }
};

}  // namespace cudadsp::kernels::demod
