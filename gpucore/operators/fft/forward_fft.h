#pragma once

#include "gpucore/operators/fft/block_shape.h"
#include "gpucore/operators/fft/fft.h"
#include "gpucore/operators/framing/framer.h"

namespace cudadsp {

// The block that `size`, `shape` and `axes` describe by themselves.
BlockShape blockOf(const FftSettings& settings);

class ForwardFft final : public Operator {
 public:
  ForwardFft(Queue& queue, const StreamFormat& input, const FftSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override { return framer_.latency(); }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framer_.framesInRun(framesIn()); }
  void onDrain(const Output& output) override;
  void onReset() override { framer_.reset(); }
  void onResetChannel(int channel) override { framer_.resetChannel(channel); }

  const StreamFormat& announce(const FftSettings& settings);
  [[nodiscard]] std::size_t signalBytes(std::int64_t frames) const;
  void gatherAndTransform(const Frames& frames, std::byte* spectra);
  void transform(const void* rows, std::int64_t frames, std::byte* spectra);

  BlockShape block_;
  const StreamFormat& format_;  // of the output
  Framer framer_;
  ArrayFft fft_;
  DeviceMemory rows_;
};

}  // namespace cudadsp
