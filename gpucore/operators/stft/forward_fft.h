#pragma once

#include <optional>

#include "gpucore/operators/fft/settings.h"
#include "gpucore/operators/stft/slice_transform.h"

namespace cudadsp {

// Transforms successive blocks of a signal, without window or overlap. That is a case of the STFT,
// as InverseFft, which turns them back, is of its inverse.
class ForwardFft final : public Operator {
 public:
  ForwardFft(Queue& queue, const StreamFormat& input, const FftSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override { return framer_.latency(); }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framer_.slicesInRun(framesIn()); }
  void onDrain(const Output& output) override;
  void onReset() override { framer_.reset(); }
  void onResetChannel(int channel) override { framer_.resetChannel(channel); }

  const StreamFormat& announce(const FftSettings& settings);
  [[nodiscard]] std::size_t signalBytes(std::int64_t slices) const;
  void gatherAndTransform(const Slices& slices, std::byte* spectra);
  void transform(const void* rows, std::int64_t slices, std::byte* spectra);

  const StreamFormat& format_;  // of the output
  BlockShape block_;
  Framer framer_;
  std::unique_ptr<SliceTransform> fused_;
  std::unique_ptr<ArrayFft> fft_;  // where no fused kernel does better
  DeviceMemory rows_;
};

}  // namespace cudadsp
