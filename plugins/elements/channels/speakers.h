// How many channels the next element asks for, where they stand, and how one layout becomes
// another.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>

#include "gpucore/operators/channels/mixer.h"

namespace cudadsp::gst {

// The count of channels that suits `downstream` best.
int channelsAskedFor(const StreamFormat& input, const GstCaps* downstream);

// The output's own mask if downstream takes that, and else one that it does take.
std::optional<std::uint64_t> maskAskedFor(const StreamFormat& output, const GstCaps* downstream);

// GStreamer's usual layout for that many loudspeakers. Mono and stereo need no mask.
std::optional<std::uint64_t> usualMask(int channels);

// As audioconvert mixes. Throws a FormatError if the channels have no places to go by.
ChannelMap mapBetween(const StreamFormat& input, const StreamFormat& output);

}  // namespace cudadsp::gst
