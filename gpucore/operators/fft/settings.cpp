#include "gpucore/operators/fft/settings.h"

namespace cudadsp {

void FftSettings::validate() const {
  if (size) kFftSizeRange.require("size", *size);
  kMaxBinsRange.require("max-bins", maxBins);
  if (maxBins > 0 && !inverse) throw SettingError("max-bins=", maxBins, ": needs inverse=true");
  if (!inverse || !shape.empty()) static_cast<void>(block());
}

BlockShape FftSettings::block() const {
  if (!shape.empty()) return {shape, axes};
  return {{size.value_or(kDefaultSize)}, axes};
}

}  // namespace cudadsp
