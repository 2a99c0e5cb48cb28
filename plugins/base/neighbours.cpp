#include "plugins/base/neighbours.h"

#include <gst/base/gstbasesink.h>
#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <array>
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

bool isMadeBy(GstElement* element, const char* name) {
  const GstElementFactory* factory = gst_element_get_factory(element);
  return factory != nullptr && std::strcmp(GST_OBJECT_NAME(factory), name) == 0;
}

// Sinks, identity and clocksync all call it that.
bool waitsOnTheClock(GstElement* element) {
  const GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "sync");
  gboolean sync = FALSE;
  if (spec != nullptr && spec->value_type == G_TYPE_BOOLEAN)
    g_object_get(element, "sync", &sync, nullptr);
  return sync != FALSE;
}

// An application that pushes may wait for each buffer's output, even if it says that it can seek.
bool readsAFile(GstElement* source) {
  if (gst_base_src_is_live(GST_BASE_SRC(source)) != FALSE || isMadeBy(source, "appsrc"))
    return false;
  return std::ranges::any_of(std::array{GST_FORMAT_BYTES, GST_FORMAT_TIME}, [&](GstFormat format) {
    const Owned<GstQuery> query(gst_query_new_seeking(format));
    gboolean seekable = FALSE;
    gint64 end = -1;
    if (gst_element_query(source, query.get()) != FALSE) {
      gst_query_parse_seeking(query.get(), nullptr, &seekable, nullptr, &end);
    }
    return seekable != FALSE && end >= 0;
  });
}

int linkedPads(GstElement* element, GstPadDirection direction) {
  int count = 0;
  const auto each = [](GstElement*, GstPad* pad, gpointer counted) -> gboolean {
    *static_cast<int*>(counted) += gst_pad_is_linked(pad) != FALSE ? 1 : 0;
    return TRUE;
  };
  (direction == GST_PAD_SRC ? gst_element_foreach_src_pad : gst_element_foreach_sink_pad)(
      element, each, &count);
  return count;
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

bool isEncoder(GstElement* element) {
  const char* kind = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  return kind != nullptr && std::strstr(kind, "Encoder") != nullptr;
}

bool feedsAnEncoder(GstPad* srcPad) { return anyBeyond(srcPad, isEncoder); }

bool followsAJoin(GstPad* sinkPad) { return anyBeyond(sinkPad, takesManyInputs); }

bool isFileJob(GstPad* sinkPad, GstPad* srcPad) {
  bool suits = true;
  bool hasSource = false;
  bool hasSink = false;
  walkFrom(sinkPad, [&](GstElement* element, GstPad*) {
    const bool isSource = GST_IS_BASE_SRC(element);
    hasSource |= isSource;
    suits = suits && !waitsOnTheClock(element) && !isMadeBy(element, "cudaunbatch") &&
            linkedPads(element, GST_PAD_SRC) <= 1 && (!isSource || readsAFile(element));
    return suits;
  });
  walkFrom(srcPad, [&](GstElement* element, GstPad*) {
    hasSink |= GST_IS_BASE_SINK(element);
    suits = suits && !waitsOnTheClock(element) && linkedPads(element, GST_PAD_SINK) <= 1;
    return suits;
  });
  return suits && hasSource && hasSink;
}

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
