#include "plugins/base/file_jobs.h"

#include <gst/base/gstbasesink.h>
#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <vector>

#include "plugins/base/neighbours.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {
namespace {

// The elements of the pipeline that are no bins.
std::vector<Owned<GstElement>> everyElementAround(GstElement* element) {
  std::vector<Owned<GstElement>> bins;
  std::vector<Owned<GstElement>> found;
  const auto add = [&](GstElement* next) {
    (GST_IS_BIN(next) ? bins : found).emplace_back(GST_ELEMENT(gst_object_ref(next)));
  };
  add(pipelineOf(element).get());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    GstElement* bin = bins[i].get();
    GST_OBJECT_LOCK(bin);
    for (const GList* child = GST_BIN_CHILDREN(bin); child != nullptr; child = child->next) {
      add(GST_ELEMENT(child->data));
    }
    GST_OBJECT_UNLOCK(bin);
  }
  return found;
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
bool canWait(GstElement* source) {
  return gst_base_src_is_live(GST_BASE_SRC(source)) == FALSE && !isMadeBy(source, "appsrc");
}

bool namesAFile(GstElement* source) {
  if (!GST_IS_URI_HANDLER(source)) return false;
  const Owned<gchar> uri(gst_uri_handler_get_uri(GST_URI_HANDLER(source)));
  const Owned<gchar> path(uri ? g_filename_from_uri(uri.get(), nullptr, nullptr) : nullptr);
  return path && g_file_test(path.get(), G_FILE_TEST_IS_REGULAR) != FALSE;
}

// One of several sources may not have started yet, and answers no query until it has.
bool isFiniteAndSeekable(GstElement* source) {
  if (namesAFile(source) || isMadeBy(source, "multifilesrc")) return true;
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

bool readsFiles(GstPad* sinkPad) {
  bool suits = true;
  bool hasSource = false;
  walkFrom(sinkPad, [&](GstElement* element, GstPad*) {
    const bool isSource = GST_IS_BASE_SRC(element);
    hasSource |= isSource;
    suits = suits && !isMadeBy(element, "cudaunbatch") &&
            (!isSource || (canWait(element) && isFiniteAndSeekable(element)));
    return suits;
  });
  return suits && hasSource;
}

// The two inside an encodebin have one stream between them.
bool hasSeveralLinked(GstElement* element, GstPadDirection direction) {
  const std::string_view type = G_OBJECT_TYPE_NAME(element);
  if (type == "GstStreamSplitter" || type == "GstStreamCombiner") return false;
  int linked = 0;
  const auto each = [](GstElement*, GstPad* pad, gpointer count) -> gboolean {
    *static_cast<int*>(count) += gst_pad_is_linked(pad) != FALSE ? 1 : 0;
    return TRUE;
  };
  (direction == GST_PAD_SINK ? gst_element_foreach_sink_pad : gst_element_foreach_src_pad)(
      element, each, &linked);
  return linked > 1;
}

// Stock elements are written for the small buffers of parsers, so only these get large ones.
constexpr std::array kTakersOfBlocks{
    "appsink",  "audioconvert", "capsfilter", "fakesink", "fdsink",
    "filesink", "giosink",      "identity",   "level",    "progressreport",
    "queue",    "queue2",       "sigmfsink",  "tee",      "wavenc"};

}  // namespace

Gathering gatheringFor(GstPad* sinkPad, GstPad* srcPad) {
  // Another thread may release a request pad at any moment.
  const Owned<GstElement> owner(gst_pad_get_parent_element(sinkPad));
  if (!owner || gst_object_has_active_control_bindings(&owner->object) != FALSE ||
      !readsFiles(sinkPad)) {
    return Gathering::Never;
  }
  std::set<GstElement*> ownSinks;
  bool joins = false;
  bool forks = false;
  bool feedsABatch = false;
  walkFrom(sinkPad, [&](GstElement* element, GstPad*) {
    return !(forks = forks || hasSeveralLinked(element, GST_PAD_SRC));
  });
  walkFrom(srcPad, [&](GstElement* element, GstPad*) {
    if (GST_IS_BASE_SINK(element)) ownSinks.insert(element);
    joins = joins || hasSeveralLinked(element, GST_PAD_SINK);
    forks = forks || hasSeveralLinked(element, GST_PAD_SRC);
    feedsABatch = feedsABatch || isMadeBy(element, "cudabatch");
    return true;
  });
  // While a mixer waits for us, its other input stops, and with it a source that both may share.
  if (ownSinks.empty() || (joins && (forks || feedsABatch || !sourcesCanWait(owner.get())))) {
    return Gathering::Never;
  }

  bool hasOtherSink = false;
  bool hasAppSink = false;
  for (const Owned<GstElement>& element : everyElementAround(owner.get())) {
    if (waitsOnTheClock(element.get())) return Gathering::Never;
    hasOtherSink |= GST_IS_BASE_SINK(element.get()) && !ownSinks.contains(element.get());
    hasAppSink |= isMadeBy(element.get(), "appsink");
  }
  if (!hasOtherSink) return Gathering::AtOnce;
  // An application may pull from two branches in step.
  return hasAppSink ? Gathering::Never : Gathering::InGrowingBlocks;
}

bool takesBlocks(GstPad* srcPad) {
  bool takes = true;
  walkFrom(srcPad, [&](GstElement* element, GstPad* input) {
    const auto makesIt = [&](const char* factory) { return isMadeBy(element, factory); };
    if (GST_IS_BIN(element) || std::ranges::any_of(kTakersOfBlocks, makesIt)) return takes;
    // In a file job, one of ours cuts its own output.
    const Owned<GstPad> output(gst_element_get_static_pad(element, "src"));
    takes =
        takes && isOurs(element) && output && gatheringFor(input, output.get()) != Gathering::Never;
    return false;
  });
  return takes;
}

bool sourcesCanWait(GstElement* element) {
  bool hasSource = false;
  for (const Owned<GstElement>& other : everyElementAround(element)) {
    if (!GST_IS_BASE_SRC(other.get())) continue;
    if (!canWait(other.get())) return false;
    hasSource = true;
  }
  return hasSource;
}

bool pipelineIsPausing(GstElement* element) {
  const Owned<GstElement> pipeline = pipelineOf(element);
  GST_OBJECT_LOCK(pipeline.get());
  const bool pausing = GST_STATE(pipeline.get()) == GST_STATE_PLAYING &&
                       GST_STATE_TARGET(pipeline.get()) < GST_STATE_PLAYING;
  GST_OBJECT_UNLOCK(pipeline.get());
  return pausing;
}

}  // namespace cudadsp::gst
