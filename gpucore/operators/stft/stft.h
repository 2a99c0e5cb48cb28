#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"
#include "gpucore/operators/stft/frame_averager.h"
#include "gpucore/operators/stft/settings.h"

namespace cudadsp {

// The short-time Fourier transform of audio or IQ, or the mel spectrogram of audio.
class Stft final : public Operator, public SlotEdges {
 public:
  Stft(Queue& queue, const StreamFormat& input, const StftSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] bool drainsOtherThanSilence() const override;
  void previewDrain(const Output& output) override;

  // Takes each channel as a whole signal of its own, apart from any run, with both arrays
  // channel-major. `lengths` may give each its count of frames; its spectra are then followed by
  // zeros. The output has room for exactly wholeRunFrames. Non-finite samples are not counted.
  void transformClips(const Input& input, const Output& output,
                      std::span<const std::int64_t> lengths = {});
  // Whether that is quicker than `process` and `drain` for such input.
  [[nodiscard]] bool gainsByClips(const Input& input);
  // Averages whole channel-major signals where they lie, apart from any run, and counts no
  // non-finite samples. Returns false, and does nothing, unless they give one frame in that way.
  bool averagePlanes(const Input& input, const Output& output);

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override;
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  void run(const FramerStep& step, bool closes, void* output);
  SliceTransform& clipTransform();

  StftSettings settings_;
  Framer framer_;
  std::int64_t groupFrames_;
  std::unique_ptr<SliceTransform> transform_;
  std::unique_ptr<SliceTransform> clipTransform_;  // for one channel, if the input has more
  // Made at its first use, and null if no kernel reads planes for these settings.
  std::optional<std::unique_ptr<SliceTransform>> planeTransform_;
  std::optional<FrameAverager> averager_;
};

}  // namespace cudadsp
