#include "plugins/elements/batch/splitter.h"

#include <algorithm>
#include <utility>

#include "gst/cudadsp-batch.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/memory.h"

namespace cudadsp::gst::batch {
namespace {

constexpr std::size_t kLanesAhead = 4;

struct MappedBatch {
  explicit MappedBatch(GstBuffer* batch) : buffer(gst_buffer_ref(batch)), mapping(batch) {}

  Owned<GstBuffer> buffer;
  ReadMapping mapping;
};

}  // namespace

std::shared_ptr<Port> PortList::find(int slot) const {
  const std::scoped_lock lock(mutex);
  const auto found = ports.find(slot);
  return found != ports.end() ? found->second : nullptr;
}

std::shared_ptr<Port> PortList::first() const {
  const std::scoped_lock lock(mutex);
  return ports.empty() ? nullptr : ports.begin()->second;
}

Ports PortList::all() const {
  const std::scoped_lock lock(mutex);
  Ports list;
  for (const auto& [slot, port] : ports) list.push_back(port);
  return list;
}

void Splitter::useSlots(int slots) {
  if (table_ && table_->slots() == slots) return;
  table_ = std::make_unique<SlotTable>(slots);
  lanes_.clear();
  for (int slot = 0; slot < slots; ++slot) lanes_.emplace_back(slot).setPort(ports_.find(slot));
  updateFormat();
}

void Splitter::updateFormat() {
  if (!batchFormat_ || !table_) return;
  StoredFormat format = *batchFormat_;
  if (format.stream.channels % table_->slots() != 0) {
    throw FormatError("the input has channels=", format.stream.channels, ", but the batch has ",
                      table_->slots(), " slots: no element before this may mix their channels");
  }
  format.stream.channels /= table_->slots();
  format.stream.channelMask.reset();
  if (format == source_.format) return;
  source_.format = format;
  source_.frameBytes = format.frameBytes();
  source_.stride = batchFormat_->frameBytes();
  ++source_.formats;
}

void Splitter::updatePorts() {
  const std::scoped_lock lock(ports_.mutex);
  for (const int slot : std::exchange(ports_.changedSlots, {})) {
    const auto found = ports_.ports.find(slot);
    if (slot >= table_->slots()) continue;
    lanes_[slot].setPort(found != ports_.ports.end() ? found->second : nullptr);
  }
}

void Splitter::handle(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (const BatchChanges* batch = BatchChanges::in(event)) {
    useSlots(batch->slots);
    table_->add(batch->changes);
    if (table_->hasChangesNow()) split(0);
  } else if (type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    batchFormat_ = parseCaps(caps);
    updateFormat();
  } else if (type == GST_EVENT_EOS || gst_event_has_name(event, kEndRunEvent) != FALSE) {
    if (table_) table_->restart();
    nextFrame_ = 0;
    if (type != GST_EVENT_EOS) return;
    Ports unused = ports_.all();
    std::erase_if(unused, [](const auto& port) { return !port->endIfUnused(); });
    couriers_.serve(std::move(unused));
  }
}

void Splitter::chain(GstBuffer* buffer) {
  if (!table_ || source_.formats == 0)
    throw FormatError("the input is no batch: put cudabatch before it");
  const auto batch = std::make_shared<const MappedBatch>(buffer);
  const auto frames = static_cast<std::int64_t>(batch->mapping.bytes().size() / source_.stride);
  if (buffer->offset != nextFrame_ || gst_cuda_dsp_buffer_get_batch_meta(buffer) == nullptr) {
    throw FormatError("the batch has lost track of its streams: only cuda* elements, queue, tee ",
                      "and capsfilter may lie before cudaunbatch, and none may drop buffers");
  }
  nextFrame_ += frames;
  source_.data = {batch, batch->mapping.bytes().data()};
  split(frames);
  if (!std::exchange(hasHadData_, true)) prerollUnusedPorts();
  shared_.framesIn += frames;
  shared_.framesOut += frames;
}

void Splitter::prerollUnusedPorts() {
  const Owned<GstCaps> caps = makeCaps(source_.format);
  Ports unused = ports_.all();
  std::erase_if(unused, [&](const std::shared_ptr<Port>& port) {
    SlotSource source{port->slot()};
    source.askPeerOf(sinkPad_);
    return source.pad || !port->prerollIfUnused(caps.get());
  });
  couriers_.serve(std::move(unused));
}

void Splitter::split(std::int64_t frames) {
  updatePorts();
  table_->advance(frames);
  Ports waiting;
  for (std::size_t slot = 0; slot < lanes_.size(); ++slot) {
    if (slot + kLanesAhead < lanes_.size()) lanes_[slot + kLanesAhead].prefetchPort();
    lanes_[slot].take(*table_, source_, waiting);
  }
  source_.data.reset();
  couriers_.serve(std::move(waiting));
}

void Splitter::flush(const SlotFlush& flush) {
  const std::shared_ptr<Port> port = ports_.find(flush.ticket->slot);
  if (port && port->flush(*flush.ticket, flush.event.get())) couriers_.serve({port});
}

}  // namespace cudadsp::gst::batch
