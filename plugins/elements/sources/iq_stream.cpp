#include "plugins/elements/sources/iq_stream.h"

#include <algorithm>
#include <utility>

#include "plugins/base/pads.h"
#include "plugins/base/segments.h"
#include "plugins/common/caps.h"
#include "plugins/common/messages.h"
#include "plugins/elements/sources/raw_buffers.h"

namespace cudadsp::gst {

IqStream::IqStream(GstElement* owner, GstPad* srcPad, std::optional<GstClockTime> liveLatency)
    : owner_(owner), srcPad_(srcPad), liveLatency_(liveLatency) {}

void IqStream::setLayout(const RawLayout& layout) {
  drain();
  if (layout_.bytes != 0 && (layout.rawFrameBytes() != layout_.rawFrameBytes() ||
                             layout.stream.rate != layout_.stream.rate)) {
    endRun();
  }
  const bool newCaps = layout.stream != layout_.stream;
  layout_ = layout;
  if (!newCaps) return;
  // A refusal shows as the flow of the next buffer.
  gst_pad_push_event(srcPad_, gst_event_new_caps(makeCaps({layout.stream}).get()));
  gst_pad_mark_reconfigure(srcPad_);
}

bool IqStream::startSegment(Owned<GstEvent> event, bool gather) {
  drain();
  const GstSegment* given = nullptr;
  gst_event_parse_segment(event.get(), &given);
  endRun();
  discont_ = true;
  gather_ = gather;
  upstreamHasTime_ = given->format == GST_FORMAT_TIME;
  GstSegment segment = *given;
  if (given->format == GST_FORMAT_BYTES && !liveLatency_) {
    const TimedSegment timed =
        inTime(*given, layout_.stream, layout_.rawFrameBytes(), time_.runningTimeReached());
    segment = timed.segment;
    nextFrame_ = timed.firstFrame;
    bytesToSkip_ = timed.bytesBefore;
  } else if (!upstreamHasTime_) {
    gst_segment_init(&segment, GST_FORMAT_TIME);
  }
  time_.startSegment(segment);
  if (!upstreamHasTime_) event = withSeqnumOf(event.get(), gst_event_new_segment(&segment));
  position_ = static_cast<gint64>(segment.time);
  return gst_pad_push_event(srcPad_, event.release()) != FALSE;
}

void IqStream::flush() {
  endRun();
  discont_ = true;
  time_ = {};
  stamper_ = {};
}

void IqStream::noteGap(GstEvent* gap) {
  GstClockTime start = 0;
  GstClockTime duration = 0;
  gst_event_parse_gap(gap, &start, &duration);
  if (upstreamHasTime_) time_.announceHole(start, duration);
}

void IqStream::endRun() {
  if (time_.isRunning()) time_.endRun(taken());
  gst_adapter_clear(pending_.get());
  bytesToSkip_ = 0;
  nextFrame_ = 0;
}

GstClockTime IqStream::runningTime() const {
  const GstClockTime now = gst_element_get_current_running_time(owner_);
  return GST_CLOCK_TIME_IS_VALID(now) ? now : 0;
}

// A parser has no state to lose, so it goes on across any break. A stream of bytes keeps its
// alignment throughout.
GstFlowReturn IqStream::placeInTime(GstBuffer* buffer) {
  const Arrival arrival{.time = upstreamHasTime_ ? GST_BUFFER_PTS(buffer) : GST_CLOCK_TIME_NONE,
                        .discont = GST_BUFFER_IS_DISCONT(buffer),
                        .resync = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC)};
  const bool stamped = GST_CLOCK_TIME_IS_VALID(arrival.time);
  const GstFlowReturn flow = arrival.discont ? drain() : GST_FLOW_OK;
  Placement placement =
      time_.judge(arrival, {taken(), durationOf(1, layout_.stream), GST_CLOCK_TIME_NONE});
  if (stamped && placement.discont && time_.isRunning()) gst_adapter_clear(pending_.get());
  placement.moves &= placement.time.has_value();
  if (!stamped && liveLatency_) {
    const GstClockTime now = runningTime();
    if (!time_.isRunning() || lag_.hasFallenBehind(time_.timeline().timeAfter(taken()), now)) {
      GST_INFO_OBJECT(owner_, "the receiver's samples go on from %" GST_TIME_FORMAT,
                      GST_TIME_ARGS(now));
      lag_ = LagWatch(*liveLatency_);
      placement = {.time = now, .moves = true, .discont = true};
    }
  }
  time_.follow(placement, taken());
  stamper_.moveTo(time_.timeline(), placement.startsOver);
  discont_ |= arrival.discont || placement.discont;
  resync_ |= placement.resync;
  return flow;
}

GstFlowReturn IqStream::chain(Owned<GstBuffer> buffer) {
  GstFlowReturn flow = placeInTime(buffer.get());
  if (flow != GST_FLOW_OK) return flow;
  gst_adapter_push(pending_.get(), buffer.release());
  const std::size_t skipped = std::min(bytesToSkip_, gst_adapter_available(pending_.get()));
  gst_adapter_flush(pending_.get(), skipped);
  bytesToSkip_ -= skipped;

  const std::size_t enough =
      gather_ ? static_cast<std::size_t>(layout_.blockFrames()) * layout_.rawFrameBytes() : 0;
  if (gst_adapter_available(pending_.get()) >= enough) flow = drain();
  if (liveLatency_) lag_.awaitData(runningTime());
  return flow;
}

GstFlowReturn IqStream::drain() {
  const std::size_t bytes = gst_adapter_available(pending_.get());
  if (bytes == 0 || bytes < layout_.rawFrameBytes()) return GST_FLOW_OK;
  const auto frames = static_cast<std::int64_t>(bytes / layout_.rawFrameBytes());
  Owned<GstBuffer> buffer = takeFrames(frames);
  const Stamper::Span span = stamper_.stamp(nextFrame_, frames, layout_.stream);
  stampBuffer(buffer.get(), span, nextFrame_, frames);
  GST_BUFFER_FLAG_UNSET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (std::exchange(discont_, false)) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (std::exchange(resync_, false)) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  nextFrame_ += frames;
  const GstSegment& segment = time_.segment();
  position_ = static_cast<gint64>(
      gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, std::min(span.end, segment.stop)));
  const GstFlowReturn flow = gst_pad_push(srcPad_, buffer.release());
  if (flow == GST_FLOW_NOT_NEGOTIATED) requireAccepted(srcPad_, layout_.stream);
  return flow;
}

void IqStream::endClip() {
  finish();
  endRun();
  discont_ = true;
}

void IqStream::finish() {
  const GstFlowReturn flow = drain();
  // No later buffer will carry this back to the source.
  if (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS) GST_ELEMENT_FLOW_ERROR(owner_, flow);
  const std::size_t left = gst_adapter_available(pending_.get());
  if (left == 0) return;
  postWarning(owner_,
              concat("the stream ends ", left, " bytes into a sample of ", layout_.rawFrameBytes(),
                     ": it is truncated, or format or channels is wrong"));
}

void IqStream::askForAllocator() {
  const Owned<GstCaps> caps = makeCaps({layout_.stream});
  const Owned<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
  GstAllocator* offered = nullptr;
  if (gst_pad_peer_query(srcPad_, query.get()) != FALSE &&
      gst_query_get_n_allocation_params(query.get()) > 0) {
    gst_query_parse_nth_allocation_param(query.get(), 0, &offered, nullptr);
  }
  allocator_.reset(offered);
}

Owned<GstBuffer> IqStream::takeFrames(std::int64_t frames) {
  GstAdapter* pending = pending_.get();
  const std::size_t bytes = static_cast<std::size_t>(frames) * layout_.rawFrameBytes();
  if (layout_.isVerbatim() && gst_adapter_available_fast(pending) >= bytes) {
    // The same memory, so what lies on a device stays there. Audio's metas must not come along.
    const Owned<GstBuffer> taken(gst_adapter_take_buffer(pending, bytes));
    return Owned<GstBuffer>(gst_buffer_copy_region(taken.get(), GST_BUFFER_COPY_MEMORY, 0, bytes));
  }
  if (gst_pad_check_reconfigure(srcPad_) != FALSE) askForAllocator();
  return decodedBuffer(allocator_.get(), layout_, frames, [pending](std::span<std::byte> raw) {
    gst_adapter_copy(pending, raw.data(), 0, raw.size());
    gst_adapter_flush(pending, raw.size());
  });
}

}  // namespace cudadsp::gst
