#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gpucore/operators/fir/interpolator.h"
#include "gpucore/operators/fir/stage.h"

namespace cudadsp::fir {

// Runs a plan's stages on a signal without ends. Each stage starts early enough for the next, so
// that together they act as one filter, also on the first samples.
class ResamplingChain {
 public:
  // The first `earlyOutputs` lie before time 0.
  ResamplingChain(Queue& queue, const StreamFormat& input, ResamplingPlan plan,
                  std::int64_t earlyOutputs = 0);

  // The input frames that must come before time 0.
  [[nodiscard]] std::int64_t leadFrames() const { return leadFrames_; }
  [[nodiscard]] std::int64_t latency() const { return latency_; }
  // The input frames after which every stage is back at the same phase.
  [[nodiscard]] std::int64_t period() const { return period_; }
  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const;

  // Whether the input's non-finite samples go into the tally.
  void setCounting(bool counts) { stages_.front()->setCounting(counts); }
  void process(const Input& input, SampleView target);
  // For a whole signal from time 0, amid zeros, as Stage::filterAmidZeros.
  bool filterWhole(Input input, const Output& output);
  void reset();
  void resetChannel(int channel);

 private:
  void processSlice(Input input, const SampleView& target);

  StreamFormat between_;  // of the signal between two stages
  std::int64_t sliceFrames_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::optional<Interpolator> interpolator_;
  std::array<DeviceMemory, 2> scratch_;
  std::int64_t leadFrames_;
  std::int64_t latency_ = 0;
  std::int64_t period_ = 1;
};

}  // namespace cudadsp::fir
