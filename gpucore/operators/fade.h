#pragma once

#include <algorithm>
#include <cstdint>

namespace cudadsp {

// How long a live change takes to be heard in full: 20 ms, within bounds for unusual rates.
inline std::int64_t fadeFramesAt(double rate) {
  return static_cast<std::int64_t>(std::clamp(0.02 * rate, 64.0, 16384.0));
}

}  // namespace cudadsp
