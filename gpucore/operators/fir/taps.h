// From a FIR filter's settings to the taps that an engine runs.
#pragma once

#include <string>
#include <vector>

#include "gpucore/operators/fir/engine.h"
#include "gpucore/operators/fir/fir_filter.h"

namespace cudadsp::fir {

struct Taps {
  Filter filter;     // which may be true stereo
  int tailTaps = 0;  // as a Stage takes them
  std::vector<std::string> warnings;
};

// Throws a SettingError that names the setting. `bypasses` is whether any channel goes around.
Taps tapsFor(const StreamFormat& input, const FirSettings& settings, bool bypasses);

}  // namespace cudadsp::fir
