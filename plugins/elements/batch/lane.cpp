#include "plugins/elements/batch/lane.h"

#include <algorithm>
#include <utility>

#include "plugins/base/pads.h"
#include "plugins/common/caps.h"
#include "plugins/common/length_event.h"
#include "plugins/common/reset_channel_event.h"

namespace cudadsp::gst::batch {
namespace {

using Kind = SlotChange::Kind;

Owned<GstEvent> share(GstEvent* event) { return Owned<GstEvent>(gst_event_ref(event)); }

// Whether a pad keeps only the later of the two.
bool replaces(GstEvent* event, GstEvent* earlier) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_TYPE(earlier)) return false;
  const GstStructure* fields = gst_event_get_structure(event);
  return fields == nullptr || gst_event_has_name(earlier, gst_structure_get_name(fields)) != FALSE;
}

}  // namespace

void Lane::setPort(std::shared_ptr<Port> port) {
  port_ = std::move(port);
  portIsNew_ = true;
  discont_ = true;
}

void Lane::take(SlotTable& table, const Source& source, Ports& waiting) {
  source_ = &source;
  table.walk(
      slot_, [&](const SlotTable::Span& span) { takeSpan(span); },
      [&](const SlotChange& change) { takeChange(change, table.shown(slot_)); });
  if (std::exchange(needsServing_, false)) waiting.push_back(port_);
}

void Lane::takeSpan(const SlotTable::Span& span) {
  Stamper::Span time = stamper_.stamp(span.offset, span.frames, source_->format.stream);
  if (!port_) return;
  time.end = std::clamp(latest_, time.start, time.end);
  sendCaps();
  const std::size_t bytes = source_->frameBytes;
  const std::byte* first = source_->data.get() + span.first * source_->stride + slot_ * bytes;
  send({nullptr,
        {{source_->data, first},
         bytes,
         source_->stride,
         span.offset,
         span.frames,
         time,
         std::exchange(discont_, false),
         std::exchange(resync_, false)}});
}

void Lane::takeChange(const SlotChange& change, std::int64_t framesShown) {
  switch (change.kind) {
    case Kind::Begin:
      isRunning_ = discont_ = true;
      resync_ = false;
      latest_ = GST_CLOCK_TIME_NONE;
      break;
    case Kind::Drain:
      return takeDrain(change, framesShown);
    case Kind::ResetChannel:
      return send({Owned<GstEvent>(makeResetChannelEvent(static_cast<int>(change.count)))});
    default:
      if (const Notice* notice = Notice::of(change)) takeNotice(*notice);
  }
}

void Lane::takeDrain(const SlotChange& change, std::int64_t framesShown) {
  const StreamFormat& format = source_->format.stream;
  const Notice* end = Notice::of(change);
  if (end != nullptr && (end->isBreak || format.spectrum.average != 1)) {
    latest_ = end->timeline.anchor;
  }
  sendCaps();
  send({SignalLength{change.samples, change.count, change.count - framesShown,
                     stamper_.timeline().timeAfter(0)}
            .toEvent()});
}

void Lane::takeNotice(const Notice& notice) {
  if (ticket_ != notice.ticket) {
    sticky_.clear();
    input_.reset();
    formatSent_ = 0;
  }
  if (ticket_ != notice.ticket || flushes_ != notice.flushes) {
    ticket_ = notice.ticket;
    flushes_ = notice.flushes;
    stamper_ = {};
    std::erase_if(sticky_, [](const Owned<GstEvent>& event) {
      return !outlastsFlush(event.get()) || GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS;
    });
  }
  switch (notice.kind) {
    case Notice::Kind::Place:
      stamper_.moveTo(notice.timeline, notice.placement.startsOver);
      discont_ |= notice.placement.discont;
      resync_ |= notice.placement.resync;
      break;
    case Notice::Kind::End:
      isRunning_ = false;
      if (!source_->format.stream.isSignal()) stamper_.yieldFrom(notice.timeline.anchor);
      break;
    case Notice::Kind::Event:
      takeEvent(notice.event.get());
  }
}

void Lane::takeEvent(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    input_ = parseCaps(caps).stream;
    formatSent_ = 0;
    return sendCaps();
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) sendCaps();
  if (GST_EVENT_TYPE(event) == GST_EVENT_GAP && !isRunning_) {
    // A tail may have filled the start of the hole.
    GstClockTime start = 0;
    GstClockTime duration = 0;
    gst_event_parse_gap(event, &start, &duration);
    const GstClockTime reached = stamper_.reached();
    if (start < reached && GST_CLOCK_TIME_IS_VALID(duration) && after(start, duration) >= reached) {
      return send(
          {withSeqnumOf(event, gst_event_new_gap(reached, after(start, duration) - reached))});
    }
  }
  send({share(event)});
}

void Lane::sendCaps() {
  if (std::exchange(formatSent_, source_->formats) == source_->formats) return;
  StoredFormat format = source_->format;
  if (input_ && input_->channels == format.stream.channels) {
    format.stream.channelMask = input_->channelMask;
  }
  send({Owned<GstEvent>(gst_event_new_caps(makeCaps(format).get()))});
}

void Lane::send(Delivery delivery) {
  if (port_ && port_->isFor(*ticket_) && std::exchange(portIsNew_, false)) {
    for (const Owned<GstEvent>& event : sticky_) post({share(event.get())});
  }
  if (GstEvent* event = delivery.event.get(); event != nullptr && GST_EVENT_IS_STICKY(event)) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
      std::erase_if(sticky_,
                    [](const auto& old) { return GST_EVENT_TYPE(old.get()) == GST_EVENT_EOS; });
    }
    const auto old =
        std::ranges::find_if(sticky_, [&](const auto& own) { return replaces(event, own.get()); });
    (old != sticky_.end() ? *old : sticky_.emplace_back()) = share(event);
  }
  if (port_ && port_->isFor(*ticket_)) post(std::move(delivery));
}

void Lane::post(Delivery delivery) {
  needsServing_ |= port_->post(std::move(delivery), ticket_, flushes_, source_->backlog);
}

}  // namespace cudadsp::gst::batch
