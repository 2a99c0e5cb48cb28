#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "gpucore/operators/operator.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

enum class DemodMode : std::uint8_t { Fm, Am, Iq };
inline constexpr std::array kDemodModeNames{"fm", "am", "iq"};

inline constexpr Range<double> kDeviationRange{1e-6, 1e12};
inline constexpr Range<double> kDeemphasisRange{0, 1e6};

struct DemodSettings {
  DemodMode mode = DemodMode::Fm;
  double deviation = 75000;  // Hz that read as 1.0, in FM
  double deemphasis = 0;     // microseconds, in FM; 0 means none
};

// IQ to audio at the same rate, channel by channel: the frequency, the magnitude, or I and Q.
class Demodulator final : public Operator {
 public:
  Demodulator(Queue& queue, const StreamFormat& input, const DemodSettings& settings);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  [[nodiscard]] std::int64_t memoryFrames() const override {
    return deemphasis_ ? deemphasis_->memoryFrames() : 0;
  }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}
  void onReset() override;
  void onResetChannel(int channel) override;

  DemodSettings settings_;
  DeviceMemory previous_;
  DeviceMemory last_;
  std::unique_ptr<Operator> deemphasis_;
  DeviceMemory emphasized_;
};

}  // namespace cudadsp
