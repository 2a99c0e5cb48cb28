#include "plugins/base/slots/describer.h"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "plugins/base/slots/messages.h"

namespace cudadsp::gst {
namespace {

using Spans = std::vector<GstCudaDspSpan>;

Owned<GBytes> toBytes(Spans spans) {
  auto* kept = new Spans(std::move(spans));
  return Owned<GBytes>(g_bytes_new_with_free_func(
      kept->data(), kept->size() * sizeof(GstCudaDspSpan),
      [](gpointer own) { delete static_cast<Spans*>(own); }, kept));
}

// The stream's latest span, which is an empty one if it has had none in this buffer.
GstCudaDspSpan& spanOf(std::uint64_t stream, int slot, Spans& spans) {
  const auto number = static_cast<guint32>(slot);
  if (spans.empty() || spans.back().slot != number || spans.back().stream != stream) {
    spans.push_back({.stream = stream, .time = GST_CLOCK_TIME_NONE, .slot = number});
  }
  return spans.back();
}

}  // namespace

void BatchDescriber::describe(GstBuffer* buffer, std::int64_t frames, const StreamFormat& format) {
  Spans spans = std::exchange(untold_, {});
  const bool isMixed = !spans.empty();
  spans.reserve(lastCount_ + 64);
  list(frames, format, spans);
  if (isMixed) {
    std::ranges::sort(spans, {}, [](const GstCudaDspSpan& span) {
      return std::tuple(span.slot, span.stream, span.first, span.frames);
    });
  }
  lastCount_ = spans.size();
  gst_cuda_dsp_buffer_add_batch_meta(buffer, slots(), toBytes(std::move(spans)).get());
}

void BatchDescriber::restart() {
  Spans spans;
  list(0, {}, spans);
  std::ranges::copy_if(spans, std::back_inserter(untold_), &GstCudaDspSpan::flags);
  table_.restart();
}

void BatchDescriber::list(std::int64_t frames, const StreamFormat& format, Spans& spans) {
  table_.advance(frames);
  // At most rates a frame lasts whole nanoseconds, which saves a division for each slot.
  constexpr std::int64_t kMany = 1 << 20;
  const GstClockTime step = durationOf(1, format);
  const bool stepIsExact = step * kMany == durationOf(kMany, format);
  Timeline timeline{};
  for (int slot = 0; slot < slots(); ++slot) {
    User& user = users_[slot];
    const auto onSpan = [&](const SlotTable::Span& span) {
      timeline.anchor = user.anchor;
      timeline.elapsed = user.elapsed;
      const GstClockTime time =
          timeline.timeAfter(stepIsExact ? step * span.offset : durationOf(span.offset, format));
      const guint32 flags = std::exchange(user.discont, false) ? GST_CUDA_DSP_SPAN_DISCONT : 0;
      spans.push_back({user.stream, time, static_cast<guint64>(span.offset),
                       static_cast<guint32>(slot), static_cast<guint32>(span.first),
                       static_cast<guint32>(span.frames), flags});
    };
    table_.walk(slot, onSpan, [&](const SlotChange& change) { follow(change, spans); });
    if (user.isPresent) spanOf(user.stream, slot, spans);
  }
}

void BatchDescriber::follow(const SlotChange& change, Spans& spans) {
  User& user = users_[change.slot];
  user.discont |= change.kind == SlotChange::Kind::Begin;
  const Notice* notice = Notice::of(change);
  if (notice == nullptr) return;
  if (notice->kind == Notice::Kind::Place) {
    user = {notice->ticket->stream, notice->timeline.anchor, notice->timeline.elapsed, true,
            user.discont || notice->placement.discont};
  } else if (notice->event && GST_EVENT_TYPE(notice->event.get()) == GST_EVENT_EOS &&
             std::exchange(user.isPresent, false)) {
    spanOf(user.stream, change.slot, spans).flags |= GST_CUDA_DSP_SPAN_LAST;
  }
}

}  // namespace cudadsp::gst
