#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpucore/operators/fir/engine.h"
#include "gpucore/operators/fir/oscillator.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"
#include "gpucore/runtime/frame_fifo.h"

namespace cudadsp {

// What a FIR filter and a filter bank share: the counting of scipy.signal.upfirdn, and the carried
// input. Each output leaves as soon as its newest input has come.
class PolyphaseOperator : public Operator, public SlotEdges {
 public:
  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override { return (tapCount_ + up_ - 2) / up_; }
  [[nodiscard]] std::int64_t tailFrames() const override {
    return ending_ == Ending::WithTail ? (tailTaps_ + up_ - 2) / up_ : 0;
  }
  [[nodiscard]] double rotation(std::int64_t framesAgo) const override {
    return -oscillator_.turnsBefore(framesAgo);
  }

 protected:
  // Where a run's output ends: with the filter's tail, or where the input does.
  enum class Ending : std::uint8_t { WithTail, WithInput };

  PolyphaseOperator(Queue& queue, const StreamFormat& input);

  // The subclass's constructor calls this once, after setOutputFormat. A tail is as long as
  // `tailTaps` would make it, or else the filter's own.
  void install(const fir::Filter& filter, Ending ending, std::unique_ptr<fir::Engine> engine,
               int tailTaps = 0);
  fir::Oscillator& oscillator() { return oscillator_; }
  // Whether the input's non-finite samples go into the tally, as they do at first.
  void setCounting(bool counts) { counts_ = counts; }
  // Keeps the input that the taps reach, within a bound, even if the engine needs less of it.
  void keepWholePast();
  // The latest input, as tuned values.
  [[nodiscard]] Input past() const { return {history_.at(0), history_.frames(), type_.stored()}; }

  // The output frames of a run that come before input frame `origin` has any effect.
  [[nodiscard]] std::int64_t framesBefore(std::int64_t origin) const;
  // Before a run: the frames after those, if it held only zeros and, from `origin` on, `input`.
  // Returns false, and does nothing, unless the engine can read that input where it lies.
  bool runAmidZeros(const Input& input, std::int64_t origin, const Output& output);

  // Throws a SettingError for no taps, too many, or one that is not finite.
  static void validateTaps(const std::vector<double>& taps, int columns = 1);
  // Whether float's rounding could break the accuracy promise. It goes with the gain for noise,
  // over all outputs, however little of the signal itself passes.
  static bool amplifiesRounding(std::span<const double> taps, int decimation);

 private:
  [[nodiscard]] bool takesAnyLayout() const override { return engine_->takesAnyLayout(); }
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return totalFrames(framesIn()); }
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  [[nodiscard]] std::int64_t totalFrames(std::int64_t inputFrames) const;
  [[nodiscard]] std::int64_t readyFrames(std::int64_t inputFrames) const;
  [[nodiscard]] std::int64_t positionOf(std::int64_t output, std::int64_t origin) const;
  [[nodiscard]] fir::Signal signalOf(const Input& input) const;

  void processInPlace(const Input& input, const Output& output);
  void processThroughHistory(const Input& input, const Output& output);
  void remember(const Input& input, std::int64_t first, std::int64_t firstCounted);
  void runOnHistory(std::int64_t endFrame, std::int64_t firstOutput, const Output& output);
  void run(const fir::Signal& signal, std::int64_t origin, std::int64_t firstOutput,
           const Output& output);

  int tapCount_ = 1;
  int tailTaps_ = 1;
  int up_ = 1;
  int down_ = 1;
  int delay_ = 0;
  Ending ending_ = Ending::WithTail;
  bool counts_ = true;
  std::int64_t keptFrames_ = 0;
  fir::ValueType type_;
  std::unique_ptr<fir::Engine> engine_;
  fir::Oscillator oscillator_;
  FrameFifo history_;  // the latest input, as tuned values
  DeviceMemory unconverted_;
};

}  // namespace cudadsp
