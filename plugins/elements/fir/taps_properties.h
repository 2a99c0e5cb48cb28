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

// Larger for a text that was set later, and 0 for an empty one.
inline std::uint64_t rankOf(const Settings& settings, const TextProperty& property) {
  return settings[property].empty() ? 0 : settings.setOrder(property.name);
}

inline bool hasTapsGivenAfter(const Settings& settings, std::uint64_t rank) {
  return rankOf(settings, kTaps) > rank || rankOf(settings, kTapsLocation) > rank;
}

// Those that were given last, if that was after `rank`; otherwise none.
inline std::vector<double> tapsGivenAfter(const Settings& settings, std::uint64_t rank) {
  if (!hasTapsGivenAfter(settings, rank)) return {};
  return rankOf(settings, kTaps) > rankOf(settings, kTapsLocation)
             ? parseNumberList(kTaps.name, settings[kTaps])
             : readNumberList(settings[kTapsLocation]);
}

}  // namespace cudadsp::gst
