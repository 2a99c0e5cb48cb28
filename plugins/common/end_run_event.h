// The serialized event that marks the end of a clip: each element drains and starts afresh.
#pragma once

#include <gst/gst.h>

namespace cudadsp::gst {

inline constexpr const char* kEndRunEvent = "cudadsp-end-run";

inline GstEvent* makeEndRunEvent() {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty(kEndRunEvent));
}

}  // namespace cudadsp::gst
