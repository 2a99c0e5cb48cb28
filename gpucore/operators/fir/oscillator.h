#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/fir/signal.h"

namespace cudadsp::fir {

// A phase in 2^-128 turns. The step holds 106 bits of frequency / rate, so that after 2^63 samples
// the phase is still right to 1e-12 turns.
class Oscillator {
 public:
  // Up to half the rate, either way. The phase goes on from where it is.
  void setFrequency(double frequency, double rate) {
    const double ratio = frequency / rate;
    step_ = toPhase(ratio) + toPhase(std::fma(-ratio, rate, frequency) / rate);
  }

  void advance(std::int64_t frames) { phase_ += step_ * static_cast<Phase>(frames); }
  void rewind() { phase_ = 0; }

  // What the phase was that many frames ago, at the present frequency.
  [[nodiscard]] double turnsBefore(std::int64_t frames) const {
    return std::ldexp(static_cast<double>(phase_ - step_ * static_cast<Phase>(frames)), -128);
  }

  // For the frames of one call, over which 64 bits are enough.
  [[nodiscard]] kernels::fir::Mixer mixer() const {
    return {static_cast<std::uint64_t>(phase_ >> 64), static_cast<std::uint64_t>(step_ >> 64)};
  }

 private:
  using Phase = __uint128_t;

  static Phase toPhase(double turns) {
    const auto magnitude = static_cast<Phase>(std::ldexp(std::abs(turns), 128));
    return turns < 0 ? -magnitude : magnitude;
  }

  Phase phase_ = 0;
  Phase step_ = 0;
};

}  // namespace cudadsp::fir
