#include "tests/elements/batch_rig.h"

#include <gtest/gtest.h>

#include <chrono>
#include <sstream>

#include "plugins/base/timeline.h"

namespace cudadsp::test {
namespace {

Call& callOf(GstPad* pad) { return *static_cast<Call*>(gst_pad_get_element_private(pad)); }

Owned<GstPad> makePad(GstPadDirection direction, Call* call) {
  Owned<GstPad> pad(GST_PAD(gst_object_ref_sink(gst_pad_new(nullptr, direction))));
  gst_pad_set_element_private(pad.get(), call);
  return pad;
}

}  // namespace

const std::vector<Subject>& batchedSubjects() {
  using enum Subject::Feed;
  static const std::vector<Subject> subjects{
      {"cudasosfilter type=highpass cutoff=80 ! cudamelspectrogram fft-size=400 hop=160 bands=8 "
       "pad-mode=zeros",
       Audio, 1},
      {"cudasosfilter type=lowpass cutoff=900", Audio, 2},
      {"cudafirfilter taps=1,.5,-.25,.7,.2,.1,.3 interpolation=3 decimation=2 ! queue ! "
       "cudastft fft-size=64 hop=25 center=false",
       Audio, 1},
      {"cudastft fft-size=256 hop=100 pad-mode=zeros ! cudaspectrummask ! queue ! cudaistft", Audio,
       2},
      {"cudafirfilter interpolation=3 decimation=4 ! cudafirfilter taps=.5,.4,.3,.2,.1", Audio, 1},
      {"cudafirfilter decimation=4 frequency-offset=701", Iq, 1},
      {"cudademod deviation=4000 deemphasis=750 ! cudafirfilter decimation=2", Iq, 2},
      {"cudademod mode=iq ! cudafft size=50 ! cudafft inverse=true", Iq, 1},
      {"cudafirfilter type=lowpass cutoff=1000 transition=50", Audio, 1},
      {"cudastft fft-size=32 hop=24 window=hamming center=false ! cudaistft", Iq, 1},
      {"cudaresample rate=11025 ! cudaresample rate=700 quality=medium", Audio, 1},
      {"cudaresample rate=16000 ! cudamelspectrogram preset=kaldi bands=10 output=power", Audio, 1},
      {"cudafirfilter delays=2.5 ! cudaresample rate=8001", Iq, 1},
      {"cudafirfilter decimation=2 ! cudasosfilter type=lowpass cutoff=90 start=steady", Audio, 1},
      {"cudaspectrummask gains=1,2,3 ! cudaistft", Spectrum, 2},
      {"cudasosfilter type=highpass cutoff=500 min-block=300 ! cudastft fft-size=30 hop=41", Iq, 1},
      {"cudamelspectrogram preset=nemo model-rate=0 bands=8 output=power", Audio, 2},
      {"cudastft fft-size=64 hop=20 pad-mode=zeros output=power average=7", Audio, 1},
      {"cudastft fft-size=32 hop=40 center=false output=magnitude average=3 average-mode=max", Iq,
       1},
      {"cudasosfilter type=lowpass cutoff=40 start=steady ! cudasosfilter type=highpass "
       "cutoff=2000 ! cudafft size=50",
       Audio, 1},
  };
  return subjects;
}

Rig::Rig(const std::string& description, const std::string& backend) {
  std::istringstream words(description);
  std::string text;
  for (std::string word; words >> word;) {
    text += word.starts_with("cuda") ? concat(word, " backend=", backend, " ") : word + " ";
  }
  GError* error = nullptr;
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(text.c_str(), &error))));
  if (error != nullptr) throw Error(Owned<GError>(error)->message);
  gst_element_set_state(pipeline(), GST_STATE_PLAYING);
}

Rig::~Rig() { gst_element_set_state(pipeline(), GST_STATE_NULL); }

std::string Rig::around(const std::string& chain, const std::string& batchSettings,
                        const std::string& unbatchSettings) {
  return concat("cudabatch name=in ", batchSettings, " ! ", chain, " ! cudaunbatch name=out ",
                unbatchSettings);
}

GstElement* Rig::element(const char* name) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(pipeline()), name);
  if (found != nullptr) gst_object_unref(found);  // the pipeline keeps it
  return found;
}

std::string Rig::messages(GstMessageType type) const {
  const Owned<GstBus> bus(gst_element_get_bus(pipeline()));
  std::string texts;
  while (const Owned<GstMessage> message{gst_bus_pop_filtered(bus.get(), type)}) {
    GError* error = nullptr;
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
        message.get(), &error, nullptr);
    texts += concat(Owned<GError>(error)->message, "\n");
  }
  return texts;
}

Call::Call(const Rig& rig, int slot, const std::string& caps, bool isLive)
    : batch_(rig.element("in")), unbatch_(rig.element("out")), isLive_(isLive) {
  GstPad* output = unbatch_ != nullptr
                       ? gst_element_request_pad_simple(unbatch_, concat("src_", slot).c_str())
                       : nullptr;
  connect(gst_element_request_pad_simple(batch_, concat("sink_", slot).c_str()), output, caps);
}

Call::Call(const Rig& alone, const std::string& caps) {
  connect(gst_element_get_static_pad(alone.element("first"), "sink"),
          gst_element_get_static_pad(alone.element("last"), "src"), caps);
}

void Call::connect(GstPad* input, GstPad* output, const std::string& caps) {
  input_.reset(input);
  output_.reset(output);
  source_ = makePad(GST_PAD_SRC, this);
  sink_ = makePad(GST_PAD_SINK, this);
  gst_pad_set_query_function(
      source_.get(), [](GstPad* pad, GstObject*, GstQuery* query) -> gboolean {
        if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
          return gst_pad_query_default(pad, nullptr, query);
        gst_query_set_latency(query, callOf(pad).isLive_, 0, GST_CLOCK_TIME_NONE);
        return TRUE;
      });
  gst_pad_set_query_function(sink_.get(), [](GstPad* pad, GstObject*, GstQuery* query) -> gboolean {
    if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
      gst_query_set_accept_caps_result(query, TRUE);
      return TRUE;
    }
    // Any caps will do, and not only those that it has.
    return GST_QUERY_TYPE(query) != GST_QUERY_CAPS && gst_pad_query_default(pad, nullptr, query);
  });
  gst_pad_set_chain_function(sink_.get(), [](GstPad* pad, GstObject*, GstBuffer* buffer) {
    return callOf(pad).take(Owned<GstBuffer>(buffer).get());
  });
  gst_pad_set_event_function(sink_.get(), [](GstPad* pad, GstObject*, GstEvent* event) -> gboolean {
    callOf(pad).take(Owned<GstEvent>(event).get());
    return TRUE;
  });
  gst_pad_set_active(source_.get(), TRUE);
  gst_pad_set_active(sink_.get(), TRUE);
  if (output != nullptr) gst_pad_link_full(output, sink_.get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(source_.get(), input, GST_PAD_LINK_CHECK_NOTHING);
  send(gst_event_new_stream_start("call"));
  send(gst_event_new_caps(Owned<GstCaps>(gst_caps_from_string(caps.c_str())).get()));
  send(segmentEvent(GST_FORMAT_TIME, 0));
}

Call::~Call() {
  block(false);
  hangUp();
  gst_pad_set_active(sink_.get(), FALSE);
  if (unbatch_ != nullptr) gst_element_release_request_pad(unbatch_, output_.get());
  gst_pad_set_active(source_.get(), FALSE);
}

void Call::hangUp() {
  if (batch_ != nullptr)
    gst_element_release_request_pad(std::exchange(batch_, nullptr), input_.get());
}

GstFlowReturn Call::push(Owned<GstBuffer> buffer) const {
  return gst_pad_push(source_.get(), buffer.release());
}

void Call::send(GstEvent* event) const { gst_pad_push_event(source_.get(), event); }

void Call::block(bool blocks) {
  const std::scoped_lock lock(mutex_);
  blocks_ = blocks;
  changed_.notify_all();
}

void Call::failWith(GstFlowReturn flow) {
  const std::scoped_lock lock(mutex_);
  flow_ = flow;
}

GstFlowReturn Call::take(GstBuffer* buffer) {
  Bytes bytes;
  if (!errorOf([&] { bytes = bytesOf(buffer); }).empty()) return GST_FLOW_ERROR;
  std::unique_lock lock(mutex_);
  Recording& recording = recordings_.back();
  if (buffer->offset == 0) {
    EXPECT_TRUE(GST_BUFFER_IS_DISCONT(buffer));
    recording.runs.push_back(recording.times.size());
  }
  recording.caps = caps_;
  recording.bytes.insert(recording.bytes.end(), bytes.begin(), bytes.end());
  const GstClockTime start = gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, buffer->pts);
  for (std::size_t frame = 0; frame < bytes.size() / format_.frameBytes(); ++frame) {
    recording.times.push_back(start +
                              gst::durationOf(static_cast<std::int64_t>(frame), format_.stream));
  }
  changed_.notify_all();
  changed_.wait(lock, [&] { return !blocks_; });
  return flow_;
}

void Call::take(GstEvent* event) {
  const std::scoped_lock lock(mutex_);
  GstCaps* caps = nullptr;
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps(event, &caps);
      caps_ = gst::toString(caps);
      format_ = gst::parseCaps(caps);
      break;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment(event, &segment_);
      break;
    case GST_EVENT_FLUSH_START:
      blocks_ = false;
      break;
    case GST_EVENT_FLUSH_STOP:
      recordings_.emplace_back();
      hasEnded_ = false;
      break;
    case GST_EVENT_EOS:
      hasEnded_ = true;
      break;
    default:
      if (gst_event_has_name(event, "cudadsp-end-run") != FALSE) {
        recordings_.back().events += concat(" end-run@", recordings_.back().times.size());
      }
  }
  changed_.notify_all();
}

void Call::await(const std::function<bool()>& isDone) {
  std::unique_lock lock(mutex_);
  EXPECT_TRUE(changed_.wait_for(lock, std::chrono::seconds(60), isDone)) << "the stream hangs";
}

bool Call::hasEnded() {
  const std::scoped_lock lock(mutex_);
  return hasEnded_;
}

void Call::awaitEnd() {
  await([&] { return hasEnded_; });
}

void Call::awaitFrames(std::size_t frames) {
  await([&] { return recordings_.back().times.size() >= frames; });
}

void Call::awaitFrameAt(GstClockTime time) {
  await([&] {
    const std::vector<GstClockTime>& times = recordings_.back().times;
    return !times.empty() && times.back() + gst::durationOf(1, format_.stream) > time;
  });
}

GstClockTime Call::latency() const {
  const Owned<GstQuery> query(gst_query_new_latency());
  EXPECT_TRUE(gst_pad_peer_query(sink_.get(), query.get()));
  GstClockTime least = 0;
  gst_query_parse_latency(query.get(), nullptr, &least, nullptr);
  return least;
}

std::vector<Recording> Call::recordings() {
  const std::scoped_lock lock(mutex_);
  return recordings_;
}

std::vector<Owned<GstBuffer>> buffersOf(const Subject& subject, int rate, const Signal& signal,
                                        const Cuts& cuts, GstClockTime start) {
  const Bytes bytes = encode(signal, subject.inputType());
  std::vector<Owned<GstBuffer>> buffers;
  forEachPiece(std::ssize(bytes) / subject.frameBytes(), cuts, [&](auto first, auto frames) {
    const auto from = bytes.begin() + first * subject.frameBytes();
    buffers.push_back(makeBuffer({from, from + frames * subject.frameBytes()},
                                 start + first * GST_SECOND / rate));
  });
  return buffers;
}

Recording recordAlone(const Subject& subject, int rate,
                      const std::vector<Owned<GstBuffer>>& buffers) {
  const Rig rig(aloneOf(subject), "cpu");
  Call call(rig, subject.caps(rate));
  for (const auto& buffer : buffers) call.push(Owned<GstBuffer>(gst_buffer_ref(buffer.get())));
  call.send(gst_event_new_eos());
  call.awaitEnd();
  return call.recording();
}

std::string aloneOf(const Subject& subject) {
  std::string chain = subject.description;
  // Without a thread, all that can come out before a flush has.
  if (const auto queue = chain.find("queue"); queue != std::string::npos) {
    chain.replace(queue, 5, "identity");
  }
  return concat("identity name=first ! ", chain, " ! identity name=last");
}

void expectSame(const Recording& actual, const Recording& expected, bool mayBeCutShort) {
  const std::size_t frames = std::min(actual.times.size(), expected.times.size());
  if (!mayBeCutShort) {
    EXPECT_EQ(actual.runs, expected.runs);
    EXPECT_EQ(actual.events, expected.events);
    ASSERT_EQ(actual.times.size(), expected.times.size());
  }
  if (frames == 0) return;
  EXPECT_EQ(actual.caps, expected.caps);
  for (std::size_t frame = 0; frame < frames; ++frame) {
    ASSERT_LE(std::abs(GST_CLOCK_DIFF(actual.times[frame], expected.times[frame])), 3)
        << "frame " << frame << " is at " << actual.times[frame] << ", not "
        << expected.times[frame];
  }
  Signal made = decode(actual.bytes, SampleType::F32);
  Signal numbers = decode(expected.bytes, SampleType::F32);
  const double tolerance = filterTolerance(numbers, numbers, SampleType::F32);
  made.resize(std::min(made.size(), numbers.size()));
  numbers.resize(made.size());
  EXPECT_LE(distance(made, numbers), tolerance);
}

}  // namespace cudadsp::test
