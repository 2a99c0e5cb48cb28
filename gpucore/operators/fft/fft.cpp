#include "gpucore/operators/fft/fft.h"

#include "gpucore/operators/fft/forward_fft.h"
#include "gpucore/operators/fft/inverse_fft.h"

namespace cudadsp {

void FftSettings::validate() const {
  if (size) kFftSizeRange.require("size", *size);
  kMaxBinsRange.require("max-bins", maxBins);
  if (maxBins > 0 && !inverse) throw SettingError("max-bins=", maxBins, ": needs inverse=true");
  if (!inverse || !shape.empty()) blockOf(*this);
}

std::unique_ptr<Operator> makeFft(Queue& queue, const StreamFormat& input,
                                  const FftSettings& settings) {
  settings.validate();
  if (settings.inverse) return std::make_unique<InverseFft>(queue, input, settings);
  return std::make_unique<ForwardFft>(queue, input, settings);
}

}  // namespace cudadsp
