// The serialized event that empties one channel's slot.
#pragma once

namespace cudadsp::gst {

inline constexpr const char* kResetChannelEvent = "cudadsp-reset-channel";
inline constexpr const char* kResetChannelField = "channel";

}  // namespace cudadsp::gst
