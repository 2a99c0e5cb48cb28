// Small steps on pads and their events.
#pragma once

#include <gst/gst.h>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

inline bool isFlushing(GstPad* pad) {
  GST_OBJECT_LOCK(pad);
  const bool flushing = GST_PAD_IS_FLUSHING(pad);
  GST_OBJECT_UNLOCK(pad);
  return flushing;
}

// An element upstream that is linked anew may send its sticky events again, in mid-stream.
inline bool isRepeated(GstPad* sinkPad, GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  return (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) &&
         Owned<GstEvent>(gst_pad_get_sticky_event(sinkPad, type, 0)).get() == event;
}

// Output that nobody takes now is no reason to lose the input's place.
inline bool goesOn(GstFlowReturn flow) {
  return flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

// No sample that came before such an event may follow it. `event` may be null.
inline bool beginsSomething(GstEvent* event) {
  return event != nullptr && (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START ||
                              GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT);
}

// Whether a pad would still hold `event`, which may be null, after a flush.
inline bool outlastsFlush(GstEvent* event) {
  return event != nullptr && GST_EVENT_IS_STICKY(event) &&
         GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT &&
         GST_EVENT_TYPE(event) != GST_EVENT_STREAM_GROUP_DONE;
}

// Takes an event that stands in for `original`.
inline Owned<GstEvent> withSeqnumOf(GstEvent* original, GstEvent* event) {
  gst_event_set_seqnum(event, gst_event_get_seqnum(original));
  return Owned<GstEvent>(event);
}

}  // namespace cudadsp::gst
