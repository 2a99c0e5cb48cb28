#include "plugins/base/outlet.h"

#include <algorithm>
#include <utility>

#include "gpucore/error.h"
#include "plugins/base/neighbours.h"
#include "plugins/base/planes.h"
#include "plugins/common/memory.h"

namespace cudadsp::gst {
namespace {

// A quarter of what a queue holds by default, as kLongHold is.
constexpr std::size_t kLongBytes = std::size_t{2560} << 10;
constexpr int kLongBuffers = 50;
// What wavparse gives.
constexpr GstClockTime kPiece = 40 * GST_MSECOND;
constexpr std::size_t kLeastPieceBytes = 4096;

// audioconvert offers every count of channels, and then refuses without a word.
void refuseMixWithoutPositions(GstPad* srcPad, const StreamFormat& made) {
  if (made.kind != StreamKind::Audio || made.channelMask.value_or(made.channels <= 2) != 0) return;
  bool refused = false;
  walkFrom(srcPad, [&](GstElement* element, GstPad*) {
    if (!isMadeBy(element, "audioconvert")) return !isOurs(element);
    const Owned<GstPad> output(gst_element_get_static_pad(element, "src"));
    const Owned<GstCaps> same(
        gst_caps_new_simple("audio/x-raw", "channels", G_TYPE_INT, made.channels, nullptr));
    const Owned<GstCaps> taken(gst_pad_peer_query_caps(output.get(), same.get()));
    refused = refused || gst_caps_is_empty(taken.get()) != FALSE;
    return true;
  });
  if (refused) {
    throw FormatError("the output has ", made.channels, " channels without positions, which ",
                      "audioconvert cannot mix into another count: put cudachannelmix before it");
  }
}

}  // namespace

void Outlet::setCaps(Owned<GstCaps> caps) {
  if (caps_ && gst_caps_is_equal(caps.get(), caps_.get()) != FALSE) return;
  caps_ = std::move(caps);
  // Caps that are refused show in the flow of the next buffer.
  send(Owned<GstEvent>(gst_event_new_caps(caps_.get())));
}

void Outlet::setFormat(const StoredFormat& format) {
  format_ = format;
  setCaps(makeCaps(format));
}

bool Outlet::send(Owned<GstEvent> event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_GAP) notePreroll();
  return gst_pad_push_event(pad_, event.release()) != FALSE;
}

bool Outlet::pushEvent(Owned<GstEvent> event) {
  if (eventsAt_ <= position_) return send(std::move(event));
  marks_.push_back({eventsAt_, std::move(event)});
  return true;
}

bool Outlet::releaseEvents() {
  if (std::ranges::any_of(marks_,
                          [](const Mark& mark) { return beginsSomething(mark.event.get()); })) {
    return false;
  }
  for (Mark& mark : std::exchange(marks_, {})) {
    if (mark.event) {
      send(std::move(mark.event));
    } else {
      marks_.push_back(std::move(mark));
    }
  }
  eventsAt_ = 0;
  return true;
}

void Outlet::place(std::int64_t frame, const Timeline& timeline, const Placement& placement) {
  // An average may last for days, and only the last move before its end counts.
  if (!marks_.empty() && !marks_.back().event && marks_.back().frame == frame &&
      !marks_.back().placement.discont && !marks_.back().placement.startsOver) {
    marks_.pop_back();
  }
  marks_.push_back({frame, nullptr, timeline, placement});
  passMarksUpTo(position_);
}

void Outlet::passMarksUpTo(std::int64_t frame) {
  while (!marks_.empty() && marks_.front().frame <= frame) {
    Mark mark = std::move(marks_.front());
    marks_.pop_front();
    if (mark.event) {
      send(std::move(mark.event));
    } else {
      stamper_.moveTo(mark.timeline, mark.placement.startsOver);
      discont_ |= mark.placement.discont;
      resync_ |= mark.placement.resync;
    }
  }
}

void Outlet::endRun(GstClockTime signalEnd) {
  passMarksUpTo(INT64_MAX);
  if (!format_.stream.isSignal()) stamper_.yieldFrom(signalEnd);
  position_ = eventsAt_ = leftOut_ = 0;
  latest_ = GST_CLOCK_TIME_NONE;
  discont_ = true;
  resync_ = false;
}

void Outlet::flush() {
  std::erase_if(marks_, [](const Mark& mark) { return !outlastsFlush(mark.event.get()); });
  endRun(0);
  stamper_ = {};
}

void Outlet::skip(std::int64_t frames) {
  position_ += frames;
  discont_ = true;
  passMarksUpTo(position_);
}

std::int64_t Outlet::framesInAPiece() const {
  if (!cutsPieces_ || format_.stream.kind == StreamKind::Video) return mostFramesInABuffer();
  return std::max({framesIn(kPiece, format_.stream),
                   static_cast<std::int64_t>(kLeastPieceBytes / format_.frameBytes()),
                   std::int64_t{1}});
}

GstFlowReturn Outlet::pushUntouched(GstBuffer* buffer, std::int64_t frames) {
  const std::int64_t most = framesInAPiece();
  if (frames <= most || sliceBehind(buffer).buffer == nullptr) {
    return pushToPeer(Owned<GstBuffer>(gst_buffer_ref(buffer)), frames);
  }
  const auto timeOf = [&](std::int64_t frame) {
    return after(buffer->pts, durationOf(frame, format_.stream));
  };
  GstFlowReturn flow = GST_FLOW_OK;
  for (std::int64_t first = 0; first < frames && goesOn(flow); first += most) {
    const std::int64_t count = std::min(most, frames - first);
    Owned<GstBuffer> piece = framesOf(buffer, format_, first, count);
    if (first == 0) gst_buffer_copy_into(piece.get(), buffer, GST_BUFFER_COPY_FLAGS, 0, -1);
    piece->pts = timeOf(first);
    piece->duration = timeOf(first + count) - piece->pts;
    if (format_.planar) describeDensePlanes(piece.get(), caps_.get(), count);
    flow = pushToPeer(std::move(piece), count);
  }
  return flow;
}

GstFlowReturn Outlet::push(Owned<GstBuffer> buffer, std::int64_t first, std::int64_t frames) {
  const std::int64_t end = first + frames;
  GstFlowReturn flow = GST_FLOW_OK;
  const std::int64_t most = framesInAPiece();
  position_ = std::clamp(leftOut_, first, end);
  while (position_ < end && goesOn(flow)) {
    passMarksUpTo(position_);
    const std::int64_t next = marks_.empty() ? end : std::min(marks_.front().frame, end);
    const std::int64_t count = std::min(next - position_, most);
    Stamper::Span span = stamper_.stamp(position_, count, format_.stream);
    span.end = std::clamp(latest_, span.start, span.end);
    flow = pushStamped(count == frames ? std::exchange(buffer, nullptr)
                                       : framesOf(buffer.get(), format_, position_ - first, count),
                       span, count);
  }
  position_ = end;
  passMarksUpTo(position_);
  return flow;
}

GstFlowReturn Outlet::pushStamped(Owned<GstBuffer> buffer, Stamper::Span span,
                                  std::int64_t frames) {
  stampBuffer(buffer.get(), span, position_, frames);
  position_ += frames;
  if (std::exchange(discont_, false)) gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (std::exchange(resync_, false)) gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  if (format_.planar) describeDensePlanes(buffer.get(), caps_.get(), frames);
  return pushToPeer(std::move(buffer), frames);
}

GstFlowReturn Outlet::pushToPeer(Owned<GstBuffer> buffer, std::int64_t frames) {
  shared_.framesOut += static_cast<std::uint64_t>(frames);
  notePreroll();
  const GstFlowReturn flow = gst_pad_push(pad_, buffer.release());
  if (flow == GST_FLOW_NOT_NEGOTIATED) refuseMixWithoutPositions(pad_, format_.stream);
  return flow;
}

bool Outlet::holdsBackLong(GstClockTime duration, std::size_t bytes) {
  if (!shared_.prerollWanted) return false;
  held_ = {held_.duration + duration, held_.bytes + bytes, held_.buffers + 1};
  return held_.duration >= kLongHold || held_.bytes >= kLongBytes || held_.buffers >= kLongBuffers;
}

void Outlet::pushPrerollGap() {
  notePreroll();
  // An encoder keeps the GAP until its first frame, and a parser behind it would then invent caps.
  if (feedsAnEncoder(pad_)) return;
  const GstClockTime next = stamper_.timeline().timeOf(position_, format_.stream);
  send(Owned<GstEvent>(gst_event_new_gap(std::max(next, reached()), 0)));
}

void Outlet::notePreroll() {
  shared_.prerollWanted = false;
  held_ = {};
}

}  // namespace cudadsp::gst
