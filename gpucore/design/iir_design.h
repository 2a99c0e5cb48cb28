#pragma once

#include <array>
#include <cstdint>

#include "gpucore/design/sos.h"
#include "gpucore/error.h"

namespace cudadsp {

enum class FilterType : std::uint8_t {
  None,
  Lowpass,
  Highpass,
  Bandpass,
  Bandstop,
  Notch,
  Peak,
  Lowshelf,
  Highshelf
};
inline constexpr std::array kFilterTypeNames{"none",  "lowpass", "highpass", "bandpass", "bandstop",
                                             "notch", "peak",    "lowshelf", "highshelf"};

constexpr bool isBand(FilterType type) {
  return type == FilterType::Bandpass || type == FilterType::Bandstop;
}

constexpr bool hasFamily(FilterType type) {
  return type == FilterType::Lowpass || type == FilterType::Highpass || isBand(type);
}

enum class IirFamily : std::uint8_t { Butterworth, Chebyshev1, Chebyshev2, Elliptic, Bessel };
inline constexpr std::array kIirFamilyNames{"butterworth", "chebyshev1", "chebyshev2", "elliptic",
                                            "bessel"};

inline constexpr Range<int> kIirOrderRange{1, 32};
inline constexpr Range<double> kCutoffRange{0, 1e12};
inline constexpr Range<double> kRippleRange{1e-9, 100};
inline constexpr Range<double> kAttenuationRange{1e-3, 400};
inline constexpr Range<double> kQRange{0, 1e9};
inline constexpr Range<double> kGainRange{-200, 200};

// Low-pass to band-stop are scipy.signal.iirfilter's, the notch is iirnotch's, and the peak and the
// shelves are the Audio EQ Cookbook's. A setting that the type does not use is ignored.
struct IirDesign {
  FilterType type = FilterType::None;
  IirFamily family = IirFamily::Butterworth;
  int order = 4;            // a band has twice as many poles
  double cutoff = 0;        // Hz: the edge, a band's lower edge, or the centre
  double cutoffHigh = 0;    // Hz: a band's upper edge
  double ripple = 1;        // dB in the passband
  double attenuation = 60;  // dB in the stopband
  double q = 0;             // 0 means 30 for the notch, and otherwise the root of 1/2
  double gain = 0;          // dB

  bool operator==(const IirDesign&) const = default;

  // Throws a SettingError for what is wrong at any rate.
  void validate() const;
};

// The gain is spread over the sections, and those with the sharpest resonance come last. Throws a
// SettingError for a frequency from rate / 2 up, or if float64 coefficients cannot hold the design.
Sos designIir(const IirDesign& design, double rate);

}  // namespace cudadsp
