#include "plugins/base/neighbours.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "plugins/common/handles.h"

namespace cudadsp::gst {
namespace {

struct Walk {
  const std::function<bool(GstElement*, GstPad*)>& visit;
  std::set<GstPad*> seen;  // a pipeline may hold a loop
};

gboolean step(GstPad* pad, gpointer untyped) {
  Walk& walk = *static_cast<Walk*>(untyped);
  const Owned<GstPad> peer(gst_pad_get_peer(pad));
  if (!peer || !walk.seen.insert(peer.get()).second) return FALSE;
  const Owned<GstElement> next(gst_pad_get_parent_element(peer.get()));  // none inside a ghost pad
  if (!next || walk.visit(next.get(), peer.get())) gst_pad_forward(peer.get(), step, &walk);
  return FALSE;  // so that the walk takes every branch
}

bool anyBeyond(GstPad* pad, bool (*matches)(GstElement*)) {
  bool found = false;
  walkFrom(pad, [&](GstElement* element, GstPad*) { return !(found = found || matches(element)); });
  return found;
}

bool takesManyInputs(GstElement* element) {
  for (const GList* item = gst_element_get_pad_template_list(element); item; item = item->next) {
    const auto* pads = static_cast<const GstPadTemplate*>(item->data);
    if (pads->direction == GST_PAD_SINK && pads->presence == GST_PAD_REQUEST) return true;
  }
  return false;
}

// The nanoseconds of such buffers that `element` can hold. Other buffering elements get the benefit
// of the doubt.
double capacityOf(GstElement* element, const BufferSize& buffer) {
  if (!isMadeBy(element, "queue")) {
    const bool buffers = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "max-size-time");
    return buffers ? INFINITY : 0;
  }
  guint64 time = 0;
  guint buffers = 0;
  guint bytes = 0;
  gint leaky = 0;
  g_object_get(element, "max-size-time", &time, "max-size-buffers", &buffers, "max-size-bytes",
               &bytes, "leaky", &leaky, nullptr);
  const auto limit = [&](double value) { return value > 0 && leaky == 0 ? value : INFINITY; };
  const auto each = static_cast<double>(buffer.duration);
  return std::min({limit(static_cast<double>(time)), limit(buffers * each),
                   limit(bytes * each / static_cast<double>(buffer.bytes))});
}

}  // namespace

void walkFrom(GstPad* pad, const std::function<bool(GstElement*, GstPad*)>& visit) {
  Walk walk{visit};
  step(pad, &walk);
}

Owned<GstElement> pipelineOf(GstElement* element) {
  Owned<GstElement> top(GST_ELEMENT(gst_object_ref(element)));
  while (GstObject* parent = gst_element_get_parent(top.get())) top.reset(GST_ELEMENT(parent));
  return top;
}

bool isMadeBy(GstElement* element, const char* name) {
  const GstElementFactory* factory = gst_element_get_factory(element);
  return factory != nullptr && std::strcmp(GST_OBJECT_NAME(factory), name) == 0;
}

bool isOurs(GstElement* element) {
  return g_str_has_prefix(G_OBJECT_TYPE_NAME(element), "GstCudaDsp") != FALSE;
}

bool isEncoder(GstElement* element) {
  const char* kind = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  return kind != nullptr && std::strstr(kind, "Encoder") != nullptr;
}

bool feedsAnEncoder(GstPad* srcPad) { return anyBeyond(srcPad, isEncoder); }

bool followsAJoin(GstPad* sinkPad) { return anyBeyond(sinkPad, takesManyInputs); }

bool hasLiveSource(GstPad* sinkPad) {
  const Owned<GstQuery> query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(sinkPad, query.get()) != FALSE) {
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  }
  return live != FALSE;
}

std::optional<std::string> findStarvedMixer(GstPad* sinkPad, GstPad* srcPad, GstClockTime latency,
                                            const BufferSize& buffer) {
  std::set<GstElement*> tees;
  walkFrom(sinkPad, [&](GstElement* element, GstPad*) {
    if (isMadeBy(element, "tee")) tees.insert(element);
    return true;
  });
  const auto stopsTheSource = [&](GstPad* otherInput) {
    bool sharesSource = false;
    // One buffer waits in the mixer, and one in the push.
    double capacity = 2 * static_cast<double>(buffer.duration);
    walkFrom(otherInput, [&](GstElement* element, GstPad*) {
      capacity += capacityOf(element, buffer);
      sharesSource = sharesSource || tees.contains(element);
      return !tees.contains(element);
    });
    return sharesSource && capacity < static_cast<double>(latency);
  };

  std::optional<std::string> starved;
  if (tees.empty()) return starved;
  walkFrom(srcPad, [&](GstElement* element, GstPad* ours) {
    std::function<void(GstPad*)> check = [&](GstPad* input) {
      if (input == ours || !stopsTheSource(input)) return;
      starved = Owned<gchar>(gst_element_get_name(element)).get();
    };
    const auto each = [](GstElement*, GstPad* pad, gpointer call) -> gboolean {
      (*static_cast<decltype(check)*>(call))(pad);
      return TRUE;
    };
    gst_element_foreach_sink_pad(element, each, &check);
    return !starved;
  });
  return starved;
}

}  // namespace cudadsp::gst
