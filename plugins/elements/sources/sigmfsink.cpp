#include <gst/base/gstbasesink.h>

#include <memory>
#include <optional>
#include <utility>

#include "gpucore/files/sigmf.h"
#include "gpucore/files/sigmf_writer.h"
#include "plugins/base/element_type.h"
#include "plugins/base/neighbours.h"
#include "plugins/base/shared_state.h"
#include "plugins/base/timekeeper.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/memory.h"
#include "plugins/common/retune_event.h"
#include "plugins/elements/sources/datetime_tag.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kLocation{
    "location", "The recording's name, to which .sigmf-meta and .sigmf-data are added",
    Change::AtStart};
constexpr TextProperty kDescription{"description", "Plain text for core:description",
                                    Change::AtStart};

// The formats that SigMF stores as they are.
constexpr const char* kCaps =
    "application/x-iq,format={CF32LE,CF64LE,CS16LE,CS8,CU8};"
    "audio/x-raw,format={F32LE,F64LE,S32LE,S16LE,S8,U8},rate=[1,max],channels=[1,65536],"
    "layout=interleaved";

class SigmfSink {
 public:
  using Type = ElementType<SigmfSink, GstBaseSink, GstBaseSinkClass>;

  explicit SigmfSink(GstBaseSink* owner) : owner_(owner) {
    gst_base_sink_set_sync(owner, FALSE);
    gst_base_sink_set_last_sample_enabled(owner, FALSE);
  }

  static const std::vector<Property>& properties() {
    static const auto& kAll = *new std::vector<Property>{kLocation, kDescription};
    return kAll;
  }
  static void initClass(GstBaseSinkClass* sinkClass);

  SharedState shared{properties()};

 private:
  // All that lasts from a start to a stop.
  struct Take {
    std::string stem;
    std::string description;
    StreamFormat stream;
    std::unique_ptr<SigmfWriter> writer;
    int recordings = 0;
    CaptureNotes next;  // what the next capture will say
    bool needsCapture = true;
    Owned<GstEvent> retune;
    Timekeeper time;
    std::uint64_t runBytes = 0;
  };

  void warn(const std::string& text) const { postWarning(GST_ELEMENT_CAST(owner_), text); }

  bool start() {
    const Settings settings = shared.settings();
    const std::string& location = settings[kLocation];
    take_ = {.stem = sigmfStemOf(location), .description = settings[kDescription]};
    if (take_.stem.empty() || take_.stem.ends_with('/')) {
      throw SettingError("location=", location, ": must give the recording a name");
    }
    if (namesAnArchive(location)) {
      throw SettingError("location=", location, ": names an archive, but a recording is written ",
                         "as two files; leave out the suffix, and pack them with tar afterwards");
    }
    SigmfWriter::checkWritable(take_.stem);
    return true;
  }

  bool stop() {
    finishRecording();
    return true;
  }

  void finishRecording() {
    if (const std::unique_ptr<SigmfWriter> writer = std::move(take_.writer)) writer->close();
  }

  bool setCaps(GstCaps* caps) {
    const StreamFormat stream = parseCaps(caps).stream;
    if (take_.writer && !take_.writer->takes(stream)) {
      endRun();
      finishRecording();
    }
    take_.stream = stream;
    take_.retune.reset();
    tuneTo(stream.centerFrequency, stream.channelFrequencies);
    return true;
  }

  void tuneTo(std::optional<double> frequency, std::vector<double> ofEachChannel) {
    const bool isIq = take_.stream.kind == StreamKind::Iq;
    if (!isIq) frequency.reset();
    if (!isIq || std::ssize(ofEachChannel) != take_.stream.channels || ofEachChannel.size() == 1) {
      ofEachChannel.clear();
    }
    CaptureNotes& next = take_.next;
    take_.needsCapture |= next.frequency != frequency || next.channelFrequencies != ofEachChannel;
    next.frequency = frequency;
    next.channelFrequencies = std::move(ofEachChannel);
  }

  void noteRetune(GstEvent* event) {
    if (take_.stream.kind != StreamKind::Iq) return;
    const std::optional<double> center = retunedCenterFrequency(event);
    tuneTo(center ? center : take_.next.frequency, retunedChannelFrequencies(event));
    // Without a centre, only the offset shows the change.
    take_.needsCapture |=
        !center &&
        (!take_.retune || gst_structure_is_equal(gst_event_get_structure(take_.retune.get()),
                                                 gst_event_get_structure(event)) == FALSE);
    take_.retune.reset(gst_event_ref(event));
  }

  [[nodiscard]] GstClockTime taken() const {
    return durationOf(static_cast<std::int64_t>(take_.runBytes / take_.stream.frameBytes()),
                      take_.stream);
  }

  // What follows does not go on from what came before, and nothing tells how much lies between.
  void endRun() {
    if (take_.time.isRunning()) take_.time.endRun(taken());
    take_.runBytes = 0;
    take_.needsCapture = true;
    take_.next.lostFrames.reset();
  }

  bool observe(GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
      GstSegment segment;
      gst_event_copy_segment(event, &segment);
      hasTime_ = segment.format == GST_FORMAT_TIME;
      if (hasTime_) take_.time.startSegment(segment);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_GAP && hasTime_) {
      GstClockTime start = 0;
      GstClockTime duration = 0;
      gst_event_parse_gap(event, &start, &duration);
      take_.time.announceHole(start, duration);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP ||
               gst_event_has_name(event, kEndRunEvent) != FALSE) {
      endRun();
    } else if (gst_event_has_name(event, kRetuneEventName) != FALSE) {
      noteRetune(event);
    } else if (std::string datetime = datetimeIn(event); !datetime.empty()) {
      take_.next.datetime = std::move(datetime);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
      // A seek may bring more, so the recording stays open.
      if (take_.recordings == 0) warn("no samples came, so no recording was written");
      if (const std::size_t rest = take_.writer ? take_.writer->dropPartialFrame() : 0; rest > 0) {
        warn(concat("the stream ends ", rest, " bytes into a sample, which are left out"));
      }
    }
    return true;
  }

  void placeInTime(GstBuffer* buffer) {
    const Arrival arrival{.time = hasTime_ ? GST_BUFFER_PTS(buffer) : GST_CLOCK_TIME_NONE,
                          .discont = GST_BUFFER_IS_DISCONT(buffer),
                          .resync = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC),
                          .skipped = skippedBefore(buffer)};
    const Placement placement =
        take_.time.judge(arrival, {taken(), durationOf(1, take_.stream), GstClockTime{G_MAXINT64}});
    if (placement.endsRun) {
      endRun();
    } else if (placement.discont) {
      const std::int64_t lost = framesIn(placement.room.value_or(0), take_.stream);
      take_.needsCapture |= lost > 0;
      if (take_.next.lostFrames) *take_.next.lostFrames += lost;
    }
    take_.time.follow(placement, taken());
  }

  GstClockTime skippedBefore(GstBuffer* buffer) {
    const guint64 expected = std::exchange(nextOffset_, buffer->offset_end);
    if (!GST_BUFFER_OFFSET_IS_VALID(buffer) || buffer->offset <= expected) return 0;
    return durationOf(static_cast<std::int64_t>(buffer->offset - expected), take_.stream);
  }

  // Only a live source's timestamps tell the time of day.
  [[nodiscard]] std::string datetimeOfNextFrame() const {
    const GstClockTime then = gst_segment_to_running_time(&take_.time.segment(), GST_FORMAT_TIME,
                                                          take_.time.timeline().timeAfter(taken()));
    const GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT_CAST(owner_));
    if (!hasTime_ || !GST_CLOCK_TIME_IS_VALID(then) || !GST_CLOCK_TIME_IS_VALID(now) ||
        !hasLiveSource(GST_BASE_SINK_PAD(owner_))) {
      return "";
    }
    const DateTime present(g_date_time_new_now_utc(), g_date_time_unref);
    return sigmfTextOf({g_date_time_add(present.get(), GST_CLOCK_DIFF(now, then) / GST_USECOND),
                        g_date_time_unref});
  }

  // Only the name that was given may replace a recording.
  void beginRecording() {
    std::string stem = take_.stem;
    if (take_.recordings > 0) {
      do {
        stem = concat(take_.stem, "-", ++take_.recordings);
      } while (SigmfWriter::exists(stem));
      warn(concat("the stream goes on in the recording ", stem, ", because one recording has one ",
                  "rate, format and count of channels, and limited room for captures"));
    }
    take_.writer = std::make_unique<SigmfWriter>(stem, take_.stream, take_.description);
    take_.recordings = std::max(take_.recordings, 1);
    take_.needsCapture = true;
  }

  GstFlowReturn render(GstBuffer* buffer) {
    if (take_.stream.rate == 0) throw FormatError("samples came without caps that describe them");
    const ReadMapping mapping(buffer);
    if (mapping.bytes().empty()) return GST_FLOW_OK;
    placeInTime(buffer);
    if (take_.needsCapture && take_.writer && take_.writer->isFull()) finishRecording();
    if (!take_.writer) beginRecording();
    if (std::exchange(take_.needsCapture, false)) {
      if (take_.next.datetime.empty()) take_.next.datetime = datetimeOfNextFrame();
      take_.writer->beginCapture(take_.next);
      take_.next.lostFrames = 0;
    }
    take_.next.datetime.clear();
    take_.writer->write(mapping.bytes());
    take_.runBytes += mapping.bytes().size();
    return GST_FLOW_OK;
  }

  GstBaseSink* owner_;
  Take take_;
  bool hasTime_ = false;
  guint64 nextOffset_ = GST_BUFFER_OFFSET_NONE;
};

void SigmfSink::initClass(GstBaseSinkClass* sinkClass) {
  GstElementClass* elementClass = &sinkClass->parent_class;
  gst_element_class_set_static_metadata(elementClass, "SigMF sink", "Sink/File",
                                        "Writes IQ or audio as a SigMF recording",
                                        "The gst-cudadsp contributors");
  addPadTemplate(elementClass, "sink", GST_PAD_SINK, Owned<GstCaps>(gst_caps_from_string(kCaps)));
  sinkClass->start = Type::call<&SigmfSink::start>;
  sinkClass->stop = [](GstBaseSink* owner) -> gboolean {
    Type::call<&SigmfSink::stop>(owner);
    return TRUE;
  };
  sinkClass->set_caps = Type::call<&SigmfSink::setCaps>;
  sinkClass->event = [](GstBaseSink* owner, GstEvent* event) {
    if (GST_EVENT_IS_SERIALIZED(event)) Type::call<&SigmfSink::observe>(owner, event);
    return Type::parentClass().event(owner, event);
  };
  sinkClass->render = Type::call<&SigmfSink::render>;
}

}  // namespace

bool registerSigmfSink(GstPlugin* plugin) {
  return SigmfSink::Type::add(
      plugin, {"sigmfsink", "GstCudaDspSigmfSink", GST_TYPE_BASE_SINK, SigmfSink::properties(),
               SigmfSink::initClass,
               [](GstBaseSink* owner, GstBaseSinkClass*) { return new SigmfSink(owner); }});
}

}  // namespace cudadsp::gst
