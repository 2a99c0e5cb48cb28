#pragma once

#include <vector>

#include "gpucore/operators/waterfall/waterfall.h"

namespace cudadsp::waterfall {

// One picture when the stream ends. Whenever the grid is full, its rows merge in pairs. Time is
// counted in hops, so that an average takes as much room as the signal that went into it.
class WholeWaterfall final : public Waterfall {
 public:
  WholeWaterfall(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
                 std::unique_ptr<Labels> labels);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t /*inputFrames*/) const override { return 0; }
  // No finite figure would be true, and an infinite one would stop a live pipeline's other sinks.
  [[nodiscard]] std::int64_t latency() const override { return 0; }
  void startRunAt(double seconds) override;

 private:
  struct Progress {
    double startSeconds = 0;
    std::int64_t hops = 0;  // up to the end of what is drawn, pauses included
    std::int64_t hopsPerRow = 1;
    std::vector<Tuning> tunings;
  };

  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override;
  void onDrain(const Output& output) override;
  bool copyRows(const Waterfall& previous, const CellSpan* cellSpans) override;
  void erase() override;

  [[nodiscard]] std::int64_t rowsFor(std::int64_t hops) const;
  [[nodiscard]] double secondsPerHop() const;
  [[nodiscard]] double secondsAt(std::int64_t hop) const;
  void makeRoom(std::int64_t hops);
  void noteTuning();

  PeakGrid grid_;
  PeakGrid spare_;
  Progress drawn_;
  std::int64_t nextHop_ = 0;
};

}  // namespace cudadsp::waterfall
