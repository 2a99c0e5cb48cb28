#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/stft/level_meter.h"
#include "gpucore/operators/stft/stft.h"

namespace cudadsp {

// Shows another operator's input to a level meter, which may come and go within a run.
class Metered final : public Operator, public SlotEdges {
 public:
  // Without `inner`, the input comes out unchanged.
  Metered(Queue& queue, const StreamFormat& input, StftSettings stft, std::unique_ptr<Stft> inner,
          LevelMeter::Listener listener);

  // New settings begin a new interval. There is no meter at first.
  void setMeter(const std::optional<MeterSettings>& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] bool drainsOtherThanSilence() const override {
    return inner_ && inner_->drainsOtherThanSilence();
  }
  void previewDrain(const Output& output) override { inner_->previewDrain(output); }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override;
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  StftSettings stft_;
  std::unique_ptr<Stft> inner_;
  LevelMeter::Listener listener_;
  std::unique_ptr<LevelMeter> meter_;
};

}  // namespace cudadsp
