// Real elements between two pads: host buffers go in, and output counts once it can be read.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <span>
#include <vector>

#include "benchmarks/native/entry.h"

namespace cudadsp::bench {

using gst::Owned;

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Received {
  bool readsEach = true;
  Owned<GstBuffer> last;
  double readableAt = 0;
  std::int64_t bytes = 0;
  std::promise<void> ended;
  std::function<void()> afterEach;

  bool readLast() {
    GstMapInfo map;
    if (gst_buffer_map(last.get(), &map, GST_MAP_READ) == FALSE) return false;
    readableAt = now();
    gst_buffer_unmap(last.get(), &map);
    return true;
  }
};

inline Received& receivedBy(GstPad* pad) {
  return *static_cast<Received*>(gst_pad_get_element_private(pad));
}

inline GstFlowReturn receive(GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
  Received& received = receivedBy(pad);
  received.last.reset(buffer);
  received.bytes += static_cast<std::int64_t>(gst_buffer_get_size(buffer));
  if (received.readsEach && !received.readLast()) return GST_FLOW_ERROR;
  if (received.afterEach) received.afterEach();
  return GST_FLOW_OK;
}

inline gboolean receiveEvent(GstPad* pad, GstObject* /*parent*/, GstEvent* event) {
  if (GST_EVENT_TYPE(Owned<GstEvent>(event).get()) == GST_EVENT_EOS)
    receivedBy(pad).ended.set_value();
  return TRUE;
}

class Rig {
 public:
  Rig(const char* description, Received& received)
      : elements_(parseElements(description)),
        bus_(gst_bus_new()),
        source_(GST_PAD(gst_object_ref_sink(gst_pad_new("source", GST_PAD_SRC)))),
        sink_(GST_PAD(gst_object_ref_sink(gst_pad_new("sink", GST_PAD_SINK)))) {
    gst_element_set_bus(elements_.get(), bus_.get());
    gst_pad_set_element_private(sink_.get(), &received);
    gst_pad_set_chain_function(sink_.get(), receive);
    gst_pad_set_event_function(sink_.get(), receiveEvent);
    gst_pad_link(source_.get(), padOf("sink").get());
    gst_pad_link(padOf("src").get(), sink_.get());
    gst_pad_set_active(source_.get(), TRUE);
    gst_pad_set_active(sink_.get(), TRUE);
    gst_element_set_state(elements_.get(), GST_STATE_PLAYING);
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    gst_element_set_state(elements_.get(), GST_STATE_NULL);
    gst_bus_set_flushing(bus_.get(), TRUE);
  }

  void actAsALiveSource() const {
    gst_pad_set_query_function(source_.get(), [](GstPad* pad, GstObject* parent, GstQuery* query) {
      if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return gst_pad_query_default(pad, parent, query);
      gst_query_set_latency(query, TRUE, 0, GST_CLOCK_TIME_NONE);
      return gboolean{TRUE};
    });
  }

  // Empties the bus, as an application would, and counts the elements' own messages.
  [[nodiscard]] std::int64_t takeMessages() const {
    std::int64_t count = 0;
    while (Owned<GstMessage>(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ELEMENT))) ++count;
    return count;
  }

  void begin(GstCaps* caps) const {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    send(gst_event_new_stream_start("benchmark"));
    send(gst_event_new_caps(caps));
    send(gst_event_new_segment(&segment));
  }

  void send(GstEvent* event) const { gst_pad_push_event(source_.get(), event); }

  void push(GstBuffer* buffer) const {
    if (gst_pad_push(source_.get(), gst_buffer_ref(buffer)) != GST_FLOW_OK) throw failure();
  }

  [[nodiscard]] Owned<GstAllocator> offeredAllocator(GstCaps* caps) const {
    const Owned<GstQuery> query(gst_query_new_allocation(caps, FALSE));
    GstAllocator* allocator = nullptr;
    if (gst_pad_peer_query(source_.get(), query.get()) != FALSE &&
        gst_query_get_n_allocation_params(query.get()) > 0) {
      gst_query_parse_nth_allocation_param(query.get(), 0, &allocator, nullptr);
    }
    return Owned<GstAllocator>(allocator);
  }

  [[nodiscard]] Error failure() const {
    const Owned<GstMessage> message(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR));
    if (!message) return Error("the pipeline stopped without an error");
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    return Error(Owned<GError>(error)->message);
  }

 private:
  [[nodiscard]] Owned<GstPad> padOf(const char* name) const {
    return Owned<GstPad>(gst_element_get_static_pad(elements_.get(), name));
  }

  Owned<GstElement> elements_;
  Owned<GstBus> bus_;
  Owned<GstPad> source_;
  Owned<GstPad> sink_;
};

inline std::vector<Owned<GstBuffer>> makeInputs(std::span<const std::byte> bytes, std::size_t size,
                                                GstAllocator* allocator) {
  std::vector<Owned<GstBuffer>> inputs;
  for (std::size_t at = 0; at + size <= bytes.size(); at += size) {
    inputs.emplace_back(gst_buffer_new_allocate(allocator, size, nullptr));
    gst_buffer_fill(inputs.back().get(), 0, &bytes[at], size);
  }
  return inputs;
}

// As a source's next write would. A buffer of ours that is pushed unchanged is not uploaded again.
inline void markRefilled(GstBuffer* buffer) {
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  GstMapInfo map;
  if (gst_memory_map(memory, &map, GST_MAP_WRITE) == FALSE) throw Error("an input is still in use");
  gst_memory_unmap(memory, &map);
}

}  // namespace cudadsp::bench
