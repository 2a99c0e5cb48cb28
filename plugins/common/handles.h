// Owning pointers to GLib and GStreamer objects.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace cudadsp::gst {

struct Release {
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstMessage* message) const { gst_message_unref(message); }
  void operator()(GstQuery* query) const { gst_query_unref(query); }
  void operator()(GstSample* sample) const { gst_sample_unref(sample); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  void operator()(GstAllocator* allocator) const { gst_object_unref(allocator); }
  void operator()(GstBus* bus) const { gst_object_unref(bus); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
  void operator()(GBytes* bytes) const { g_bytes_unref(bytes); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(gchar* text) const { g_free(text); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

inline std::string toString(const GstCaps* caps) {
  return Owned<gchar>(gst_caps_to_string(caps)).get();
}

}  // namespace cudadsp::gst
