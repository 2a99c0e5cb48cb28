#pragma once

#include <array>
#include <cstdint>

#include "gpucore/format/stream_format.h"
#include "gpucore/operators/waterfall/colormap.h"
#include "gpucore/operators/waterfall/frequency_axis.h"
#include "gpucore/operators/waterfall/levels.h"

namespace cudadsp::waterfall {

inline constexpr std::int64_t kMostPixels = 1 << 25;
inline constexpr Range<int> kScrollStepRange{1, 1024};

enum class Mode : std::uint8_t { Scroll, Whole };
inline constexpr std::array kModeNames{"scroll", "whole"};

// The direction in which time runs.
enum class Orientation : std::uint8_t { Vertical, Horizontal };
inline constexpr std::array kOrientationNames{"vertical", "horizontal"};

// What can change without a new start.
struct Colours {
  Colormap colormap = Colormap::Inferno;
  DbLimits limits;
};

// How the room for drawing is shared. The trace's is empty if there is none.
struct Panels {
  Rectangle plot;
  Rectangle trace;
};

struct WaterfallSettings {
  VideoFormat video;
  Mode mode = Mode::Scroll;
  Orientation orientation = Orientation::Vertical;
  FrequencyScale frequencyScale = FrequencyScale::Linear;
  int channel = 0;
  int scrollStep = 1;  // new rows in each picture
  Colours colours;
  bool trace = false;
  // In Hz as the labels show them, or else as offsets from the centre frequency.
  FrequencyLimits frequencies;

  [[nodiscard]] Panels panelsIn(const Rectangle& room) const;
  // Nothing if `frequencies` lie outside the band of `input`.
  [[nodiscard]] std::optional<FrequencyAxis> axisFor(const StreamFormat& input) const;
  [[nodiscard]] StreamFormat outputFormat() const;
  // Throws a SettingError or a FormatError if `input` cannot be drawn so.
  void validate(const StreamFormat& input) const;
};

}  // namespace cudadsp::waterfall
