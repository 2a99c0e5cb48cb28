// The filters that bring a signal to another rate, or to another time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace cudadsp {

// Within 0.01 dB up to 0.91 of the lower Nyquist frequency and 120 dB down from it on, or 0.8 and
// 80 dB.
enum class ResampleQuality : std::uint8_t { High, Medium };
inline constexpr std::array kResampleQualityNames{"high", "medium"};

// `up` samples out for `down` samples in.
struct Ratio {
  std::int64_t up = 1;
  std::int64_t down = 1;

  bool operator==(const Ratio&) const = default;
};

// Rates that are not whole are taken as the simplest fraction that they round from. One may be at
// most a million times the other.
Ratio ratioOfRates(double from, double to);

struct ResamplingPlan {
  struct Stage {
    std::vector<double> taps;  // an odd number, symmetric, with a gain of `up`
    int up;
    int down;
  };

  std::vector<Stage> stages;  // at least one
  // What remains if that is too awkward for a table. The signal then fills half its band at most.
  std::optional<Ratio> interpolation;
};

ResamplingPlan planResampling(Ratio ratio, ResampleQuality quality);

// The weights of `taps` samples for a point between the middle two, each as a polynomial in the
// point's place, from -1 to 1: [power][tap].
std::vector<double> designInterpolator(int taps, int powers);

struct DelayFilters {
  std::vector<double> taps;  // [delay][tap]
  int lead;                  // the tap that stands for no delay
};

// For delays in samples, of either sign. Whole ones are exact, and others are right to -80 dB up to
// 0.4 of the rate.
DelayFilters designFractionalDelays(const std::vector<double>& delays);

}  // namespace cudadsp
