#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "gpucore/operators/operator.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

// Multiplies each bin of a complex spectrum by a real gain.
class SpectrumMask final : public Operator {
 public:
  // Gives a gain for every bin of the frames that it is shown, or none to leave them to the fixed
  // gains.
  using GainSource = std::function<std::vector<double>(const Input& frames)>;

  // Calls `use` once: with the frames that it is shown, or with as many others in their place.
  // `use` queues the work that reads them.
  using Replacer =
      std::function<void(const Input& frames, const std::function<void(const void* data)>& use)>;

  SpectrumMask(Queue& queue, const StreamFormat& input, GainSource source = {},
               Replacer replacer = {});

  // One for each bin, or for each bin of each channel, in one row or in a row for each channel.
  // None lets all pass. Anything else is a SettingError that names `setting`, and changes nothing.
  void setFixedGains(std::string_view setting, const std::vector<double>& gains,
                     std::int64_t rows = 1);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override {
    return inputFrames;
  }
  [[nodiscard]] std::int64_t latency() const override { return 0; }

 private:
  struct Gains {
    DeviceMemory values;
    std::int64_t count = 0;
  };

  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}
  void onReset() override {}
  void onResetChannel(int /*channel*/) override {}

  void multiply(const Input& input, const Output& output);
  void upload(std::string_view setting, const std::vector<double>& values, Gains& gains) const;

  GainSource source_;
  Replacer replacer_;
  Gains fixed_;
  Gains given_;
};

}  // namespace cudadsp
