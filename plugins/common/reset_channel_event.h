// The serialized event that turns one channel's past into silence.
#pragma once

#include <gst/gst.h>

namespace cudadsp::gst {

inline constexpr const char* kResetChannelEvent = "cudadsp-reset-channel";
inline constexpr const char* kResetChannelField = "channel";

inline GstEvent* makeResetChannelEvent(int channel) {
  return gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new(kResetChannelEvent, kResetChannelField, G_TYPE_INT, channel, nullptr));
}

}  // namespace cudadsp::gst
