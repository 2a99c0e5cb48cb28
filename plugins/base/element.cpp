// The GObject type behind every cuda* element. It only routes calls: the work is Stream's.
#include "plugins/base/element.h"

#include <array>

#include "plugins/base/common_properties.h"
#include "plugins/base/element_parts.h"
#include "plugins/base/element_type.h"
#include "plugins/base/negotiation.h"
#include "plugins/base/pads.h"
#include "plugins/base/positions.h"
#include "plugins/base/read_ahead.h"
#include "plugins/base/stream.h"
#include "plugins/common/caps.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

struct Parts {
  Parts(GstElement* owner, const ElementInfo& info)
      : info(info), shared(info.properties), element(info.create(owner)) {}

  void settingChanged(std::string_view name) const {
    element->settingChanged(shared.settings(), name);
  }
  void getOwnProperty(GValue* stats) const { g_value_take_boxed(stats, shared.stats().release()); }

  const ElementInfo& info;
  SharedState shared;
  std::unique_ptr<Element> element;
  // These two exist while the pads are active.
  std::unique_ptr<Stream> stream;
  std::unique_ptr<ReadAhead> readAhead;
  GstPad* sinkPad = nullptr;
  GstPad* srcPad = nullptr;
};

using Type = ElementType<Parts, GstElement, GstElementClass>;

GstElement* elementOf(void* object) { return static_cast<GstElement*>(object); }
Parts& partsOf(void* object) { return Type::of(object); }

// GStreamer offers a refused event again and again, but its error is told once.
template <class Result, class Body>
Result onStream(GstObject* parent, Result onError, Body body) noexcept {
  Parts& parts = partsOf(parent);
  try {
    return body(*parts.readAhead);
  } catch (const std::exception& error) {
    if (parts.stream->markFailed()) postError(elementOf(parent), error);
    return onError;
  }
}

GstFlowReturn chain(GstPad* /*pad*/, GstObject* parent, GstBuffer* buffer) {
  Owned<GstBuffer> owned(buffer);
  return onStream(parent, GST_FLOW_ERROR,
                  [&](ReadAhead& inlet) { return inlet.chain(std::move(owned)); });
}

gboolean sinkEvent(GstPad* pad, GstObject* parent, GstEvent* event) {
  if (!GST_EVENT_IS_SERIALIZED(event)) return gst_pad_event_default(pad, parent, event);
  Owned<GstEvent> owned(event);
  return onStream(parent, false, [&](ReadAhead& inlet) { return inlet.handle(std::move(owned)); });
}

gboolean srcEvent(GstPad* pad, GstObject* parent, GstEvent* event) {
  Owned<GstEvent> owned(event);
  return guarded(elementOf(parent), gboolean{FALSE}, [&]() -> gboolean {
    if (seeksBackwards(event)) return FALSE;
    partsOf(parent).element->observeUpstream(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
      partsOf(parent).shared.seeks.noteSeek(event);
      return seekInOutputFrames(pad, parent, event);
    }
    return gst_pad_event_default(pad, parent, owned.release());
  });
}

// Until a stream has started, pads may still be linking. Other rates must pass that check, or its
// bare refusal would come before our own error.
Owned<GstCaps> withRate(Owned<GstCaps> caps, int rate, GstPad* sinkPad) {
  Owned<GstCaps> wanted(gst_caps_copy(caps.get()));
  gst_caps_set_simple(wanted.get(), "rate", G_TYPE_INT, rate, nullptr);
  const Owned<GstEvent> started(gst_pad_get_sticky_event(sinkPad, GST_EVENT_STREAM_START, 0));
  if (!started) gst_caps_append(wanted.get(), caps.release());
  return wanted;
}

Owned<GstCaps> withMonoFirst(Owned<GstCaps> caps) {
  const Owned<GstCaps> mono(gst_caps_from_string("audio/x-raw,channels=1"));
  Owned<GstCaps> both(gst_caps_intersect_full(caps.get(), mono.get(), GST_CAPS_INTERSECT_FIRST));
  return Owned<GstCaps>(gst_caps_merge(both.release(), caps.release()));
}

void answerCapsQuery(const Parts& parts, GstQuery* query) {
  const Owned<GstCaps> downstream = peerCaps(parts.srcPad);
  const Settings settings = parts.shared.settings();
  std::vector<const char*> kept = parts.element->keptFields(settings);
  Owned<GstCaps> caps = inputCapsFor(downstream.get(), parts.info.inputs, kept);
  if (parts.element->prefersOutputRate(settings)) {
    kept.push_back("rate");
    Owned<GstCaps> first = inputCapsFor(downstream.get(), std::array{StreamKind::Audio}, kept);
    caps.reset(gst_caps_merge(first.release(), caps.release()));
  }
  if (parts.element->prefersMono(settings)) caps = withMonoFirst(std::move(caps));
  if (const int rate = parts.element->wantedRate(settings); rate > 0) {
    caps = withRate(std::move(caps), rate, parts.sinkPad);
  }
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  if (filter != nullptr) {
    // Where nothing that upstream can give would suit downstream, let it come: an empty answer
    // would end in a bare not-negotiated, and our own error names the field.
    if (gst_caps_can_intersect(filter, caps.get()) == FALSE) {
      caps.reset(gst_pad_get_pad_template_caps(parts.sinkPad));
    }
    caps.reset(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST));
  }
  gst_query_set_caps_result(query, caps.get());
}

gboolean sinkQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  return guarded(elementOf(parent), gboolean{FALSE}, [&]() -> gboolean {
    switch (GST_QUERY_TYPE(query)) {
      case GST_QUERY_CAPS:
        answerCapsQuery(partsOf(parent), query);
        return TRUE;
      case GST_QUERY_ALLOCATION:
        // GStreamer lets a query through to a pad that is not active.
        if (isFlushing(pad)) return FALSE;
        partsOf(parent).stream->processor().proposeAllocation(query);
        return TRUE;
      case GST_QUERY_DRAIN:
        if (isFlushing(pad)) return FALSE;
        return onStream(parent, FALSE, [&](ReadAhead& inlet) {
          inlet.release();
          return gst_pad_query_default(pad, parent, query);
        });
      default:
        if (Survey* survey = Survey::in(query)) {
          if (!isFlushing(pad)) partsOf(parent).readAhead->answer(*survey);
          return FALSE;
        }
        return gst_pad_query_default(pad, parent, query);
    }
  });
}

gboolean srcQuery(GstPad* pad, GstObject* parent, GstQuery* query) {
  // Output is pushed, however upstream could be read.
  if (GST_QUERY_TYPE(query) == GST_QUERY_SCHEDULING) return FALSE;
  if (!guarded(elementOf(parent), false,
               [&] { return answerInOutputFrames(pad, parent, query); })) {
    return FALSE;
  }
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gboolean live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    const GstClockTime own = partsOf(parent).shared.latency;
    gst_query_set_latency(query, live, after(least, own),
                          GST_CLOCK_TIME_IS_VALID(most) ? after(most, own) : most);
  }
  return TRUE;
}

GstStateChangeReturn changeState(GstElement* owner, GstStateChange transition) {
  Parts& parts = partsOf(owner);
  return guarded(owner, GST_STATE_CHANGE_FAILURE, [&] {
    if (transition == GST_STATE_CHANGE_NULL_TO_READY) {
      parts.element->getReady(parts.shared.settings(), parts.srcPad);
    }
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
      parts.stream = std::make_unique<Stream>(owner, parts.sinkPad, parts.srcPad, *parts.element,
                                              parts.shared);
      parts.readAhead = std::make_unique<ReadAhead>(*parts.stream);
    }
    if (transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED) parts.shared.prerollWanted = true;
    const GstStateChangeReturn result = Type::parentClass().change_state(owner, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
      parts.readAhead.reset();
      parts.stream.reset();
    }
    return result;
  });
}

void initClass(GstElementClass* elementClass, const ElementInfo& info) {
  elementClass->change_state = changeState;
  gst_element_class_set_static_metadata(elementClass, info.title, info.classification,
                                        info.description, "The gst-cudadsp contributors");
  addPadTemplate(elementClass, "sink", GST_PAD_SINK, templateCaps(info.inputs));
  addPadTemplate(elementClass, "src", GST_PAD_SRC, templateCaps(info.outputs));
  addStatsProperty(elementClass, static_cast<guint>(info.properties.size()) + 1);
  if (info.addSignals != nullptr) info.addSignals(G_TYPE_FROM_CLASS(elementClass));
}

Parts* create(GstElement* self, GstElementClass* elementClass, const ElementInfo& info) {
  auto* parts = new Parts(self, info);
  parts->sinkPad = addPad(self, elementClass, "sink", {chain, sinkEvent, sinkQuery});
  parts->srcPad = addPad(self, elementClass, "src", {.event = srcEvent, .query = srcQuery});
  return parts;
}

}  // namespace

std::unique_ptr<Outlet> Element::makeOutlet(GstPad* srcPad, SharedState& shared) {
  return std::make_unique<Outlet>(srcPad, shared);
}

bool Element::changesAreWaiting() const { return partsOf(owner_).shared.hasChanges(); }

void Element::publish(std::string_view name, Settings::Value value) const {
  partsOf(owner_).shared.publish(name, std::move(value));
}

Owned<GstBuffer> Element::copyToBuffer(const void* data, std::size_t bytes) const {
  return partsOf(owner_).stream->processor().copyToBuffer(data, bytes);
}

const std::shared_ptr<Link>& Element::link() const {
  return partsOf(owner_).stream->processor().link();
}

void Element::pushEvent(Owned<GstEvent> event) const {
  partsOf(owner_).stream->pushEvent(std::move(event));
}

std::unique_ptr<Operator> makeOperatorOf(GstElement* owner, Queue& queue,
                                         const StreamFormat& input) {
  const Parts& parts = partsOf(owner);
  const Settings settings = parts.shared.settings();
  settings.checkRanges();
  parts.element->start(settings);
  const Owned<GstCaps> outputs = templateCaps(parts.info.outputs);
  return parts.element->makeOperator({queue, input, settings, outputs.get(),
                                      parts.element->fixateOutput(input, settings, outputs.get())});
}

bool registerElement(GstPlugin* plugin, ElementInfo info) {
  info.properties.insert(info.properties.end(), {kBackend, kCudaDeviceId, kMinBlock});
  const auto* kept = new ElementInfo(std::move(info));  // a type lives as long as the process
  return Type::add(
      plugin,
      {kept->name, concat("GstCudaDsp", kept->typeName), GST_TYPE_ELEMENT, kept->properties,
       [kept](GstElementClass* own) { initClass(own, *kept); },
       [kept](GstElement* self, GstElementClass* own) { return create(self, own, *kept); }});
}

}  // namespace cudadsp::gst
