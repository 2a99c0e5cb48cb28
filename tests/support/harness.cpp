#include "tests/support/harness.h"

#include <gtest/gtest.h>

#include <sstream>

#include "plugins/base/timeline.h"
#include "plugins/common/memory.h"

namespace cudadsp::test {
namespace {

std::string withBackend(const std::string& description, const std::string& backend) {
  std::istringstream words(description);
  std::string result;
  for (std::string word; std::getline(words, word, ' ');) {
    const bool isOurs = word.starts_with("cuda") && word.find('=') == std::string::npos;
    result += isOurs ? concat(word, " backend=", backend, " ") : word + " ";
  }
  return result;
}

std::string textsOf(const std::vector<Owned<GstMessage>>& messages) {
  std::string texts;
  for (const auto& message : messages) {
    GError* error = nullptr;
    (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR
         ? gst_message_parse_error
         : gst_message_parse_warning)(message.get(), &error, nullptr);
    texts += concat(Owned<GError>(error)->message, "\n");
  }
  return texts;
}

StoredFormat formatOf(const std::string& caps) {
  return gst::parseCaps(Owned<GstCaps>(gst_caps_from_string(caps.c_str())).get());
}

}  // namespace

std::uint64_t statOf(GstElement* element, const std::string& field) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  guint64 value = 0;
  EXPECT_TRUE(gst_structure_get_uint64(Owned<GstStructure>(stats).get(), field.c_str(), &value));
  return value;
}

GstEvent* segmentEvent(GstFormat format, guint64 start) {
  GstSegment segment;
  gst_segment_init(&segment, format);
  segment.start = segment.time = segment.position = start;
  return gst_event_new_segment(&segment);
}

std::string audioCaps(int rate, int channels, const std::string& format) {
  return concat("audio/x-raw,layout=interleaved,format=", format, ",rate=", rate,
                ",channels=", channels);
}

std::string iqCaps(int rate, int channels, const std::string& format) {
  return concat("application/x-iq,format=", format, ",rate=", rate, ",channels=", channels);
}

Owned<GstBuffer> makeBuffer(const Bytes& bytes, GstClockTime time) {
  Owned<GstBuffer> buffer(bytes.empty() ? gst_buffer_new()
                                        : gst_buffer_new_memdup(bytes.data(), bytes.size()));
  buffer->pts = time;
  return buffer;
}

Bytes bytesOf(GstBuffer* buffer) {
  const gst::ReadMapping mapping(buffer);
  return {mapping.bytes().begin(), mapping.bytes().end()};
}

// Built by hand, since GstHarness would start the elements before they have a bus, and assert that
// they start.
Harness::Harness(const std::string& description, const std::string& backend,
                 const std::string& caps)
    : bus_(gst_bus_new()), harness_(gst_harness_new_empty()) {
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_bin_from_description(withBackend(description, backend).c_str(), TRUE, &error);
  if (error != nullptr) throw Error(Owned<GError>(error)->message);
  const Owned<GstElement> bin(GST_ELEMENT(gst_object_ref_sink(parsed)));
  gst_element_set_bus(bin.get(), bus_.get());
  if (gst_element_set_state(bin.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE) {
    gst_element_set_state(bin.get(), GST_STATE_NULL);
    return;
  }
  static GstStaticPadTemplate source =
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  static GstStaticPadTemplate sink =
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  gst_harness_add_element_full(raw(), bin.get(), &source, "sink", &sink, "src");
  if (!caps.empty()) setCaps(caps);
}

bool Harness::started() const { return harness_->element != nullptr; }

GstElement* Harness::element(const std::string& factory) const {
  GstElement* first = nullptr;
  // A bin lists its newest child first.
  for (const GList* child = GST_BIN_CHILDREN(harness_->element); child != nullptr;
       child = child->next) {
    auto* candidate = GST_ELEMENT(child->data);
    if (factory == GST_OBJECT_NAME(gst_element_get_factory(candidate))) first = candidate;
  }
  if (first == nullptr) throw Error("the harness holds no ", factory);
  return first;
}

void Harness::set(const std::string& factory, const std::string& property,
                  const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(element(factory)), property.c_str(), value.c_str());
}

std::uint64_t Harness::stat(const std::string& factory, const std::string& field) const {
  return statOf(element(factory), field);
}

void Harness::setCaps(const std::string& caps) {
  if (framesPushed_ > 0) anchor_ += gst::durationOf(framesPushed_, formatOf(caps_).stream);
  framesPushed_ = 0;
  const Owned<GstCaps> parsed(gst_caps_from_string(caps.c_str()));
  send(gst_event_new_caps(parsed.get()));
  if (caps_.empty()) send(segmentEvent(GST_FORMAT_TIME, 0));
  caps_ = caps;
}

GstFlowReturn Harness::push(const Signal& signal, const Cuts& cuts) {
  if (!started()) return GST_FLOW_ERROR;
  const StreamFormat format = formatOf(caps_).stream;
  const Bytes bytes = encode(signal, format.type);
  const auto frameBytes = static_cast<std::int64_t>(format.frameBytes());
  GstFlowReturn flow = GST_FLOW_OK;
  forEachPiece(std::ssize(bytes) / frameBytes, cuts, [&](auto first, auto count) {
    if (flow != GST_FLOW_OK) return;
    const auto begin = bytes.begin() + first * frameBytes;
    flow = push(makeBuffer({begin, begin + count * frameBytes},
                           anchor_ + gst::durationOf(framesPushed_, format)));
    framesPushed_ += count;
  });
  return flow;
}

GstFlowReturn Harness::push(Owned<GstBuffer> buffer) const {
  return started() ? gst_harness_push(raw(), buffer.release()) : GST_FLOW_ERROR;
}

void Harness::send(GstEvent* event) const {
  Owned<GstEvent> owned(event);
  if (started()) gst_harness_push_event(raw(), owned.release());
}

void Harness::endStream() const { send(gst_event_new_eos()); }

void Harness::seek(GstClockTime time) {
  send(gst_event_new_flush_start());
  send(gst_event_new_flush_stop(TRUE));
  send(segmentEvent(GST_FORMAT_TIME, time));
  anchor_ = time;
  framesPushed_ = 0;
}

bool Harness::restart(GstState state) {
  gst_element_set_state(raw()->element, state);
  for (GstPad* pad : {raw()->srcpad, raw()->sinkpad}) {
    gst_pad_set_active(pad, FALSE);
    gst_pad_set_active(pad, TRUE);
  }
  if (gst_element_set_state(raw()->element, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    return false;
  }
  send(gst_event_new_stream_start("again"));
  anchor_ = 0;
  framesPushed_ = 0;
  setCaps(std::exchange(caps_, ""));
  return true;
}

std::vector<Owned<GstBuffer>> Harness::pullBuffers() const {
  std::vector<Owned<GstBuffer>> buffers;
  while (GstBuffer* buffer = gst_harness_try_pull(raw())) buffers.emplace_back(buffer);
  return buffers;
}

Signal Harness::pull() const {
  Bytes all;
  for (const auto& buffer : pullBuffers()) {
    const Bytes bytes = bytesOf(buffer.get());
    all.insert(all.end(), bytes.begin(), bytes.end());
  }
  return all.empty() ? Signal() : decode(all, outputFormat().stream.type);
}

std::vector<Owned<GstEvent>> Harness::pullEvents(GstEventType type) const {
  std::vector<Owned<GstEvent>> events;
  while (Owned<GstEvent> event{gst_harness_try_pull_event(raw())}) {
    if (GST_EVENT_TYPE(event.get()) == type) events.push_back(std::move(event));
  }
  return events;
}

Signal Harness::runWhole(const Signal& signal, const Cuts& cuts) {
  EXPECT_EQ(push(signal, cuts), GST_FLOW_OK) << errors();
  endStream();
  return pull();
}

StoredFormat Harness::outputFormat() const {
  const Owned<GstCaps> caps(started() ? gst_pad_get_current_caps(harness_->sinkpad) : nullptr);
  if (!caps) throw Error("no caps have come out");
  return gst::parseCaps(caps.get());
}

GstClockTime Harness::latency() const { return gst_harness_query_latency(raw()); }

std::vector<Owned<GstMessage>> Harness::messages(GstMessageType type) {
  while (GstMessage* message = gst_bus_pop(bus_.get())) messages_.emplace_back(message);
  std::vector<Owned<GstMessage>> wanted;
  for (auto& message : messages_) {
    if (GST_MESSAGE_TYPE(message.get()) == type) wanted.push_back(std::move(message));
  }
  std::erase(messages_, nullptr);
  return wanted;
}

std::string Harness::errors() { return textsOf(messages(GST_MESSAGE_ERROR)); }

std::string Harness::warnings() { return textsOf(messages(GST_MESSAGE_WARNING)); }

void Harness::dropMessages() {
  gst_bus_set_flushing(bus_.get(), TRUE);
  gst_bus_set_flushing(bus_.get(), FALSE);
  messages_.clear();
}

// GstHarness insists on holding the last reference to its element, and messages hold some.
Harness::~Harness() {
  dropMessages();
  gst_bus_set_flushing(bus_.get(), TRUE);
}

Watch::Watch(const Harness& harness, std::function<void(GstBuffer*)> visit)
    : visit_(std::move(visit)), pad_(gst_element_get_static_pad(harness.raw()->element, "src")) {
  const auto show = [](GstPad*, GstPadProbeInfo* info, gpointer self) {
    static_cast<Watch*>(self)->visit_(gst_pad_probe_info_get_buffer(info));
    return GST_PAD_PROBE_OK;
  };
  probe_ = gst_pad_add_probe(pad_.get(), GST_PAD_PROBE_TYPE_BUFFER, show, this, nullptr);
  gst_harness_set_drop_buffers(harness.raw(), TRUE);
}

std::string errorFrom(const std::string& description, const std::string& backend,
                      const std::string& caps) {
  Harness harness(description, backend, caps);
  static_cast<void>(harness.push(makeBuffer(Bytes(4096), 0)));
  return harness.errors();
}

}  // namespace cudadsp::test
