// FIR filters by the Kaiser window, as scipy.signal's kaiserord and firwin make them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpucore/design/iir_design.h"

namespace cudadsp {

inline constexpr int kMaxTaps = 1 << 22;
inline constexpr int kMaxTapsOverChannels = 1 << 29;
inline constexpr Range<double> kFirAttenuationRange{8, 300};
inline constexpr double kDefaultFirAttenuation = 60;

struct FirDesign {
  FilterType type = FilterType::None;  // up to Bandstop
  double cutoff = 0;                   // Hz, where the gain is a half; a band's lower edge
  double cutoffHigh = 0;               // Hz: a band's upper edge
  double transition = 0;  // Hz from pass to stop; 0 means a fifth of the lowest edge or the band
  std::optional<double> attenuation;  // dB; kDefaultFirAttenuation unless set

  bool operator==(const FirDesign&) const = default;

  // Throws a SettingError for what is wrong at any rate.
  void validate() const;
};

struct DesignedFir {
  std::vector<double> taps;  // an odd number, symmetric, with a gain of 1 in the passband
  std::vector<std::string> warnings;
};

// `rate` is the one at which the filter runs. A resampler's `bandLimit` is half the lower of its
// two rates: a passband without an upper edge ends there, so that no images or aliases pass.
DesignedFir designFir(const FirDesign& design, double rate, double bandLimit);

// The low-pass of scipy.signal.resample_poly, for the larger of its two factors.
std::vector<double> designResamplingFilter(int factor);

// A resampler's low-pass that is down by the design's attenuation from `bandLimit` on. The
// transition lies below that, and is a tenth of it unless the design has one.
DesignedFir designAntiAliasingFilter(const FirDesign& design, double rate, double bandLimit);

// A low-pass for 80 dB that makes each channel `width` times as wide as their spacing.
std::vector<double> designBankPrototype(int channels, int tapsPerChannel, int width = 1);

}  // namespace cudadsp
