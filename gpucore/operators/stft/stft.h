#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/stft/frame_averager.h"
#include "gpucore/operators/stft/settings.h"

namespace cudadsp {

// The short-time Fourier transform of audio or IQ, or the mel spectrogram of audio.
class Stft final : public Operator {
 public:
  Stft(Queue& queue, const StreamFormat& input, const StftSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override;
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  void run(const FramerStep& step, bool closes, void* output);

  Framer framer_;
  std::int64_t groupFrames_;
  std::unique_ptr<SliceTransform> transform_;
  std::optional<FrameAverager> averager_;
};

}  // namespace cudadsp
