#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/waterfall/canvas.h"

namespace cudadsp::waterfall {

// Draws one channel of a spectrum over time. Each pixel shows the peak of all that falls on it.
class Waterfall : public Operator {
 public:
  // Throws a SettingError and changes nothing if they are wrong.
  void setColours(const Colours& colours) { canvas_.setColours(colours); }
  // From the next frame on. Only an IQ signal has a centre frequency.
  // A bank of receivers also tells the frequency of each channel.
  void retune(double centerFrequency, std::vector<double> channelFrequencies = {});
  // Before a run's first frame: where in the stream it lies.
  virtual void startRunAt(double /*seconds*/) {}

  void setSignalLength(std::int64_t samples) final { signalLength_ = samples; }
  // The caller will throw away this run's pictures before that one, so they need not be painted.
  virtual void omitOutputBefore(std::int64_t /*picture*/) {}

  // Before the first input: goes on with what `previous` has drawn. Returns whether it could.
  bool takeOver(const Waterfall& previous);
  // Before a drain: the stream may go on after this run, so the next reset keeps what is drawn, and
  // the drain does not complete it.
  void announceBreak() { outlastsRun_ = true; }

 protected:
  Waterfall(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
            std::unique_ptr<Labels> labels);

  [[nodiscard]] Canvas& canvas() { return canvas_; }
  [[nodiscard]] const Canvas& canvas() const { return canvas_; }
  // Of the channel that is drawn.
  [[nodiscard]] std::optional<double> centerFrequency() const;
  // The samples that the run's first `frames` frames stand for. The last of an average may be
  // partial, and ends with the signal.
  [[nodiscard]] double samplesIn(std::int64_t frames) const;
  // Whether what is drawn will be kept for the next run.
  [[nodiscard]] bool outlastsRun() const { return outlastsRun_; }

 private:
  void onReset() final;
  // What is drawn is a record of the past, and affects no later row.
  void onResetChannel(int /*channel*/) final {}
  // Copies what `previous` has drawn, if its time can be continued. `cellSpans` are on the device.
  virtual bool copyRows(const Waterfall& previous, const CellSpan* cellSpans) = 0;
  virtual void endRun() {}
  virtual void erase() = 0;

  Canvas canvas_;
  int channel_;
  std::vector<double> retunedOffsets_;  // of all channels, if they replace the format's
  std::optional<double> centerFrequency_;
  std::optional<std::int64_t> signalLength_;
  bool outlastsRun_ = false;
};

// Null `labels` gives the plot the whole picture.
std::unique_ptr<Waterfall> makeWaterfall(Queue& queue, const StreamFormat& input,
                                         const WaterfallSettings& settings,
                                         std::unique_ptr<Labels> labels);

}  // namespace cudadsp::waterfall
