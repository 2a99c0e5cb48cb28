// The single sections of Robert Bristow-Johnson's Audio EQ Cookbook.
#pragma once

#include <cstdint>
#include <numbers>

#include "gpucore/design/sos.h"

namespace cudadsp {

inline constexpr double kFlatQ = std::numbers::sqrt2 / 2;
inline constexpr double kNotchQ = 30;

enum class CookbookShape : std::uint8_t {
  Lowpass,
  Highpass,
  Bandpass,  // with 0 dB at its centre
  Notch,
  Allpass,
  Peak,
  Lowshelf,
  Highshelf,
  FirstOrderLowpass,  // these two have no width
  FirstOrderHighpass
};

struct CookbookFilter {
  CookbookShape shape;
  double frequency;  // Hz; a shelf's midpoint
  double gain;       // dB; only of a peak or a shelf
  double q;
  double octaves = 0;  // if above 0, a bandwidth in place of q
};

// The two measures of a shelf's steepness. A slope that no Q gives makes shelfQ not finite.
double shelfQ(double slope, double gain);
double shelfSlope(double q, double gain);

// As a factor.
double gainAtDc(const CookbookFilter& filter);

// Throws a SettingError, which names no setting, if the rate does not suit the filter.
Biquad designCookbook(const CookbookFilter& filter, double rate);

}  // namespace cudadsp
