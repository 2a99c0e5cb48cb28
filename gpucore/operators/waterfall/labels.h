// What the waterfall asks of whoever draws its labels. This library has no fonts of its own.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gpucore/operators/waterfall/colormap.h"
#include "gpucore/operators/waterfall/frequency_axis.h"
#include "gpucore/operators/waterfall/levels.h"

namespace cudadsp::waterfall {

// From this time on, 0 Hz of the signal stands for this frequency.
struct Tuning {
  double seconds = 0;
  std::optional<double> frequency;

  bool operator==(const Tuning&) const = default;
};

// All that may change in the labels from one picture to the next.
struct Legend {
  double startSeconds = 0;  // at the plot's top or left edge
  double endSeconds = 0;
  std::vector<Tuning> tunings;  // none if there were too many to keep
  DbSpan levels;                // of the colours
  DbSpan traceLevels;
  std::string_view levelUnit;
  Colormap colormap = Colormap::Inferno;

  bool operator==(const Legend&) const = default;
};

class Labels {
 public:
  virtual ~Labels() = default;

  // The part of the picture that the labels leave free, for the plot and any trace. Not empty.
  [[nodiscard]] virtual Rectangle plot() const = 0;
  // Returns a whole picture, opaque outside the plot, that stays valid until the next call.
  virtual std::span<const Pixel> draw(const FrequencyAxis& axis, const Legend& legend) = 0;
};

}  // namespace cudadsp::waterfall
