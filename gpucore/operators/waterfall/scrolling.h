#pragma once

#include "gpucore/operators/waterfall/waterfall.h"

namespace cudadsp::waterfall {

// Pictures at a steady rate. Each adds the rows for its own stretch of time to a ring.
class ScrollingWaterfall final : public Waterfall {
 public:
  ScrollingWaterfall(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
                     std::unique_ptr<Labels> labels);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  void omitOutputBefore(std::int64_t frame) override { firstWanted_ = frame; }

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return picturesBegun(framesIn()); }
  void onDrain(const Output& output) override { paint(output.data); }
  void endRun() override;
  bool copyRows(const Waterfall& previous, const CellSpan* cellSpans) override;
  void erase() override;

  [[nodiscard]] std::int64_t rowsComplete(std::int64_t frames) const;
  [[nodiscard]] std::int64_t rowsBegun(std::int64_t frames) const;
  [[nodiscard]] std::int64_t picturesBegun(std::int64_t frames) const;
  [[nodiscard]] GridView newestRows(int count, int step) const;
  void addRows(const Input& input, std::int64_t picture);
  void paint(void* pixels);

  int step_;  // rows in a picture's stretch of time
  double rowsPerSecond_;
  RowClock clock_;
  PeakGrid ring_;    // whole steps long, so that a picture's new rows never wrap
  int ringEnd_ = 0;  // follows the rows of the last picture begun
  int linesDrawn_ = 0;
  int linesTraced_ = 0;  // of those, the newest, which were drawn at `tracedFrequency_`
  std::optional<double> tracedFrequency_;
  int rowsAwaited_ = 0;  // of those, the newest that no frame has reached yet
  std::int64_t picturesBegun_ = 0;
  std::int64_t firstWanted_ = 0;
};

}  // namespace cudadsp::waterfall
