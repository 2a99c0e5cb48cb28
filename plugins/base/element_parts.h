// The pads and the property that every element has, whatever its type.
#pragma once

#include <gst/gst.h>

namespace cudadsp::gst {

// Those that are null keep GStreamer's default.
struct PadFunctions {
  GstPadChainFunction chain = nullptr;
  GstPadEventFunction event = nullptr;
  GstPadQueryFunction query = nullptr;
  GstPadIterIntLinkFunction links = nullptr;
};

inline GstPad* makePad(GstPadTemplate* from, const char* name, const PadFunctions& functions) {
  GstPad* pad = gst_pad_new_from_template(from, name);
  if (functions.event != nullptr) gst_pad_set_event_function(pad, functions.event);
  if (functions.query != nullptr) gst_pad_set_query_function(pad, functions.query);
  if (functions.links != nullptr) gst_pad_set_iterate_internal_links_function(pad, functions.links);
  if (GST_PAD_IS_SINK(pad)) {
    gst_pad_set_chain_function(pad, functions.chain);
    // Caps that cannot work get as far as the element, whose error can say why.
    GST_PAD_SET_ACCEPT_TEMPLATE(pad);
    GST_PAD_SET_ACCEPT_INTERSECT(pad);
  }
  return pad;
}

// From the template of that name. While an instance is made, its own class is not yet the right
// one.
inline GstPad* addPad(GstElement* element, GstElementClass* elementClass, const char* name,
                      const PadFunctions& functions) {
  GstPad* pad = makePad(gst_element_class_get_pad_template(elementClass, name), name, functions);
  gst_element_add_pad(element, pad);
  return pad;
}

inline void addStatsProperty(GstElementClass* elementClass, guint id) {
  g_object_class_install_property(
      G_OBJECT_CLASS(elementClass), id,
      g_param_spec_boxed("stats", "stats", "The backend, and counts since the element started",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE));
}

}  // namespace cudadsp::gst
