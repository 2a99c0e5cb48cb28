// The two ways to give taps, which the FIR filter and the channelizer share.
#pragma once

#include <vector>

#include "gpucore/files/numbers.h"
#include "plugins/base/settings.h"

namespace cudadsp::gst {

inline constexpr TextProperty kTaps{"taps", "The filter's taps, as a list of numbers"};
inline constexpr TextProperty kTapsLocation{"location", "A text or .npy file of the filter's taps"};

inline bool hasTaps(const Settings& settings) {
  return !settings[kTaps].empty() || !settings[kTapsLocation].empty();
}

inline void requireOneListOfTaps(const Settings& settings) {
  if (settings[kTaps].empty() || settings[kTapsLocation].empty()) return;
  throw SettingError("taps and location=", settings[kTapsLocation],
                     " are both set: a filter has one source of taps");
}

// Which gives the taps: one of the two texts, or `design`.
inline std::string_view sourceOfTaps(const Settings& settings, Source design = {}) {
  return lastSet({settings.source(kTaps), settings.source(kTapsLocation), design});
}

// None unless `source` is one of the two texts.
inline std::vector<double> tapsFrom(const Settings& settings, std::string_view source) {
  if (source == kTaps.name) return parseNumberList(kTaps.name, settings[kTaps]);
  return source == kTapsLocation.name ? readNumberList(settings[kTapsLocation])
                                      : std::vector<double>{};
}

}  // namespace cudadsp::gst
