#include "plugins/elements/batch/inlet.h"

#include <algorithm>
#include <new>
#include <utility>

#include "plugins/base/pads.h"
#include "plugins/common/caps.h"
#include "plugins/common/caps_fields.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/messages.h"
#include "plugins/common/reset_channel_event.h"

namespace cudadsp::gst::batch {
namespace {

// The other streams cannot wait to see whether data will overlap a GAP of this length.
constexpr GstClockTime kLongGap = GST_SECOND;

Parcel::Ends whatIsEndedBy(GstEvent* event) {
  GstClockTime duration = 0;
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_EOS:
      return Parcel::Ends::AnyRun;
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_GROUP_DONE:
      return Parcel::Ends::ATransformsRun;
    case GST_EVENT_GAP:
      gst_event_parse_gap(event, nullptr, &duration);
      break;
    default:
      if (gst_event_has_name(event, kEndRunEvent) != FALSE) return Parcel::Ends::AnyRun;
  }
  return duration >= kLongGap && GST_CLOCK_TIME_IS_VALID(duration) ? Parcel::Ends::AnyRun
                                                                   : Parcel::Ends::Nothing;
}

StoredFormat withoutMask(StoredFormat format) {
  format.stream.channelMask.reset();
  return format;
}

}  // namespace

void Inlet::join(std::shared_ptr<Batcher> batcher, std::uint64_t stream) {
  const auto review = [slot = slot_, weak = std::weak_ptr(batcher)] {
    if (const auto alive = weak.lock()) alive->inbox(slot).review();
  };
  {
    const std::scoped_lock lock(mutex_);
    member_ = {std::move(batcher), std::make_shared<Ticket>(slot_, stream, review)};
  }
  hasCaps_ = false;
  frameBytes_ = 0;
  isFlushing_ = hasFailed_ = hasData_ = false;
  arrival_ = {};
  partOfAFrame_.clear();
  inbox().post(std::make_shared<Parcel>(Parcel::Kind::Join, Parcel::Ends::Nothing, member_.ticket));
  inbox().setExpected(gst_pad_is_linked(pad_) != FALSE);
}

void Inlet::leave() {
  std::unique_lock lock(mutex_);
  const Membership member = std::exchange(member_, {});
  lock.unlock();
  if (!member.batcher) return;
  member.ticket->releasedAt = nextMoment();
  member.batcher->inbox(slot_).post(
      std::make_shared<Parcel>(Parcel::Kind::Leave, Parcel::Ends::AnyRun));
}

void Inlet::setLinked(bool linked) {
  const std::scoped_lock lock(mutex_);
  if (member_.batcher) inbox().setExpected(linked);
}

void Inlet::setActive(bool active) {
  const std::scoped_lock lock(mutex_);
  if (member_.batcher) inbox().setInterrupted(!active);
}

void Inlet::startFlush(Owned<GstEvent> event) {
  std::unique_lock lock(mutex_);
  const auto [batcher, ticket] = member_;
  if (!ticket || isFlushing_.exchange(true)) return;
  ++ticket->flushes;
  inbox().flush();
  lock.unlock();
  batcher->sendAhead({ticket, std::move(event)});
}

void Inlet::stopFlush(Owned<GstEvent> event) {
  startFlush(withSeqnumOf(event.get(), gst_event_new_flush_start()));
  member_.batcher->sendAhead({member_.ticket, std::move(event)});
  isFlushing_ = hasFailed_ = false;
  arrival_ = {};
  partOfAFrame_.clear();
  seeks_.noteFlush();
  member_.ticket->flow = GST_FLOW_OK;
  inbox().setInterrupted(false);
  inbox().setExpected(true);
}

// The stream ends with what it has given, so that no other waits for it.
void Inlet::refuse(const std::exception& error) noexcept {
  if (std::exchange(hasFailed_, true)) return;
  guarded(owner_, false, [&] {
    postError(owner_, FormatError("the stream on sink_", slot_, " is refused: ", error.what()));
    return inbox().post(std::make_shared<Parcel>(Parcel::Kind::Stop, Parcel::Ends::AnyRun));
  });
}

void Inlet::agreeOnFormat() {
  if (!hasCaps_) throw FormatError("data came without caps: put caps or a parser before the pad");
  if (format_.planar) throw FormatError("layout=non-interleaved: a batch takes interleaved audio");
  const StoredFormat agreed = member_.batcher->agreeOn(format_);
  if (withoutMask(agreed) != withoutMask(format_)) {
    throw FormatError("it has ", toString(makeCaps(format_).get()), ", but all streams must have ",
                      toString(makeCaps(agreed).get()));
  }
  frameBytes_ = agreed.frameBytes();
}

GstFlowReturn Inlet::chain(Owned<GstBuffer> buffer) noexcept {
  try {
    if (hasFailed_) return GST_FLOW_NOT_NEGOTIATED;
    if (const GstFlowReturn own = member_.ticket->flow; own != GST_FLOW_OK) return own;
    if (takeData(std::move(buffer))) return GST_FLOW_OK;
    const GstFlowReturn flow = member_.batcher->flow();
    return flow != GST_FLOW_OK ? flow : GST_FLOW_FLUSHING;
  } catch (const std::exception& error) {
    refuse(error);
    return GST_FLOW_NOT_NEGOTIATED;
  }
}

void Inlet::noteArrivalOf(const GstBuffer* buffer, bool isEmpty) {
  arrival_.discont |= GST_BUFFER_IS_DISCONT(buffer);
  if (isEmpty) return;
  if (!GST_CLOCK_TIME_IS_VALID(arrival_.time)) arrival_.time = buffer->pts;
  arrival_.resync |= GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC);
  if (const guint64 expected = std::exchange(nextOffset_, buffer->offset_end);
      buffer->offset > expected && buffer->offset <= G_MAXINT64) {
    arrival_.skipped =
        durationOf(static_cast<std::int64_t>(buffer->offset - expected), format_.stream);
  }
}

bool Inlet::takeData(Owned<GstBuffer> buffer) {
  if (frameBytes_ == 0) agreeOnFormat();
  if (!std::exchange(hasData_, true)) isLive_ = member_.batcher->askIfLive(slot_);
  // Frames are kept for a while, and a source would run out of buffers from its pool.
  if (buffer->pool != nullptr) buffer.reset(gst_buffer_copy_deep(buffer.get()));
  if (!buffer) throw std::bad_alloc();
  if (const auto segment = std::exchange(byteSegment_, std::nullopt)) {
    bytesToSkip_ = inTime(*segment, format_.stream, frameBytes_, 0).bytesBefore;
  }
  const auto parcel = std::make_shared<Parcel>();
  std::span bytes = parcel->mapping.emplace(buffer.get()).bytes();
  noteArrivalOf(buffer.get(), bytes.empty());
  parcel->buffer = std::move(buffer);
  const std::size_t skipped = std::min(bytesToSkip_, bytes.size());
  bytesToSkip_ -= skipped;
  bytes = bytes.subspan(skipped);

  if (!partOfAFrame_.empty()) {
    const auto rest = bytes.first(std::min(frameBytes_ - partOfAFrame_.size(), bytes.size()));
    partOfAFrame_.insert(partOfAFrame_.end(), rest.begin(), rest.end());
    bytes = bytes.subspan(rest.size());
    if (partOfAFrame_.size() < frameBytes_) return true;
    const auto joined = std::make_shared<Parcel>();
    joined->buffer.reset(gst_buffer_new_memdup(partOfAFrame_.data(), frameBytes_));
    if (!post(joined, joined->mapping.emplace(joined->buffer.get()).bytes())) return false;
  }
  const std::size_t whole = bytes.size() - bytes.size() % frameBytes_;
  partOfAFrame_.assign(bytes.begin() + static_cast<std::ptrdiff_t>(whole), bytes.end());
  return whole == 0 || post(parcel, bytes.first(whole));
}

bool Inlet::post(ParcelPtr parcel, std::span<const std::byte> bytes) {
  const bool isSilence = GST_BUFFER_FLAG_IS_SET(parcel->buffer.get(), GST_BUFFER_FLAG_GAP) &&
                         format_.stream.silence() == 0;
  parcel->data = isSilence ? nullptr : bytes.data();
  parcel->frames = static_cast<std::int64_t>(bytes.size() / frameBytes_);
  parcel->isLive = isLive_;
  parcel->arrival = std::exchange(arrival_, {});
  const std::chrono::nanoseconds duration(durationOf(parcel->frames, format_.stream));
  return inbox().post(std::move(parcel), duration, member_.batcher->patience());
}

bool Inlet::handle(Owned<GstEvent> event) noexcept {
  try {
    if (GST_EVENT_TYPE(event.get()) != GST_EVENT_FLUSH_STOP) return takeEvent(std::move(event));
    stopFlush(std::move(event));
    return true;
  } catch (const std::exception& error) {
    refuse(error);
    return false;
  }
}

bool Inlet::takeEvent(Owned<GstEvent> event) {
  if (hasData_ && isRepeated(pad_, event.get())) return true;
  const auto parcel = std::make_shared<Parcel>(Parcel::Kind::Event, whatIsEndedBy(event.get()));
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_STREAM_START) {
    inbox().setExpected(true);
  } else if (type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    format_ = parseCaps(caps);
    hasCaps_ = true;
    frameBytes_ = 0;
    hasFailed_ = false;
  } else if (type == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    requireForward(*segment);
    const bool isInTime = segment->format == GST_FORMAT_TIME;
    parcel->stopsOnRequest = isInTime && seeks_.stopsOnRequest(event.get(), pad_);
    byteSegment_ = isInTime ? std::nullopt : std::optional(*segment);
    bytesToSkip_ = 0;
    if (!isInTime) dropPartOfAFrame();
  } else if (gst_event_has_name(event.get(), kResetChannelEvent) != FALSE && hasCaps_) {
    Range{0, format_.stream.channels - 1}.require(
        "channel", CapsFields(gst_event_get_structure(event.get())).integer(kResetChannelField));
  }
  if (parcel->ends == Parcel::Ends::AnyRun) dropPartOfAFrame();
  // A sink needs caps before these, even from a stream without data.
  if ((parcel->ends != Parcel::Ends::Nothing || type == GST_EVENT_GAP) && hasCaps_ && !hasFailed_) {
    member_.batcher->agreeOn(format_);
  }
  parcel->event = std::move(event);
  return inbox().post(parcel);
}

void Inlet::dropPartOfAFrame() {
  if (partOfAFrame_.empty()) return;
  postWarning(owner_, concat("the stream on sink_", slot_, " ended inside a frame: its last ",
                             partOfAFrame_.size(), " bytes were dropped"));
  arrival_ = {};
  partOfAFrame_.clear();
}

}  // namespace cudadsp::gst::batch
