#include "plugins/elements/batch/pads.h"

#include <gst/base/gstbasesink.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "plugins/base/element_type.h"
#include "plugins/base/neighbours.h"
#include "plugins/base/pads.h"
#include "plugins/common/caps.h"

namespace cudadsp::gst::batch {
namespace {

constexpr std::chrono::seconds kLongestWaitForEos{10};

// A file, for one, would be emptied.
bool forgetsNothingInAFlush(GstElement* sink) {
  const auto has = [&](const char* property) {
    return g_object_class_find_property(G_OBJECT_GET_CLASS(sink), property) != nullptr;
  };
  return has("wait-on-eos") || has("signal-handoffs");
}

bool hasHadEos(const Owned<GstPad>& pad) {
  return Owned<GstEvent>(gst_pad_get_sticky_event(pad.get(), GST_EVENT_EOS, 0)) != nullptr;
}

}  // namespace

Owned<GstCaps> streamCaps() {
  static GstCaps* const caps = [] {
    constexpr std::array kKinds{StreamKind::Audio, StreamKind::Iq, StreamKind::Spectrum};
    GstCaps* all = gst_caps_make_writable(templateCaps(kKinds).release());
    for (guint index = 0; index < gst_caps_get_size(all); ++index) {
      GstStructure* structure = gst_caps_get_structure(all, index);
      if (gst_structure_has_field(structure, "layout") != FALSE) {
        gst_structure_set(structure, "layout", G_TYPE_STRING, "interleaved", nullptr);
      }
    }
    GST_MINI_OBJECT_FLAG_SET(all, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    return all;
  }();
  return Owned<GstCaps>(gst_caps_ref(caps));
}

void addPadTemplates(GstElementClass* elementClass, GstPadDirection direction,
                     const char* requested) {
  gst_element_class_add_pad_template(
      elementClass,
      gst_pad_template_new(requested, direction, GST_PAD_REQUEST, streamCaps().get()));
  const bool takes = direction == GST_PAD_SINK;
  addPadTemplate(elementClass, takes ? "src" : "sink", takes ? GST_PAD_SRC : GST_PAD_SINK,
                 streamCaps());
}

Owned<GstCaps> peerCapsOfAnyWidth(GstPad* pad) {
  const Owned<GstCaps> caps(gst_caps_make_writable(gst_pad_peer_query_caps(pad, nullptr)));
  for (guint index = 0; index < gst_caps_get_size(caps.get()); ++index) {
    gst_structure_remove_fields(gst_caps_get_structure(caps.get(), index), "channels",
                                "channel-mask", nullptr);
  }
  return Owned<GstCaps>(
      gst_caps_intersect_full(caps.get(), streamCaps().get(), GST_CAPS_INTERSECT_FIRST));
}

void answerCapsQuery(GstQuery* query, const GstCaps* caps) {
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  const bool suits = filter != nullptr ? gst_caps_can_intersect(filter, caps) != FALSE
                                       : gst_caps_is_empty(caps) == FALSE;
  Owned<GstCaps> answer =
      suits ? Owned<GstCaps>(gst_caps_ref(const_cast<GstCaps*>(caps))) : streamCaps();
  if (filter != nullptr) {
    answer.reset(gst_caps_intersect_full(filter, answer.get(), GST_CAPS_INTERSECT_FIRST));
  }
  gst_query_set_caps_result(query, answer.get());
}

GstIterator* iteratorOf(GstPad* pad) {
  if (pad == nullptr) return gst_iterator_new_single(GST_TYPE_PAD, nullptr);
  GValue value = G_VALUE_INIT;
  g_value_set_object(g_value_init(&value, GST_TYPE_PAD), pad);
  GstIterator* iterator = gst_iterator_new_single(GST_TYPE_PAD, &value);
  g_value_unset(&value);
  return iterator;
}

bool mayReopenSinks(GstPad* srcPad, bool hadData) {
  bool loses = false;
  std::vector<Owned<GstPad>> ends;
  walkFrom(srcPad, [&](GstElement* element, GstPad* pad) {
    const bool isSink = GST_IS_BASE_SINK(element);
    const bool splits = G_OBJECT_TYPE(element) == g_type_from_name(kUnbatchType);
    loses |= hadData && isSink && !forgetsNothingInAFlush(element);
    if (isSink || splits) ends.emplace_back(static_cast<GstPad*>(gst_object_ref(pad)));
    return !isSink && !splits;
  });
  if (loses) return false;
  const auto limit = std::chrono::steady_clock::now() + kLongestWaitForEos;
  while (!std::ranges::all_of(ends, hasHadEos)) {
    if (isFlushing(srcPad) || std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void reopenSinks(GstPad* srcPad) {
  gst_pad_push_event(srcPad, gst_event_new_flush_start());
  gst_pad_push_event(srcPad, gst_event_new_flush_stop(FALSE));
}

}  // namespace cudadsp::gst::batch
