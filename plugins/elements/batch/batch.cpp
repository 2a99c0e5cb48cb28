// The GObject type of cudabatch. It only routes calls, none of which walks through all pads.
#include <array>
#include <memory>
#include <mutex>

#include "plugins/base/element_parts.h"
#include "plugins/base/element_type.h"
#include "plugins/base/pads.h"
#include "plugins/common/caps.h"
#include "plugins/elements/batch/inlet.h"
#include "plugins/elements/batch/pads.h"

namespace cudadsp::gst {
namespace batch {
namespace {

const std::array<Property, 5> kProperties{kSlots, kLatency, kBackend, kCudaDeviceId, kBatchFrames};

struct Body {
  [[nodiscard]] std::shared_ptr<Batcher> started() const {
    const std::scoped_lock lock(mutex);
    return batcher;
  }

  void getOwnProperty(GValue* value) const {
    Owned<GstStructure> stats = shared.stats();
    const std::scoped_lock lock(mutex);
    const Batcher::Counts counts = batcher ? batcher->counts() : lastCounts;
    gst_structure_set(stats.get(), "late", G_TYPE_UINT64, counts.lateStreams, "catch-ups",
                      G_TYPE_UINT64, counts.catchUps, nullptr);
    g_value_take_boxed(value, stats.release());
  }

  SharedState shared{kProperties};
  Sources sources;
  GstPad* srcPad = nullptr;

  mutable std::mutex mutex;
  std::shared_ptr<Batcher> batcher;
  std::uint64_t streams = 0;
  Batcher::Counts lastCounts;
};

using Type = ElementType<Body, GstElement, GstElementClass>;

GstElement* elementOf(GstObject* object) { return GST_ELEMENT_CAST(object); }

GstFlowReturn chain(GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
  return bodyOf<Inlet>(pad).chain(Owned<GstBuffer>(buffer));
}

gboolean sinkEvent(GstPad* pad, GstObject* parent, GstEvent* event) {
  Owned<GstEvent> owned(event);
  auto& inlet = bodyOf<Inlet>(pad);
  if (GST_EVENT_IS_SERIALIZED(event)) return inlet.handle(std::move(owned));
  if (GST_EVENT_TYPE(event) != GST_EVENT_FLUSH_START) return FALSE;
  return guarded(elementOf(parent), false, [&] {
    inlet.startFlush(std::move(owned));
    return true;
  });
}

gboolean sinkQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) return TRUE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return gst_pad_query_default(pad, parent, query);
  return guarded(elementOf(parent), false, [&] {
    const Body& body = Type::of(parent);
    const std::shared_ptr<Batcher> batcher = body.started();
    const std::optional<StoredFormat> format = batcher ? batcher->format() : std::nullopt;
    const Owned<GstCaps> caps = format ? makeCaps(*format) : peerCapsOfAnyWidth(body.srcPad);
    if (format) gst_structure_remove_field(gst_caps_get_structure(caps.get(), 0), "channel-mask");
    answerCapsQuery(query, caps.get());
    return true;
  });
}

gboolean srcEvent(GstPad* /*pad*/, GstObject* parent, GstEvent* event) {
  const Owned<GstEvent> owned(event);
  const Body& body = Type::of(parent);
  return guarded(elementOf(parent), false, [&] {
    if (GST_EVENT_TYPE(event) == GST_EVENT_LATENCY) {
      for (const auto& pad : body.sources.pads())
        gst_pad_push_event(pad.get(), gst_event_ref(event));
      return true;
    }
    const std::shared_ptr<Batcher> batcher = body.started();
    if (!batcher) return false;
    const std::optional<GstClockTime> extra = longerDrainIn(event);
    if (extra) batcher->lengthenDrain(*extra);
    if (isBatchRestart(event)) batcher->restart();
    return extra || isBatchRestart(event);
  });
}

gboolean srcQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  const Body& body = Type::of(parent);
  return guarded(elementOf(parent), false, [&] {
    if (SlotSource* source = SlotSource::in(query)) {
      source->pad = body.sources.padOf(source->slot);
      return true;
    }
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) {
      return gst_pad_query_default(pad, parent, query) != FALSE;
    }
    const std::shared_ptr<Batcher> batcher = body.started();
    if (!batcher) return false;
    const Sources::Latency latency = batcher->latency();
    gst_query_set_latency(query, latency.isLive, latency.least, GST_CLOCK_TIME_NONE);
    return true;
  });
}

GstIterator* noLinks(GstPad* /*pad*/, GstObject* /*parent*/) { return iteratorOf(nullptr); }

GstPad* makeSinkPad(GstElement* self, GstPadTemplate* from, int slot) {
  GstPad* pad =
      makePad(from, concat("sink_", slot).c_str(), {chain, sinkEvent, sinkQuery, noLinks});
  attach(pad, std::make_shared<Inlet>(self, pad, slot));
  gst_pad_set_link_function(pad, [](GstPad* own, GstObject*, GstPad*) {
    bodyOf<Inlet>(own).setLinked(true);
    return GST_PAD_LINK_OK;
  });
  gst_pad_set_unlink_function(pad,
                              [](GstPad* own, GstObject*) { bodyOf<Inlet>(own).setLinked(false); });
  gst_pad_set_activatemode_function(
      pad, [](GstPad* own, GstObject*, GstPadMode mode, gboolean active) -> gboolean {
        bodyOf<Inlet>(own).setActive(active != FALSE);
        return mode == GST_PAD_MODE_PUSH;
      });
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM,
      [](GstPad* own, GstPadProbeInfo* info, gpointer) {
        GstEvent* event = gst_pad_probe_info_get_event(info);
        if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) bodyOf<Inlet>(own).noteSeek(event);
        return GST_PAD_PROBE_OK;
      },
      nullptr, nullptr);
  return pad;
}

GstPad* requestPad(GstElement* self, GstPadTemplate* from, const gchar* name,
                   const GstCaps* /*caps*/) {
  Body& body = Type::of(self);
  std::unique_lock lock(body.mutex);
  const std::shared_ptr<Batcher> batcher = body.batcher;
  try {
    const int slot =
        body.sources.reserve(name, batcher ? batcher->slots() : body.shared.settings()[kSlots]);
    GstPad* pad = makeSinkPad(self, from, slot);
    body.sources.set(slot, pad);
    if (batcher) bodyOf<Inlet>(pad).join(batcher, body.streams++);
    lock.unlock();
    if (batcher) gst_pad_set_active(pad, TRUE);
    gst_element_add_pad(self, pad);
    return pad;
  } catch (const std::exception& error) {
    if (lock) lock.unlock();
    postWarning(self, error.what());
    // While a pipeline is being built nobody reads its bus.
    if (!batcher) g_message("%s: %s", GST_OBJECT_NAME(self), error.what());
    return nullptr;
  }
}

void releasePad(GstElement* self, GstPad* pad) {
  const Owned<GstPad> kept(static_cast<GstPad*>(gst_object_ref(pad)));
  auto& inlet = bodyOf<Inlet>(pad);
  gst_pad_set_active(pad, FALSE);
  gst_element_remove_pad(self, pad);
  guarded(self, false, [&] {
    const std::scoped_lock lock(Type::of(self).mutex);
    inlet.leave();
    Type::of(self).sources.remove(inlet.slot());
    return true;
  });
}

void start(GstElement* self) {
  Body& body = Type::of(self);
  const auto batcher = std::make_shared<Batcher>(self, body.srcPad, body.shared, body.sources);
  const std::scoped_lock lock(body.mutex);
  const std::vector<Owned<GstPad>> pads = body.sources.pads();
  if (!pads.empty() && bodyOf<Inlet>(pads.back().get()).slot() >= batcher->slots()) {
    throw SettingError("slots=", batcher->slots(), ": there is no room for the pad ",
                       GST_OBJECT_NAME(pads.back().get()));
  }
  for (const auto& pad : pads) bodyOf<Inlet>(pad.get()).join(batcher, body.streams++);
  body.batcher = batcher;
}

void stop(GstElement* self) {
  Body& body = Type::of(self);
  const std::shared_ptr<Batcher> batcher = body.started();
  if (!batcher) return;
  batcher->stop();
  const std::scoped_lock lock(body.mutex);
  body.lastCounts = batcher->counts();
  body.batcher.reset();
  for (const auto& pad : body.sources.pads()) {
    // One that was requested during the change of state is still active.
    gst_pad_set_active(pad.get(), FALSE);
    bodyOf<Inlet>(pad.get()).leave();
  }
}

GstStateChangeReturn changeState(GstElement* self, GstStateChange transition) {
  return guarded(self, GST_STATE_CHANGE_FAILURE, [&] {
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) start(self);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING ||
        transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED) {
      Type::of(self).started()->setPlaying(transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING);
    }
    const GstStateChangeReturn result = Type::parentClass().change_state(self, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) stop(self);
    return result;
  });
}

void initClass(GstElementClass* elementClass) {
  elementClass->change_state = changeState;
  elementClass->request_new_pad = requestPad;
  elementClass->release_pad = releasePad;
  gst_element_class_set_static_metadata(
      elementClass, "Batch of streams", "Generic/Muxer",
      "Puts separate streams into the slots of one, so that they share a chain of cuda* elements",
      "The gst-cudadsp contributors");
  addPadTemplates(elementClass, GST_PAD_SINK, "sink_%u");
  addStatsProperty(elementClass, kProperties.size() + 1);
}

Body* create(GstElement* self, GstElementClass* elementClass) {
  auto* body = new Body;
  body->srcPad = addPad(self, elementClass, "src", {nullptr, srcEvent, srcQuery, noLinks});
  gst_pad_use_fixed_caps(body->srcPad);
  return body;
}

}  // namespace
}  // namespace batch

bool registerBatch(GstPlugin* plugin) {
  return batch::Type::add(plugin, {"cudabatch", "GstCudaDspBatch", GST_TYPE_ELEMENT,
                                   batch::kProperties, batch::initClass, batch::create});
}

}  // namespace cudadsp::gst
