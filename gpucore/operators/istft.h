#pragma once

#include <array>
#include <memory>
#include <optional>

#include "gpucore/operators/istft/envelope.h"
#include "gpucore/operators/istft/synthesis.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

// The inverse of a short-time transform, as torch.istft. The input's format holds every setting.
// Each input frame is a spectrum, which turns back into one slice of the signal.
class Istft final : public Operator, public SlotEdges {
 public:
  Istft(Queue& queue, const StreamFormat& input);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  void setSignalLength(std::int64_t samples) override;
  [[nodiscard]] Gains gainsAtStart() const override;
  [[nodiscard]] Gains gainsAtEnd(std::int64_t slices) const override;

 private:
  [[nodiscard]] bool takesAnyLayout() const override { return synthesis_->takesAnyLayout(); }
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override;
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  [[nodiscard]] std::int64_t samplesAfter(std::int64_t slices) const;
  [[nodiscard]] Overlap overlapAt(std::int64_t slicesDone, std::int64_t samplesDone) const;
  void prepareTail();
  void warnOfLoss(std::int64_t samples, std::string_view where, bool& warned);

  const SpectrumFormat& spectrum_;
  Envelope envelope_;
  int padding_;  // from the first slice's start to the first sample
  // Finished samples that wait for the next slice, because they might lie past the signal's end.
  int lag_;
  std::unique_ptr<Synthesis> synthesis_;
  // One is read while the other is written.
  std::array<DeviceMemory, 2> carried_;
  DeviceMemory headGains_;
  DeviceMemory tailGains_;
  // Those gains, and the slices that they are for. One run after another mostly has the same.
  std::vector<double> knownTail_;
  std::int64_t knownTailSlices_ = -1;
  std::int64_t lostAtStart_ = 0;
  bool warnedOfStart_ = false;
  bool warnedOfEnd_ = false;
  bool tailIsReady_ = false;
  std::optional<std::int64_t> length_;
};

}  // namespace cudadsp
