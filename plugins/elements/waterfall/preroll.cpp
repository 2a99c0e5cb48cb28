#include "plugins/elements/waterfall/preroll.h"

#include <gst/base/gstbasesink.h>

#include <algorithm>
#include <vector>

#include "plugins/base/neighbours.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {
namespace {

using Sinks = std::vector<Owned<GstElement>>;

Sinks sinksBehindEncoders(GstPad* srcPad) {
  Sinks sinks;
  const auto collect = [&](GstElement* element, GstPad* /*pad*/) {
    if (GST_IS_BASE_SINK(element)) sinks.emplace_back(GST_ELEMENT(gst_object_ref(element)));
    return true;
  };
  walkFrom(srcPad, [&](GstElement* element, GstPad* /*pad*/) {
    if (!isEncoder(element)) return true;
    const Owned<GstPad> output(gst_element_get_static_pad(element, "src"));
    if (output) walkFrom(output.get(), collect);
    return !output;  // a bin has the encoder itself inside
  });
  return sinks;
}

// Zero for a match, as gst_iterator_find_custom wants it.
gint matchOtherPrerollingSink(gconstpointer value, gconstpointer known) {
  gpointer element = g_value_get_object(static_cast<const GValue*>(value));
  const bool prerolls =
      GST_IS_BASE_SINK(element) && gst_base_sink_is_async_enabled(GST_BASE_SINK(element)) != FALSE;
  const auto isThatOne = [&](const auto& sink) { return sink.get() == element; };
  return prerolls && std::ranges::none_of(*static_cast<const Sinks*>(known), isThatOne) ? 0 : 1;
}

bool anotherSinkPrerolls(GstPad* pad, Sinks& known) {
  Owned<GstElement> top(gst_pad_get_parent_element(pad));
  while (GstObject* parent = gst_element_get_parent(top.get())) top.reset(GST_ELEMENT(parent));
  if (!GST_IS_BIN(top.get())) return false;
  GstIterator* elements = gst_bin_iterate_recurse(GST_BIN(top.get()));
  GValue match = G_VALUE_INIT;
  const bool found =
      gst_iterator_find_custom(elements, matchOtherPrerollingSink, &match, &known) != FALSE;
  g_value_unset(&match);
  gst_iterator_free(elements);
  return found;
}

}  // namespace

void excuseSinksBehindEncoders(GstPad* srcPad) {
  Sinks sinks = sinksBehindEncoders(srcPad);
  // With no sink left to preroll, GstBin can lose the EOS in a race with a decodebin's preroll.
  if (!anotherSinkPrerolls(srcPad, sinks)) return;
  for (const auto& sink : sinks) gst_base_sink_set_async_enabled(GST_BASE_SINK(sink.get()), FALSE);
}

}  // namespace cudadsp::gst
