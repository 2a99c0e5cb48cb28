#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "gpucore/files/recordings.h"
#include "plugins/base/element_type.h"
#include "plugins/base/file_jobs.h"
#include "plugins/base/pads.h"
#include "plugins/base/shared_state.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/elements/sources/capture_times.h"
#include "plugins/elements/sources/datetime_tag.h"
#include "plugins/elements/sources/raw_buffers.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kLocation{
    "location", "A .sigmf-meta file, a SigMF archive, or a WAV file of IQ", Change::AtStart};
constexpr TextProperty kRecording{"recording", "Which one, in an archive that holds several",
                                  Change::AtStart};
constexpr RealProperty kCenterFrequency{
    "center-frequency", "If it is set, in place of the recording's own", "Hz", {-1e12, 1e12}, 0,
    Change::AtStart};
constexpr RealProperty kSampleRate{
    "sample-rate",  "In place of the recording's own; 0 keeps that", "Hz", kSampleRateRange, 0,
    Change::AtStart};
constexpr FlagProperty kVerify{
    "verify", "Check the data against core:sha512 when it is played from start to end", true,
    Change::AtStart};

// For a card in a file job: enough for every worker thread to have a share in reading it.
constexpr std::int64_t kFileJobBlockBytes = 16 << 20;

// The data file, with a checksum of as much as has been read in order from its start.
class DataFile {
 public:
  DataFile(const SigmfRecording& recording, bool verify)
      : bytes_(*recording.data),
        sha512_(verify ? recording.sha512 : ""),
        size_(static_cast<std::uint64_t>(recording.frames()) * recording.layout.rawFrameBytes()) {}

  void read(std::uint64_t offset, std::span<std::byte> bytes) {
    bytes_.read(offset, bytes);
    if (sha512_.empty() || offset > summed_ || offset + bytes.size() <= summed_) return;
    const std::span fresh = bytes.subspan(summed_ - offset);
    g_checksum_update(checksum_.get(), reinterpret_cast<const guchar*>(fresh.data()),
                      std::ssize(fresh));
    summed_ += fresh.size();
    if (summed_ == size_ && sha512_ != g_checksum_get_string(checksum_.get())) {
      throw FileError(bytes_.name(),
                      ": does not match core:sha512, so it is truncated or altered; ",
                      "verify=false plays it all the same");
    }
  }

 private:
  ByteSource& bytes_;
  std::string sha512_;
  std::uint64_t size_;
  std::uint64_t summed_ = 0;
  std::unique_ptr<GChecksum, decltype(&g_checksum_free)> checksum_{
      g_checksum_new(G_CHECKSUM_SHA512), g_checksum_free};
};

class SigmfSource {
 public:
  using Type = ElementType<SigmfSource, GstBaseSrc, GstBaseSrcClass>;

  explicit SigmfSource(GstBaseSrc* owner) : owner_(owner) {
    gst_base_src_set_format(owner, GST_FORMAT_TIME);
    gst_base_src_set_blocksize(owner, 0);
  }

  static const std::vector<Property>& properties() {
    static const auto& kAll =
        *new std::vector<Property>{kLocation, kRecording, kSampleRate, kCenterFrequency, kVerify};
    return kAll;
  }
  static void initClass(GstBaseSrcClass* sourceClass);

  SharedState shared{properties()};

 private:
  bool start() {
    const Settings settings = shared.settings();
    settings.checkRanges();
    if (settings[kLocation].empty()) throw SettingError("location: must name a recording");
    const double rate = settings[kSampleRate];
    recording_ = openRecording(settings[kLocation], settings[kRecording],
                               rate > 0 ? std::optional(rate) : std::nullopt);
    if (settings.isSet(kCenterFrequency.name)) {
      for (auto& capture : recording_.captures) {
        const double shift = settings[kCenterFrequency] - capture.frequency.value_or(0);
        for (double& frequency : capture.channelFrequencies) frequency += shift;
        capture.frequency = settings[kCenterFrequency];
      }
    }
    feedsAFileJob_.reset();
    file_.emplace(recording_, settings[kVerify]);
    for (const std::string& text : recording_.warnings) postWarning(GST_ELEMENT_CAST(owner_), text);
    if (settings.isSet(kVerify.name) && settings[kVerify] && recording_.sha512.empty()) {
      postWarning(GST_ELEMENT_CAST(owner_),
                  "verify=true has no effect: there is no core:sha512, or the data file holds more "
                  "than whole samples");
    }
    const std::scoped_lock lock(mutex_);
    times_ = std::make_unique<CaptureTimes>(recording_);
    return true;
  }

  bool stop() {
    file_.reset();
    recording_.data.reset();
    return true;
  }

  bool seek(GstSegment* segment) {
    segment->duration = times_->timeOf(recording_.frames());
    first_ = next_ = times_->frameAt(segment->position);
    end_ = recording_.frames();
    if (GST_CLOCK_TIME_IS_VALID(segment->stop))
      end_ = std::min(end_, times_->frameAt(segment->stop));
    // The nearest sample may lie just before the time that was asked for.
    segment->start = segment->time = std::min(segment->start, times_->timeOf(next_));
    return true;
  }

  bool negotiate() {
    const SigmfRecording::Capture& capture = recording_.captureAt(next_);
    const Owned<GstCaps> caps = makeCaps({recording_.streamOf(capture)});
    if (capture.frequency) {
      gst_caps_set_simple(caps.get(), "center-frequency", G_TYPE_DOUBLE, *capture.frequency,
                          nullptr);
    }
    requireAccepted(GST_BASE_SRC_PAD(owner_), recording_.streamOf(capture));
    if (gst_base_src_set_caps(owner_, caps.get()) == FALSE) return false;
    inCaps_ = capture;
    return true;
  }

  bool event(GstEvent* event) {
    return !seeksBackwards(event) && Type::parentClass().event(owner_, event) != FALSE;
  }

  bool query(GstQuery* query) {
    if (GST_QUERY_TYPE(query) != GST_QUERY_CONVERT) {
      return Type::parentClass().query(owner_, query) != FALSE;
    }
    const std::scoped_lock lock(mutex_);
    return times_ && times_->answerConvertQuery(query);
  }

  // Only an element on a card offers an allocator.
  std::int64_t blockFrames(const RawLayout& layout, guint blockBytes, const GstAllocator* offered) {
    const auto frameBytes = static_cast<std::int64_t>(layout.rawFrameBytes());
    if (blockBytes != 0) return std::max<std::int64_t>(1, blockBytes / frameBytes);
    if (!feedsAFileJob_) {
      const Owned<GstPad> peer(gst_pad_get_peer(GST_BASE_SRC_PAD(owner_)));
      feedsAFileJob_ = offered != nullptr && peer &&
                       gatheringFor(peer.get(), GST_BASE_SRC_PAD(owner_)) == Gathering::AtOnce;
    }
    return std::max(layout.blockFrames(), *feedsAFileJob_ ? kFileJobBlockBytes / frameBytes : 0);
  }

  GstFlowReturn create(guint64 /*offset*/, guint blockBytes, GstBuffer** result) {
    if (next_ >= end_) return GST_FLOW_EOS;
    const SigmfRecording::Capture& capture = recording_.captureAt(next_);
    const bool retuned = capture.frequency != inCaps_.frequency || capture.rate != inCaps_.rate ||
                         capture.channelFrequencies != inCaps_.channelFrequencies;
    const bool breaks =
        next_ == capture.firstFrame && next_ > first_ && (retuned || !capture.goesOn);
    // Time goes on, so nothing else would keep a filter from spanning the break.
    if (breaks) gst_pad_push_event(GST_BASE_SRC_PAD(owner_), makeEndRunEvent());
    if (retuned && !negotiate()) {
      return isFlushing(GST_BASE_SRC_PAD(owner_)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }

    if (next_ == capture.firstFrame && (breaks || next_ == first_) && !capture.datetime.empty()) {
      // The base class sends it after any new segment, and before this buffer.
      Type::parentClass().parent_class.send_event(GST_ELEMENT_CAST(owner_),
                                                  makeDatetimeEvent(capture.datetime));
    }

    RawLayout layout = recording_.layout;
    layout.stream.rate = capture.rate;
    const auto frameBytes = static_cast<std::int64_t>(layout.rawFrameBytes());
    const Owned<GstAllocator> allocator = allocatorOfferedTo(owner_);
    const std::int64_t frames = std::min(
        {blockFrames(layout, blockBytes, allocator.get()), capture.endFrame - next_, end_ - next_});
    const auto skipped = static_cast<std::uint64_t>((next_ - capture.firstFrame) * frameBytes);
    Owned<GstBuffer> buffer = decodedBuffer(allocator.get(), layout, frames, [&](auto raw) {
      file_->read(capture.firstByte + skipped, raw);
    });

    buffer->pts = times_->timeOf(next_);
    buffer->duration = times_->timeOf(next_ + frames) - buffer->pts;
    buffer->offset = static_cast<guint64>(next_);
    next_ += frames;
    buffer->offset_end = static_cast<guint64>(next_);
    if (retuned || breaks) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    *result = buffer.release();
    return GST_FLOW_OK;
  }

  GstBaseSrc* owner_;
  SigmfRecording recording_;
  std::optional<DataFile> file_;
  std::int64_t first_ = 0;  // of the segment
  std::int64_t next_ = 0;
  std::int64_t end_ = 0;
  SigmfRecording::Capture inCaps_;
  std::optional<bool> feedsAFileJob_;

  std::mutex mutex_;  // for queries, which come on any thread
  std::unique_ptr<const CaptureTimes> times_;
};

void SigmfSource::initClass(GstBaseSrcClass* sourceClass) {
  GstElementClass* elementClass = &sourceClass->parent_class;
  gst_element_class_set_static_metadata(elementClass, "SigMF source", "Source/File",
                                        "Reads a SigMF recording, or a WAV file of IQ",
                                        "The gst-cudadsp contributors");
  addPadTemplate(elementClass, "src", GST_PAD_SRC,
                 templateCaps(std::array{StreamKind::Iq, StreamKind::Audio}));
  sourceClass->start = Type::call<&SigmfSource::start>;
  sourceClass->stop = Type::call<&SigmfSource::stop>;
  sourceClass->do_seek = Type::call<&SigmfSource::seek>;
  sourceClass->negotiate = Type::call<&SigmfSource::negotiate>;
  sourceClass->event = Type::call<&SigmfSource::event>;
  sourceClass->query = Type::call<&SigmfSource::query>;
  sourceClass->is_seekable = [](GstBaseSrc*) -> gboolean { return TRUE; };
  sourceClass->create = Type::call<&SigmfSource::create>;
}

}  // namespace

bool registerSigmfSource(GstPlugin* plugin) {
  return SigmfSource::Type::add(
      plugin, {"sigmfsrc", "GstCudaDspSigmfSrc", GST_TYPE_BASE_SRC, SigmfSource::properties(),
               SigmfSource::initClass,
               [](GstBaseSrc* owner, GstBaseSrcClass*) { return new SigmfSource(owner); }});
}

}  // namespace cudadsp::gst
