#include "plugins/base/read_ahead.h"

#include <sys/mman.h>

#include <memory>
#include <utility>

#include "plugins/base/common_properties.h"
#include "plugins/base/pads.h"
#include "plugins/common/memory.h"

namespace cudadsp::gst {
namespace {

// What a buffer and its memory take beside the bytes.
constexpr std::size_t kBookkeepingBytes = 512;
constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::size_t kPagesBytes = 8 * kHugePageBytes;

bool onlyDescribesData(GstEvent* event) {
  return beginsSomething(event) || GST_EVENT_TYPE(event) == GST_EVENT_CAPS ||
         GST_EVENT_TYPE(event) == GST_EVENT_TAG || GST_EVENT_TYPE(event) == GST_EVENT_TOC;
}

}  // namespace

bool ReadAhead::mayKeep() {
  Processor& processor = stream_.processor();
  if (isOver_ || !processor.link()->isOpening() || bytes_ >= kMostBytes) return false;
  if (kept_.empty()) processor.takeSettings();
  return !processor.hasNewSettings() && processor.settings()[kMinBlock] != 1;
}

// Small buffers are copied into huge pages. Keeping them as they came would fault in and free a
// small page for each, which takes as long as reading the file does.
Owned<GstBuffer> ReadAhead::packed(Owned<GstBuffer> buffer) {
  const std::size_t size = gst_buffer_get_size(buffer.get());
  if (size > kHugePageBytes || sliceBehind(buffer.get()).buffer != nullptr) {
    // A pool may have no other buffer to give.
    if (buffer->pool != nullptr) buffer.reset(gst_buffer_copy_deep(buffer.get()));
    return buffer;
  }
  if (!pages_ || pagesUsed_ + size > kPagesBytes) {
    GstAllocationParams aligned{.align = kHugePageBytes - 1};
    pages_.reset(gst_buffer_new_allocate(nullptr, kPagesBytes, &aligned));
    // System memory stays where it is, and a buffer that shares a part reads only that part.
    pagesData_ = const_cast<std::byte*>(ReadMapping(pages_.get()).bytes().data());
    madvise(pagesData_, kPagesBytes, MADV_HUGEPAGE);
    pagesUsed_ = 0;
  }
  gst_buffer_extract(buffer.get(), 0, pagesData_ + pagesUsed_, size);
  // The memory first, because a meta that describes planes refuses a buffer that lacks them.
  Owned<GstBuffer> copy(
      gst_buffer_copy_region(pages_.get(), GST_BUFFER_COPY_MEMORY, pagesUsed_, size));
  gst_buffer_copy_into(copy.get(), buffer.get(), GST_BUFFER_COPY_METADATA, 0, size);
  pagesUsed_ += size;
  return copy;
}

GstFlowReturn ReadAhead::chain(Owned<GstBuffer> buffer) {
  if (mayKeep() && (bytes_ > 0 || stream_.chooseGathering() == Gathering::AtOnce)) {
    bytes_ += gst_buffer_get_size(buffer.get()) + kBookkeepingBytes;
    kept_.emplace_back(packed(std::move(buffer)));
    return GST_FLOW_OK;
  }
  const GstFlowReturn flow = catchUp(GST_FLOW_OK);
  return goesOn(flow) ? stream_.chain(buffer.get()) : flow;
}

bool ReadAhead::handle(Owned<GstEvent> event) {
  if (onlyDescribesData(event.get()) && mayKeep()) {
    kept_.emplace_back(std::move(event));
    return true;
  }
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_STOP) {
    // Downstream takes no other event until it has had this one.
    const bool accepted = stream_.handle(std::move(event));
    catchUp(GST_FLOW_FLUSHING);
    return accepted;
  }
  stream_.reportIfFatal(catchUp(GST_FLOW_OK));
  return stream_.handle(std::move(event));
}

// The answer depends on the caps, which may be among what was kept.
void ReadAhead::answer(Survey& survey) {
  stream_.reportIfFatal(catchUp(GST_FLOW_OK));
  stream_.answer(survey);
}

void ReadAhead::release() {
  if (bytes_ > 0) stream_.reportIfFatal(catchUp(GST_FLOW_OK));
  stream_.release();
}

// Hands over what was kept. Once the flow has stopped, that is only what outlasts a flush.
GstFlowReturn ReadAhead::catchUp(GstFlowReturn flow) {
  if (std::exchange(isOver_, true)) return flow;
  pages_.reset();
  // What is set from now on applies at once, such as by an application that waited for the preroll.
  const std::unique_ptr<Processor, void (*)(Processor*)> processor(
      &stream_.processor(), [](Processor* held) { held->holdSettings(false); });
  processor->holdSettings(!kept_.empty() && processor->hasNewSettings());
  for (auto kept = std::exchange(kept_, {}); !kept.empty(); kept.pop_front()) {
    if (auto* event = std::get_if<Owned<GstEvent>>(&kept.front())) {
      if (goesOn(flow) || outlastsFlush(event->get())) stream_.handle(std::move(*event));
    } else if (goesOn(flow)) {
      flow = stream_.chain(std::get<Owned<GstBuffer>>(kept.front()).get());
    }
  }
  return flow;
}

}  // namespace cudadsp::gst
