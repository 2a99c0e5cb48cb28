// The GObject type of cudaunbatch. It only routes calls, none of which walks through all pads.
#include <array>
#include <memory>
#include <mutex>

#include "plugins/base/common_properties.h"
#include "plugins/base/element_parts.h"
#include "plugins/base/element_type.h"
#include "plugins/base/pads.h"
#include "plugins/base/positions.h"
#include "plugins/base/processor.h"
#include "plugins/elements/batch/pads.h"
#include "plugins/elements/batch/splitter.h"

namespace cudadsp::gst {
namespace batch {
namespace {

constexpr std::array kLeakyNames{"no", "upstream", "downstream"};

constexpr ChoiceProperty<Leaky> kLeaky{
    .name = "leaky",
    .blurb = "For a sink that blocks: hold its stream back, or drop its newest or oldest frames",
    .typeName = "Leaky",
    .names = kLeakyNames,
    .initial = Leaky::No,
    .change = Change::AtStart};

constexpr CountProperty kMaxSizeTime{.name = "max-size-time",
                                     .blurb = "How much output may wait for each sink",
                                     .unit = "nanoseconds",
                                     .change = Change::AtStart,
                                     .initial = Backlog{}.longest};

const std::array<Property, 5> kProperties{kLeaky, kMaxSizeTime, kBackend, kCudaDeviceId, kMinBlock};

struct Body {
  [[nodiscard]] std::shared_ptr<Splitter> started() const {
    const std::scoped_lock lock(mutex);
    return splitter;
  }

  void getOwnProperty(GValue* value) const {
    Owned<GstStructure> stats = shared.stats();
    const std::scoped_lock lock(ports.mutex);
    guint64 dropped = ports.framesDroppedEarlier;
    for (const auto& [slot, port] : ports.ports) {
      const guint64 own = port->framesDropped();
      dropped += own;
      if (own == 0) continue;
      gst_structure_set(stats.get(), concat("dropped-src-", slot).c_str(), G_TYPE_UINT64, own,
                        nullptr);
    }
    gst_structure_set(stats.get(), "dropped", G_TYPE_UINT64, dropped, nullptr);
    g_value_take_boxed(value, stats.release());
  }

  SharedState shared{kProperties};
  PortList ports;
  GstPad* sinkPad = nullptr;
  bool hasFailed = false;

  mutable std::mutex mutex;
  std::shared_ptr<Splitter> splitter;
};

using Type = ElementType<Body, GstElement, GstElementClass>;

// For what is serialized. After an error nothing more goes through.
template <class Use>
bool onStream(GstObject* parent, const Use& use) noexcept {
  Body& body = Type::of(parent);
  const std::shared_ptr<Splitter> splitter = body.started();
  if (!splitter || body.hasFailed) return false;
  body.hasFailed = guarded(GST_ELEMENT_CAST(parent), true, [&] {
    use(*splitter);
    return false;
  });
  return !body.hasFailed;
}

GstFlowReturn chain(GstPad* /*pad*/, GstObject* parent, GstBuffer* buffer) {
  const Owned<GstBuffer> owned(buffer);
  const bool taken = onStream(parent, [&](Splitter& splitter) { splitter.chain(buffer); });
  return taken ? GST_FLOW_OK : GST_FLOW_ERROR;
}

gboolean sinkEvent(GstPad* /*pad*/, GstObject* parent, GstEvent* event) {
  const Owned<GstEvent> owned(event);
  if (GST_EVENT_IS_SERIALIZED(event)) {
    return onStream(parent, [&](Splitter& splitter) { splitter.handle(event); });
  }
  return guarded(GST_ELEMENT_CAST(parent), false, [&] {
    const std::shared_ptr<Splitter> splitter = Type::of(parent).started();
    if (const SlotFlush* flush = SlotFlush::in(event); flush && splitter) splitter->flush(*flush);
    return true;
  });
}

// All streams have equal caps, so the first stands for all.
Owned<GstPad> firstSrcPad(GstObject* parent) {
  const std::shared_ptr<Port> port = Type::of(parent).ports.first();
  return port ? port->pad() : nullptr;
}

GstIterator* linksOfSinkPad(GstPad* /*pad*/, GstObject* parent) {
  return iteratorOf(firstSrcPad(parent).get());
}

gboolean sinkQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (Survey* survey = Survey::in(query)) {
    onStream(parent, [&](Splitter& splitter) { splitter.useSlots(survey->slots); });
    return FALSE;
  }
  // A sink that blocks would keep such a query, and all streams with it.
  if (GST_QUERY_IS_SERIALIZED(query)) return GST_QUERY_TYPE(query) == GST_QUERY_DRAIN;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return gst_pad_query_default(pad, parent, query);
  return guarded(GST_ELEMENT_CAST(parent), false, [&] {
    const Owned<GstPad> first = firstSrcPad(parent);
    answerCapsQuery(query, (first ? peerCapsOfAnyWidth(first.get()) : streamCaps()).get());
    return true;
  });
}

// Events and queries from a sink go straight to its own stream's source.
GstIterator* linksOfSrcPad(GstPad* pad, GstObject* parent) {
  SlotSource source{bodyOf<Port>(pad).slot()};
  source.askPeerOf(Type::of(parent).sinkPad);
  return iteratorOf(source.pad.get());
}

gboolean srcEvent(GstPad* pad, GstObject* parent, GstEvent* event) {
  Owned<GstEvent> owned(event);
  return guarded(GST_ELEMENT_CAST(parent), false, [&] {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_RECONFIGURE:
        return true;
      case GST_EVENT_LATENCY:  // a pad that has no stream yet must not fail it
        gst_pad_event_default(pad, parent, owned.release());
        return true;
      case GST_EVENT_SEEK:
        return !seeksBackwards(event) && seekInOutputFrames(pad, parent, event);
      default:
        return gst_pad_event_default(pad, parent, owned.release()) != FALSE;
    }
  });
}

gboolean srcQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_SCHEDULING) return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    return gst_pad_peer_query(Type::of(parent).sinkPad, query);
  }
  return guarded(GST_ELEMENT_CAST(parent), false,
                 [&] { return answerInOutputFrames(pad, parent, query); });
}

GstPad* requestPad(GstElement* self, GstPadTemplate* from, const gchar* name,
                   const GstCaps* /*caps*/) {
  return guarded(self, static_cast<GstPad*>(nullptr), [&]() -> GstPad* {
    PortList& list = Type::of(self).ports;
    std::unique_lock lock(list.mutex);
    const std::optional<int> slot = slotNamed(name, list.ports);
    if (!slot || list.ports.contains(*slot)) return nullptr;
    GstPad* pad =
        makePad(from, concat("src_", *slot).c_str(), {nullptr, srcEvent, srcQuery, linksOfSrcPad});
    const bool isStarted = Type::of(self).started() != nullptr;
    attach(pad, list.ports[*slot] = std::make_shared<Port>(self, pad, *slot, isStarted));
    gst_pad_use_fixed_caps(pad);
    if (isStarted) gst_pad_set_active(pad, TRUE);
    list.changedSlots.push_back(*slot);
    lock.unlock();
    gst_element_add_pad(self, pad);
    return pad;
  });
}

void releasePad(GstElement* self, GstPad* pad) {
  const Owned<GstPad> kept(static_cast<GstPad*>(gst_object_ref(pad)));
  auto& port = bodyOf<Port>(pad);
  port.clear(false);
  gst_pad_set_active(pad, FALSE);
  gst_element_remove_pad(self, pad);
  PortList& list = Type::of(self).ports;
  const std::scoped_lock lock(list.mutex);
  list.framesDroppedEarlier += port.framesDropped();
  list.ports.erase(port.slot());
  list.changedSlots.push_back(port.slot());
}

void start(GstElement* self) {
  Body& body = Type::of(self);
  const Settings settings = body.shared.settings();
  settings.checkRanges();
  if (settings[kMinBlock] != 0)
    postWarning(self, "min-block has no effect here: set it on cudabatch");
  body.shared.setLink(std::make_shared<Link>(chooseDevice(self, settings)));
  body.hasFailed = false;
  auto splitter = std::make_shared<Splitter>(body.sinkPad, body.ports, body.shared,
                                             Backlog{settings[kMaxSizeTime], settings[kLeaky]});
  const std::scoped_lock lock(body.mutex);
  body.splitter = std::move(splitter);
}

void stop(GstElement* self) {
  Body& body = Type::of(self);
  std::unique_lock lock(body.mutex);
  std::shared_ptr<Splitter> splitter = std::move(body.splitter);
  lock.unlock();
  splitter.reset();
  for (const auto& port : body.ports.all()) port->clear(true);
  body.shared.setLink(nullptr);
}

GstStateChangeReturn changeState(GstElement* self, GstStateChange transition) {
  return guarded(self, GST_STATE_CHANGE_FAILURE, [&] {
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) start(self);
    const GstStateChangeReturn result = Type::parentClass().change_state(self, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) stop(self);
    return result;
  });
}

void initClass(GstElementClass* elementClass) {
  elementClass->change_state = changeState;
  elementClass->request_new_pad = requestPad;
  elementClass->release_pad = releasePad;
  gst_element_class_set_static_metadata(elementClass, "Streams of a batch", "Generic/Demuxer",
                                        "Gives each stream of a batch back on a pad of its own",
                                        "The gst-cudadsp contributors");
  addPadTemplates(elementClass, GST_PAD_SRC, "src_%u");
  addStatsProperty(elementClass, kProperties.size() + 1);
}

Body* create(GstElement* self, GstElementClass* elementClass) {
  auto* body = new Body;
  body->sinkPad = addPad(self, elementClass, "sink", {chain, sinkEvent, sinkQuery, linksOfSinkPad});
  return body;
}

}  // namespace
}  // namespace batch

bool registerUnbatch(GstPlugin* plugin) {
  return batch::Type::add(plugin, {"cudaunbatch", batch::kUnbatchType, GST_TYPE_ELEMENT,
                                   batch::kProperties, batch::initClass, batch::create});
}

}  // namespace cudadsp::gst
