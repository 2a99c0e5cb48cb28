#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "plugins/base/element_type.h"
#include "plugins/base/pads.h"
#include "plugins/base/segments.h"
#include "plugins/base/shared_state.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/elements/sources/byte_seeking.h"
#include "plugins/elements/sources/iq_stream.h"
#include "plugins/elements/sources/raw_buffers.h"

namespace cudadsp::gst {
namespace {

enum class IqFormat : std::uint8_t { Cu8, Cs8, Cs16, Cf32, Cf64 };
constexpr std::array kIqFormatNames{"cu8", "cs8", "cs16le", "cf32le", "cf64le"};
constexpr std::array kIqFormatTypes{SampleType::RtlU8, SampleType::S8, SampleType::S16,
                                    SampleType::F32, SampleType::F64};

constexpr ChoiceProperty<IqFormat> kFormat{
    "format",      "How bytes hold samples; audio has its own",
    "IqFormat",    kIqFormatNames,
    IqFormat::Cu8, Change::AtStart};
constexpr RealProperty kSampleRate{
    "sample-rate",  "Needed for bytes; for audio, 0 keeps its rate", "Hz", kSampleRateRange, 0,
    Change::AtStart};
constexpr RealProperty kCenterFrequency{"center-frequency",
                                        "What the receiver is tuned to; unknown unless set",
                                        "Hz",
                                        {-1e12, 1e12},
                                        0};
constexpr IntProperty kChannels{"channels", "Interleaved IQ channels in bytes; audio has its own",
                                "channels", kChannelRange,
                                1,          Change::AtStart};
constexpr FlagProperty kSwapIq{"swap-iq", "Q comes before I, which shows as a mirrored spectrum",
                               false};
constexpr FlagProperty kIsLive{"is-live", "The bytes come from a receiver in real time", false,
                               Change::AtStart};
constexpr IntProperty kLatency{"latency", "With is-live, how late the receiver's bytes may come",
                               "ms",      {1, 10000},
                               100,       Change::AtStart};

// Two channels come first, for a source that can give any number. An odd number gets as far as the
// caps event, whose error can say why it fails.
Owned<GstCaps> inputCaps() {
  const std::string audio =
      "audio/x-raw,format={F32LE,F64LE,S32LE,S24LE,S24_32LE,S16LE,F32BE,F64BE,S32BE,S24BE,S24_32BE,"
      "S16BE,S8,U8},rate=[1,max],layout=interleaved,";
  const std::string all = concat(audio, "channels=2;", audio, "channels=[1,", kChannelRange.highest,
                                 "];application/octet-stream");
  return Owned<GstCaps>(gst_caps_from_string(all.c_str()));
}

SampleType storedType(const Settings& settings, const std::optional<StreamFormat>& audio) {
  const SampleType named = kIqFormatTypes.at(static_cast<std::size_t>(settings[kFormat]));
  if (!audio) return named;
  if (!settings.isSet(kFormat.name) || named == audio->type) return audio->type;
  // Some programs put an RTL-SDR's bytes into a WAV file as they are.
  if (named == SampleType::RtlU8 && audio->type == SampleType::U8) return named;
  throw SettingError("format=", kIqFormatNames.at(static_cast<std::size_t>(settings[kFormat])),
                     ": the audio that arrives has another format; leave it unset");
}

RawLayout layoutOf(const Settings& settings, const std::optional<StreamFormat>& audio) {
  RawLayout layout = rawLayoutOf(StreamKind::Iq, storedType(settings, audio));
  StreamFormat& stream = layout.stream;
  stream.rate = audio && settings[kSampleRate] == 0 ? audio->rate : settings[kSampleRate];
  if (stream.rate == 0) throw SettingError("sample-rate=0: must be set, since bytes have no rate");
  if (audio && audio->channels % 2 != 0) {
    throw FormatError("channels=", audio->channels, ": audio must have two channels, I and Q, ",
                      "for each IQ channel");
  }
  stream.channels = audio ? audio->channels / 2 : settings[kChannels];
  stream.validate();
  return layout;
}

class RawIqParse {
 public:
  using Type = ElementType<RawIqParse, GstElement, GstElementClass>;

  explicit RawIqParse(GstElement* owner);

  static const std::vector<Property>& properties() {
    static const auto& kAll = *new std::vector<Property>{
        kFormat, kSampleRate, kCenterFrequency, kChannels, kSwapIq, kIsLive, kLatency};
    return kAll;
  }
  static void initClass(GstElementClass* elementClass);

  SharedState shared{properties()};

 private:
  // Makes a method fit for a pad to call.
  template <auto Method, auto OnError, class Item>
  static auto call(GstPad* /*pad*/, GstObject* parent, Item* item) {
    return guarded(GST_ELEMENT_CAST(parent), OnError,
                   [&] { return (Type::of(parent).*Method)(item); });
  }

  GstStateChangeReturn changeState(GstStateChange transition) {
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) start();
    const GstState next = GST_STATE_TRANSITION_NEXT(transition);
    gate_.setPlaying(next == GST_STATE_PLAYING);
    if (next == GST_STATE_READY) gate_.setFlushing(true);
    const GstStateChangeReturn result = Type::parentClass().change_state(owner_, transition);
    if (next == GST_STATE_READY) {
      const std::scoped_lock lock(mutex_);
      stream_.reset();
      layout_.reset();
    }
    const bool live = liveLatency_ > 0 && next == GST_STATE_PAUSED;
    return live && result == GST_STATE_CHANGE_SUCCESS ? GST_STATE_CHANGE_NO_PREROLL : result;
  }

  void start() {
    started_ = shared.settings();
    started_.checkRanges();
    const GstClockTime latency = static_cast<GstClockTime>(started_[kLatency]) * GST_MSECOND;
    liveLatency_ = started_[kIsLive] ? latency : 0;
    if (started_.isSet(kLatency.name) && !started_[kIsLive]) {
      postWarning(owner_, concat("latency=", started_[kLatency], " has no effect without is-live"));
    }
    audio_.reset();
    frequency_.reset();
    failed_ = false;
    gate_.setFlushing(false);
    const std::scoped_lock lock(mutex_);
    stream_ = std::make_unique<IqStream>(owner_, srcPad_,
                                         started_[kIsLive] ? std::optional(latency) : std::nullopt);
  }

  void configure() {
    shared.takeChanges();
    const Settings settings = shared.settings();
    failed_ = true;  // so that an error is posted once
    RawLayout layout = layoutOf(started_, audio_);
    if (audio_) {
      layout.bytes = packing_.bytesFor(audio_->type);
      layout.bigEndian = packing_.bigEndian;
      layout.padded = packing_.padded;
    }
    layout.swapIq = settings[kSwapIq];
    // `start` has refused a bad one, so this was set while playing.
    warnIfRefused(owner_, [&] {
      kCenterFrequency.range.require(kCenterFrequency.name, settings[kCenterFrequency]);
      if (settings.isSet(kCenterFrequency.name)) frequency_ = settings[kCenterFrequency];
    });
    layout.stream.centerFrequency = frequency_;
    failed_ = false;
    stream_->setLayout(layout);
    const std::scoped_lock lock(mutex_);
    layout_ = layout;
  }

  GstFlowReturn chain(GstBuffer* buffer) {
    Owned<GstBuffer> owned(buffer);
    if (failed_) return GST_FLOW_ERROR;
    if (!layout_ || shared.takeChanges().restart) configure();
    if (liveLatency_ > 0 && !gate_.pass()) return GST_FLOW_FLUSHING;
    return stream_->chain(std::move(owned));
  }

  void setCaps(GstEvent* event) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    audio_.reset();
    if (gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw") != FALSE) {
      failed_ = true;
      const StoredFormat format = parseCaps(caps);
      audio_ = format.stream;
      packing_ = format.packing;
    }
    const int before = layout_ ? layout_->stream.channels : 0;
    configure();
    const int channels = layout_ ? layout_->stream.channels : 0;
    if (started_.isSet(kChannels.name) && channels != started_[kChannels] && channels != before) {
      postWarning(owner_, concat("channels=", started_[kChannels],
                                 " has no effect: the audio that arrives makes ", channels));
    }
  }

  gboolean startSegment(Owned<GstEvent> event) {
    if (!layout_ && !failed_) configure();
    if (failed_) return FALSE;
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    failed_ = segment->rate < 0;
    requireForward(*segment);
    upstreamInBytes_ = segment->format == GST_FORMAT_BYTES;
    // Only a file has its next bytes ready at once, so that waiting for them delays nothing.
    const bool gather = upstreamInBytes_ && liveLatency_ == 0 && canSeekInBytes(sinkPad_);
    return static_cast<gboolean>(stream_->startSegment(std::move(event), gather));
  }

  gboolean sinkEvent(GstEvent* event) {
    Owned<GstEvent> owned(event);
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_SEGMENT && isRepeated(sinkPad_, event)) return TRUE;
    if (type == GST_EVENT_SEGMENT) return startSegment(std::move(owned));
    if (type == GST_EVENT_CAPS) {
      if (!failed_) setCaps(event);
      return static_cast<gboolean>(!failed_);
    }
    if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP) {
      gate_.setFlushing(type == GST_EVENT_FLUSH_START);
    }
    if (type == GST_EVENT_EOS) {
      stream_->finish();
    } else if (gst_event_has_name(event, kEndRunEvent) != FALSE) {
      stream_->endClip();
    } else if (type != GST_EVENT_FLUSH_STOP && GST_EVENT_IS_SERIALIZED(event)) {
      stream_->drain();
    }
    if (type == GST_EVENT_FLUSH_STOP) stream_->flush();
    if (type == GST_EVENT_GAP) stream_->noteGap(event);
    if (type == GST_EVENT_SEGMENT_DONE && upstreamInBytes_) {
      owned = withSeqnumOf(event, gst_event_new_segment_done(GST_FORMAT_TIME, stream_->position()));
    }
    return gst_pad_event_default(sinkPad_, GST_OBJECT_CAST(owner_), owned.release());
  }

  [[nodiscard]] std::optional<RawLayout> layoutOfBytes() {
    const std::scoped_lock lock(mutex_);
    return upstreamInBytes_ ? layout_ : std::nullopt;
  }

  gboolean srcEvent(GstEvent* event) {
    Owned<GstEvent> owned(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
      if (liveLatency_ > 0 || seeksBackwards(event)) return FALSE;
      if (const auto layout = layoutOfBytes()) {
        return static_cast<gboolean>(seekInBytes(sinkPad_, *layout, event));
      }
    }
    return gst_pad_event_default(srcPad_, GST_OBJECT_CAST(owner_), owned.release());
  }

  bool answerPosition(GstQuery* query) {
    GstFormat format = GST_FORMAT_UNDEFINED;
    gst_query_parse_position(query, &format, nullptr);
    const std::scoped_lock lock(mutex_);
    if (!stream_ || !layout_) return false;
    const auto position = unitsOf(*layout_).convert(GST_FORMAT_TIME, stream_->position(), format);
    if (position) gst_query_set_position(query, format, *position);
    return position.has_value();
  }

  gboolean srcQuery(GstQuery* query) {
    const GstQueryType type = GST_QUERY_TYPE(query);
    const bool aboutLength = type == GST_QUERY_DURATION || type == GST_QUERY_SEEKING;
    if (type == GST_QUERY_SCHEDULING || (aboutLength && liveLatency_ > 0)) return FALSE;
    if (type == GST_QUERY_POSITION) return static_cast<gboolean>(answerPosition(query));
    if (aboutLength || type == GST_QUERY_CONVERT) {
      if (const auto layout = layoutOfBytes()) {
        return static_cast<gboolean>(answerFromBytes(sinkPad_, *layout, query));
      }
    }
    const gboolean answered = gst_pad_query_default(srcPad_, GST_OBJECT_CAST(owner_), query);
    if (type != GST_QUERY_LATENCY || liveLatency_ == 0) return answered;
    GstClockTime least = 0;
    gst_query_parse_latency(query, nullptr, &least, nullptr);
    gst_query_set_latency(query, TRUE, least + liveLatency_, GST_CLOCK_TIME_NONE);
    return TRUE;
  }

  GstElement* owner_;
  GstPad* sinkPad_;
  GstPad* srcPad_;
  LiveGate gate_;
  std::atomic<GstClockTime> liveLatency_ = 0;  // 0 unless live
  std::atomic<bool> upstreamInBytes_ = false;

  Settings started_{properties()};
  std::optional<StreamFormat> audio_;
  Packing packing_;  // of the audio
  std::optional<double> frequency_;
  bool failed_ = false;

  // The streaming thread reads these two without the lock.
  std::mutex mutex_;
  std::unique_ptr<IqStream> stream_;
  std::optional<RawLayout> layout_;
};

RawIqParse::RawIqParse(GstElement* owner)
    : owner_(owner),
      sinkPad_(gst_pad_new_from_template(gst_element_get_pad_template(owner, "sink"), "sink")),
      srcPad_(gst_pad_new_from_template(gst_element_get_pad_template(owner, "src"), "src")) {
  gst_pad_set_chain_function(sinkPad_, (call<&RawIqParse::chain, GST_FLOW_ERROR>));
  gst_pad_set_event_function(sinkPad_, (call<&RawIqParse::sinkEvent, FALSE>));
  GST_PAD_SET_ACCEPT_TEMPLATE(sinkPad_);
  GST_PAD_SET_ACCEPT_INTERSECT(sinkPad_);
  gst_element_add_pad(owner, sinkPad_);
  gst_pad_set_event_function(srcPad_, (call<&RawIqParse::srcEvent, FALSE>));
  gst_pad_set_query_function(srcPad_, (call<&RawIqParse::srcQuery, FALSE>));
  gst_pad_use_fixed_caps(srcPad_);
  gst_element_add_pad(owner, srcPad_);
}

void RawIqParse::initClass(GstElementClass* elementClass) {
  gst_element_class_set_static_metadata(elementClass, "Raw IQ parser", "Codec/Parser",
                                        "Turns bytes or two-channel audio into timed IQ",
                                        "The gst-cudadsp contributors");
  addPadTemplate(elementClass, "sink", GST_PAD_SINK, inputCaps());
  addPadTemplate(elementClass, "src", GST_PAD_SRC, templateCaps(std::array{StreamKind::Iq}));
  elementClass->change_state = [](GstElement* owner, GstStateChange transition) {
    return guarded(owner, GST_STATE_CHANGE_FAILURE,
                   [&] { return Type::of(owner).changeState(transition); });
  };
}

}  // namespace

bool registerRawIqParse(GstPlugin* plugin) {
  return RawIqParse::Type::add(
      plugin, {"rawiqparse", "GstCudaDspRawIqParse", GST_TYPE_ELEMENT, RawIqParse::properties(),
               RawIqParse::initClass,
               [](GstElement* owner, GstElementClass*) { return new RawIqParse(owner); }});
}

}  // namespace cudadsp::gst
