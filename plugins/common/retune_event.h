// How a tuner tells downstream that its centre frequency has moved, without new caps, which would
// restart every element on the way.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <span>
#include <vector>

#include "plugins/common/caps_fields.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

inline constexpr const char* kRetuneEventName = "cudadsp-retune";

// The event is serialized, and sticky so that it outlasts a flush and reaches a branch that is
// linked later. It takes over `fields`.
inline Owned<GstEvent> retuneEventOf(GstStructure* fields, std::optional<double> centerFrequency) {
  if (centerFrequency) {
    gst_structure_set(fields, "center-frequency", G_TYPE_DOUBLE, *centerFrequency, nullptr);
  }
  return Owned<GstEvent>(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, fields));
}

// Of a filter that moves all its channels alike. Without a centre it tells only the offset.
inline Owned<GstEvent> makeRetuneEvent(double offset, std::optional<double> centerFrequency) {
  return retuneEventOf(
      gst_structure_new(kRetuneEventName, "frequency-offset", G_TYPE_DOUBLE, offset, nullptr),
      centerFrequency);
}

// Of a bank of receivers: what replaces StreamFormat::channelFrequencies.
inline Owned<GstEvent> makeRetuneEvent(std::span<const double> channelFrequencies,
                                       std::optional<double> centerFrequency) {
  GstStructure* fields = gst_structure_new_empty(kRetuneEventName);
  setNumbers(fields, "channel-frequencies", channelFrequencies);
  return retuneEventOf(fields, centerFrequency);
}

// Each channel's frequency from `event` on; empty for an event that does not tell them.
inline std::vector<double> retunedChannelFrequencies(GstEvent* event) {
  if (!gst_event_has_name(event, kRetuneEventName)) return {};
  return CapsFields(gst_event_get_structure(event)).numbers("channel-frequencies");
}

// The centre frequency in Hz that holds from `event` until the next one or new caps; nothing for
// any other event. It means nothing to a real signal, such as audio behind a demodulator.
inline std::optional<double> retunedCenterFrequency(GstEvent* event) {
  double frequency = 0;
  if (!gst_event_has_name(event, kRetuneEventName) ||
      !gst_structure_get_double(gst_event_get_structure(event), "center-frequency", &frequency)) {
    return std::nullopt;
  }
  return frequency;
}

}  // namespace cudadsp::gst
