// Equalizer APO's configuration lines, which AutoEq and REW write too.
#pragma once

#include "gpucore/files/document.h"
#include "gpucore/files/equalizer.h"

namespace cudadsp::files {

inline constexpr std::size_t kMaxFilterBytes = std::size_t{16} << 20;

bool isEqualizer(const Document& document);

// Also reads the files that a file includes.
Equalizer readEqualizer(const Document& document);

}  // namespace cudadsp::files
