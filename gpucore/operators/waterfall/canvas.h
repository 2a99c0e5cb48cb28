#pragma once

#include <memory>
#include <optional>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/waterfall/labels.h"
#include "gpucore/operators/waterfall/settings.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/waterfall/trace.h"

namespace cudadsp::waterfall {

// Levels on the device, silent at first.
class PeakGrid {
 public:
  PeakGrid(Queue& queue, int rows, int cells);

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] Level* row(std::int64_t index) const;
  [[nodiscard]] GridView view(int firstRow, int rows, int step = 1) const;

  void clear(int firstRow, int rows);
  // Stretches `extent` rows of `source` over `rows` of this grid: see Rescaling.
  void rescale(const GridView& source, std::int64_t extent, int firstRow, int rows,
               const CellSpan* cellSpans = nullptr);

 private:
  Queue* queue_;
  int rows_;
  int cells_;
  DeviceMemory memory_;
};

// All of a waterfall but its time: spectra to rows of a grid, and rows to a picture.
class Canvas {
 public:
  // Null `labels` gives the plot the whole picture.
  Canvas(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
         std::unique_ptr<Labels> labels);

  // The plot's pixels along time.
  [[nodiscard]] int lines() const { return horizontal_ ? panels_.plot.width : panels_.plot.height; }
  [[nodiscard]] bool isHorizontal() const { return horizontal_; }
  [[nodiscard]] const CellMap& cellMap() const { return cellMap_; }
  // Whether the other's rows would be true in this picture.
  [[nodiscard]] bool showsTheSameAs(const Canvas& other) const;

  void setColours(const Colours& colours);
  void forgetLevels() { legend_.reset(); }

  // Adds the input, which starts at `firstFrame` of the clock, to `rows` rows from `firstRow`.
  void addPeaks(const Input& input, std::int64_t firstFrame, const RowClock& clock,
                std::int64_t firstRow, int rows, Level* levels);
  // Paints lines() rows. The caller's part of the legend is the times and tunings. Automatic levels
  // go by `measured`, and wait for the device.
  void paint(const GridView& rows, const GridView& measured, Legend legend, void* pixels);

  // Sets the curves for the next picture. `rows` go back in time, and the first `presentRows` of
  // them are the present. Without a trace it does nothing.
  void trace(const GridView& rows, int presentRows);
  void forgetPeaks() { curves_.clear(0, curves_.rows()); }

 private:
  DbSpan levelsFor(const GridView& measured);
  [[nodiscard]] Curves curves() const { return {curves_.row(0), curves_.row(1), curves_.row(2)}; }
  void paintTrace(const Painting& plot, DbSpan levels);

  Queue& queue_;
  StreamFormat input_;
  VideoFormat video_;
  int channel_;
  bool horizontal_;
  std::unique_ptr<Labels> labels_;
  Panels panels_;
  FrequencyAxis axis_;
  CellMap cellMap_;
  LevelUnit unit_;
  Colours colours_;
  std::optional<Legend> legend_;  // of the last picture, and so in `overlay_`
  DeviceMemory binEntries_;
  DeviceMemory cellPlaces_;
  DeviceMemory palette_;
  DeviceMemory histogram_;
  DeviceMemory overlay_;
  PeakGrid curves_;
};

}  // namespace cudadsp::waterfall
