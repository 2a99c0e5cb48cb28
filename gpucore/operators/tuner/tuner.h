#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gpucore/operators/operator.h"
#include "gpucore/runtime/frame_fifo.h"

namespace cudadsp {

namespace tuner {
class ReceiverGroup;
struct Band;
}  // namespace tuner

inline constexpr double kDefaultTunerBandwidth = 12500;
inline constexpr Range<double> kTunerRateRange{0, 1e12};

struct TunerSettings {
  std::vector<double> frequencies;  // Hz: absolute if the input has a centre, and else offsets
  std::vector<double> bandwidths{kDefaultTunerBandwidth};  // Hz: one for all, or one for each
  double rate = 0;  // of the output; 0 is twice the widest bandwidth
  // Of an input that has been retuned since its format was made.
  std::optional<double> centerFrequency;
  bool mayLieOutside = false;  // a frequency outside the band is then silent, and no error
  bool live = false;           // halves a long latency, for up to twice the work

  // Throws a SettingError for what is wrong with any input.
  void validate() const;
};

// Any number of receivers in one IQ channel. Each moves its frequency to 0, filters, and resamples.
// The output is in time with the input, and n frames make ceil(n x output rate / input rate).
class Tuner final : public Operator {
 public:
  Tuner(Queue& queue, const StreamFormat& input, const TunerSettings& settings);
  ~Tuner() override;

  // As many as before, from the next output frame on. A receiver that changes has no jump in phase,
  // and the others are not touched. The output format stays as it was made.
  void setFrequencies(const std::vector<double>& frequencies);
  [[nodiscard]] const std::vector<double>& frequencies() const { return frequencies_; }
  // For an input that has a centre, and has been retuned. The receivers stay on their frequencies,
  // and one that the band no longer covers is silent.
  void setCenterFrequency(double frequency);
  // That of the output: the frequency of a single receiver, and else the input's.
  [[nodiscard]] std::optional<double> centerFrequency() const;

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override { return 2 * reach_; }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return outputsBefore(framesIn()); }
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  void makeGroups(const TunerSettings& settings);
  [[nodiscard]] std::optional<double> offsetOf(double frequency) const;
  void requireInBand(const std::vector<double>& frequencies) const;
  void warnOfThoseOutside();
  void tune();
  [[nodiscard]] std::int64_t outputsBefore(std::int64_t frame) const;
  void run(const Input& input, const Output& output, std::int64_t countedFrames);

  std::unique_ptr<const tuner::Band> band_;
  std::vector<std::unique_ptr<tuner::ReceiverGroup>> groups_;  // the narrowest last
  std::int64_t reach_ = 0;
  std::int64_t outputsAtOnce_ = 1;
  std::optional<double> inputCenter_;
  std::vector<double> frequencies_;
  FrameFifo history_;  // the input that outputs still to come depend on, as values
};

}  // namespace cudadsp
