#pragma once

#include <gst/gst.h>

#include <optional>

#include "gpucore/operators/stft/level_meter.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

struct SpectrumMessageStyle {
  GstClockTime interval = 0;
  bool multiChannel = false;
  bool magnitude = true;
  float threshold = 0;  // lower levels are raised to it
  double rate = 0;
  std::optional<double> centerFrequency;
};

// The fields of the stock spectrum element's message, and the same values as GBytes of floats,
// which language bindings can read without a GstValueList.
Owned<GstStructure> makeSpectrumStructure(const Levels& levels, const SpectrumMessageStyle& style,
                                          const GstSegment& segment, GstClockTime timestamp);

}  // namespace cudadsp::gst
