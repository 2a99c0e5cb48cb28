#pragma once

#include <array>
#include <memory>
#include <vector>

#include "gpucore/format/output_format.h"
#include "gpucore/operators/fir/bypassing_operator.h"
#include "gpucore/operators/slot_edges.h"

namespace cudadsp {

namespace fir {
class ResamplingChain;
}

// What lies beyond the ends of a run: silence, or its first and its last frame.
enum class ResamplePadding : std::uint8_t { Zeros, Edge };
inline constexpr std::array kResamplePaddingNames{"zeros", "edge"};

struct ResamplerSettings {
  double rate = 0;  // of the output; whole for audio
  ResampleQuality quality = ResampleQuality::High;
  ResamplePadding padding = ResamplePadding::Zeros;
  std::vector<int> bypassChannels;  // these take the nearest sample
  OutputFormat outputFormat = OutputFormat::Auto;
};

// Brings audio or IQ to another rate. n frames give ceil(n out / in), in time with the input.
class Resampler final : public BypassingOperator, public SlotEdges {
 public:
  Resampler(Queue& queue, const StreamFormat& input, const ResamplerSettings& settings);
  ~Resampler() override;

  // As FirFilter::filterWhole.
  bool filterWhole(const Input& input, const Output& output);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override { return 2 * latency(); }
  [[nodiscard]] std::int64_t startAlignment() const override;

 private:
  [[nodiscard]] std::int64_t runFrames() const override;
  void filter(const Input& input, const SampleView& target, std::int64_t frames) override;
  void filterRest(const SampleView& target, std::int64_t frames) override;
  void resetFilter() override;
  void resetFilterChannel(int channel) override;

  void keepEdge(const SampleView& frame);
  void pad(std::int64_t frames);

  Ratio ratio_;
  bool repeatsEdges_;
  SampleType floatType_;
  std::unique_ptr<fir::ResamplingChain> chain_;
  DeviceMemory edge_;  // the frame to pad with
  DeviceMemory padding_;
  FrameFifo rest_;  // what the padding has made, as floats
};

}  // namespace cudadsp
