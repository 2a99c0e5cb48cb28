#pragma once

#include "gpucore/operators/fft/settings.h"
#include "gpucore/operators/istft/synthesis.h"
#include "gpucore/operators/operator.h"

namespace cudadsp {

// Turns the spectra of ForwardFft back into its blocks.
class InverseFft final : public Operator {
 public:
  InverseFft(Queue& queue, const StreamFormat& input, const FftSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  void setSignalLength(std::int64_t samples) override;

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framesOut(); }
  void onDrain(const Output& /*output*/) override {}
  void onReset() override { length_ = INT64_MAX; }
  void onResetChannel(int /*channel*/) override {}

  [[nodiscard]] bool readsEveryBin() const { return used_.samples() == stored_.samples(); }
  void transform(const void* spectra, std::int64_t frames, void* signal);

  BlockShape original_;  // that the spectrum was made from
  bool onesided_;
  BlockShape block_;   // of the output
  BlockShape stored_;  // the input's bins
  BlockShape used_;    // those that are read
  std::unique_ptr<Synthesis> fused_;
  std::unique_ptr<ArrayFft> fft_;  // where there is no fused kernel
  DeviceMemory lastBlock_;
  std::int64_t length_ = INT64_MAX;
};

}  // namespace cudadsp
