// Frames do not tell how long their signal was, so a transform sends the length after them, ahead
// of the frames of its drain.
#pragma once

#include <gst/gst.h>

#include <optional>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

struct SignalLength {
  static constexpr const char* kName = "cudadsp-signal-length";

  gint64 samples = 0;      // of the run's signal
  gint64 frames = 0;       // of its spectrum
  gint64 framesLeft = 0;   // those that follow the event
  GstClockTime start = 0;  // of the run, which may have no frame to tell it

  [[nodiscard]] Owned<GstEvent> toEvent() const {
    return Owned<GstEvent>(gst_event_new_custom(
        GST_EVENT_CUSTOM_DOWNSTREAM,
        gst_structure_new(kName, "samples", G_TYPE_INT64, samples, "frames", G_TYPE_INT64, frames,
                          "frames-left", G_TYPE_INT64, framesLeft, "start", G_TYPE_UINT64, start,
                          nullptr)));
  }

  static std::optional<SignalLength> fromEvent(GstEvent* event) {
    SignalLength length;
    if (gst_event_has_name(event, kName) == FALSE ||
        gst_structure_get(gst_event_get_structure(event), "samples", G_TYPE_INT64, &length.samples,
                          "frames", G_TYPE_INT64, &length.frames, "frames-left", G_TYPE_INT64,
                          &length.framesLeft, "start", G_TYPE_UINT64, &length.start,
                          nullptr) == FALSE) {
      return std::nullopt;
    }
    return length;
  }
};

}  // namespace cudadsp::gst
