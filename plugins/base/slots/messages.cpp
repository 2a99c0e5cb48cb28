#include "plugins/base/slots/messages.h"

#include <utility>

namespace cudadsp::gst {
namespace {

constexpr const char* kChangesName = "cudadsp-batch-changes";
constexpr const char* kFlushName = "cudadsp-batch-flush";
constexpr const char* kRestartName = "cudadsp-batch-restart";
constexpr const char* kLongerDrainName = "cudadsp-batch-longer-drain";
constexpr const char* kSurveyName = "cudadsp-batch-survey";
constexpr const char* kSourceName = "cudadsp-batch-source";
constexpr const char* kField = "content";

using Content = std::shared_ptr<const void>;

// It has no form as text, so no address can come from another process.
GType contentType() {
  static const GType type = g_boxed_type_register_static(
      "GstCudaDspBatchContent",
      [](gpointer content) -> gpointer { return new Content(*static_cast<Content*>(content)); },
      [](gpointer content) { delete static_cast<Content*>(content); });
  return type;
}

GstStructure* holding(const char* name, const Content& content) {
  return gst_structure_new(name, kField, contentType(), &content, nullptr);
}

template <class T>
T* contentOf(const GstStructure* structure, const char* name) {
  if (structure == nullptr || gst_structure_has_name(structure, name) == FALSE) return nullptr;
  const GValue* value = gst_structure_get_value(structure, kField);
  if (value == nullptr || G_VALUE_TYPE(value) != contentType()) return nullptr;
  return static_cast<T*>(const_cast<void*>(static_cast<Content*>(g_value_get_boxed(value))->get()));
}

void ask(GstPad* pad, int flags, const char* name, void* question) {
  const auto type = static_cast<GstQueryType>(GST_QUERY_CUSTOM | flags);
  const Owned<GstQuery> query(gst_query_new_custom(type, holding(name, {Content(), question})));
  gst_pad_peer_query(pad, query.get());
}

}  // namespace

std::uint64_t nextMoment() {
  static std::atomic<std::uint64_t> moments = 0;
  return ++moments;
}

Owned<GstEvent> BatchChanges::toEvent() && {
  return Owned<GstEvent>(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM,
      holding(kChangesName, std::make_shared<BatchChanges>(std::move(*this)))));
}

const BatchChanges* BatchChanges::in(GstEvent* event) {
  return contentOf<BatchChanges>(gst_event_get_structure(event), kChangesName);
}

Owned<GstEvent> SlotFlush::toEvent() && {
  return Owned<GstEvent>(
      gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM_OOB,
                           holding(kFlushName, std::make_shared<SlotFlush>(std::move(*this)))));
}

const SlotFlush* SlotFlush::in(GstEvent* event) {
  return contentOf<SlotFlush>(gst_event_get_structure(event), kFlushName);
}

void Survey::askPeerOf(GstPad* srcPad) {
  ask(srcPad, GST_QUERY_TYPE_SERIALIZED, kSurveyName, this);
}

Survey* Survey::in(GstQuery* query) {
  return contentOf<Survey>(gst_query_get_structure(query), kSurveyName);
}

Owned<GstEvent> makeBatchRestartEvent() {
  return Owned<GstEvent>(
      gst_event_new_custom(GST_EVENT_CUSTOM_UPSTREAM, gst_structure_new_empty(kRestartName)));
}

bool isBatchRestart(GstEvent* event) { return gst_event_has_name(event, kRestartName) != FALSE; }

Owned<GstEvent> makeLongerDrainEvent(GstClockTime extra) {
  return Owned<GstEvent>(gst_event_new_custom(
      GST_EVENT_CUSTOM_UPSTREAM,
      gst_structure_new(kLongerDrainName, kField, G_TYPE_UINT64, extra, nullptr)));
}

std::optional<GstClockTime> longerDrainIn(GstEvent* event) {
  GstClockTime extra = 0;
  if (gst_event_has_name(event, kLongerDrainName) == FALSE ||
      gst_structure_get_uint64(gst_event_get_structure(event), kField, &extra) == FALSE) {
    return std::nullopt;
  }
  return extra;
}

void SlotSource::askPeerOf(GstPad* sinkPad) { ask(sinkPad, 0, kSourceName, this); }

SlotSource* SlotSource::in(GstQuery* query) {
  return contentOf<SlotSource>(gst_query_get_structure(query), kSourceName);
}

}  // namespace cudadsp::gst
