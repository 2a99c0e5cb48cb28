#pragma once

#include <memory>
#include <string>

#include "gpucore/operators/waterfall/labels.h"
#include "gpucore/operators/waterfall/settings.h"

namespace cudadsp::waterfall {

bool hasRoomForAxes(const VideoFormat& video);

// A heading, axes for frequency and time, and a colour bar. Null if the picture is too small for
// them. `title` is plain text in UTF-8.
std::unique_ptr<Labels> makeAxes(const StreamFormat& input, const WaterfallSettings& settings,
                                 const std::string& title);

}  // namespace cudadsp::waterfall
