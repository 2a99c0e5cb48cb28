#pragma once

#include <vector>

#include "gpucore/design/fir_design.h"
#include "gpucore/format/output_format.h"
#include "gpucore/operators/fir/polyphase_operator.h"

namespace cudadsp {

inline constexpr Range<int> kResamplingRange{1, 200'000};
inline constexpr Range<double> kFrequencyOffsetRange{-1e12, 1e12};

// Given taps make it scipy.signal.upfirdn. Otherwise it is scipy.signal.resample_poly, with the
// design's filter or, if the design sets no type, attenuation or transition, with SciPy's own.
struct FirSettings {
  std::vector<double> taps;
  FirDesign design;
  int interpolation = 1;
  int decimation = 1;
  double frequencyOffset = 0;  // Hz: the frequency of an IQ signal that is first moved to 0
  OutputFormat outputFormat = OutputFormat::Auto;
};

// Tunes, filters and resamples audio or IQ. Only the samples that are kept are computed.
class FirFilter final : public PolyphaseOperator {
 public:
  FirFilter(Queue& queue, const StreamFormat& input, const FirSettings& settings);

  // From the next input frame on, with no jump in phase. The output format stays as it was made.
  void setFrequencyOffset(double offset);
  [[nodiscard]] double frequencyOffset() const { return frequencyOffset_; }

 private:
  [[nodiscard]] StreamFormat outputFormatFor(const FirSettings& settings) const;
  fir::Filter designedFilter(const FirSettings& settings);

  double frequencyOffset_ = 0;
};

}  // namespace cudadsp
