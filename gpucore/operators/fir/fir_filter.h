#pragma once

#include <memory>
#include <vector>

#include "gpucore/design/fir_design.h"
#include "gpucore/format/output_format.h"
#include "gpucore/operators/fir/bypassing_operator.h"
#include "gpucore/operators/slot_edges.h"

namespace cudadsp {

namespace fir {
class FadingFilter;
}

inline constexpr Range<int> kResamplingRange{1, 200'000};
inline constexpr Range<double> kFrequencyOffsetRange{-1e12, 1e12};

// Given taps make it scipy.signal.upfirdn. Otherwise it is scipy.signal.resample_poly, with the
// design's filter or, if the design sets no type, attenuation or transition, with SciPy's own.
struct FirSettings {
  std::vector<double> taps;  // [tap][column]
  FirDesign design;
  int interpolation = 1;
  int decimation = 1;
  double frequencyOffset = 0;  // Hz: the frequency of an IQ signal that is first moved to 0
  OutputFormat outputFormat = OutputFormat::Auto;
  // One for all channels, one for each, or on stereo the four paths LL, LR, RL and RR.
  int tapColumns = 1;
  std::vector<double> imaginaryTaps;  // for IQ: none, or as many as `taps`
  double tapsRate = 0;         // if set, the taps are a response at that rate, whose gain is kept
  std::vector<double> delays;  // in input samples: none, one for all channels, or one for each
  std::vector<int> bypassChannels;
};

// Tunes, filters and resamples audio or IQ. Only the samples that are kept are computed.
class FirFilter : public BypassingOperator, public SlotEdges {
 public:
  FirFilter(Queue& queue, const StreamFormat& input, const FirSettings& settings);
  ~FirFilter() override;

  // From the next input frame on, with no jump in phase. The output format stays as it was made.
  void setFrequencyOffset(double offset);
  [[nodiscard]] double frequencyOffset() const { return frequencyOffset_; }
  // Fades to the taps or the design, and the delays, of `settings`, and takes nothing else from
  // them. No frame is added or lost. If it throws a SettingError, the old filter goes on.
  void retune(FirSettings settings);

  // Before a run: does the work of `process` and `drain` on a whole signal in fewer launches, into
  // exactly wholeRunFrames. Returns false, and does nothing, where there is no such way.
  bool filterWhole(const Input& input, const Output& output);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override;
  [[nodiscard]] std::int64_t tailFrames() const override;
  void requireSlotsApart(int slots) const override;
  [[nodiscard]] double rotation(std::int64_t framesAgo) const override;

 private:
  [[nodiscard]] std::int64_t runFrames() const override;
  void filter(const Input& input, const SampleView& target, std::int64_t frames) override;
  void filterRest(const SampleView& target, std::int64_t frames) override;
  void resetFilter() override;
  void resetFilterChannel(int channel) override;

  int interpolation_;
  int decimation_;
  bool isTrueStereo_ = false;
  double frequencyOffset_ = 0;
  std::unique_ptr<fir::FadingFilter> filter_;
};

}  // namespace cudadsp
