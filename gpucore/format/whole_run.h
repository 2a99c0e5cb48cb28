#pragma once

#include <climits>

namespace cudadsp {

// The SpectrumFormat::average of a spectrum that has one frame for each run, however long that is.
// Settings and caps write it as 0. Only the signal's length tells how long such a frame lasts.
inline constexpr int kWholeRun = INT_MAX;

}  // namespace cudadsp
