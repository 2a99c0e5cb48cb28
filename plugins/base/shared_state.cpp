#include "plugins/base/shared_state.h"

#include <utility>

#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

// A failure of the device is for the stream to report.
template <class Result, class Read>
Result readQuietly(const Link* link, Read read) {
  try {
    if (link != nullptr) return read(*link);
  } catch (const DeviceError& error) {
    GST_WARNING("cannot read the stats: %s", error.what());
  }
  return {};
}

Owned<GstStructure> makeStats(const Link* link, guint64 framesIn, guint64 framesOut) {
  const auto* device = readQuietly<Device*>(link, [](const Link& open) { return &open.device(); });
  const auto tally =
      readQuietly<Tally>(link, [](const Link& open) { return open.work().readTally(); });
  const bool linked = device != nullptr;
  const char* backend = "none";
  if (linked) backend = device->backend() == Backend::Cuda ? "cuda" : "cpu";
  return Owned<GstStructure>(gst_structure_new(
      "cudadsp-stats",                                                                   //
      "backend", G_TYPE_STRING, backend,                                                 //
      "device", G_TYPE_STRING, linked ? device->name().c_str() : "none",                 //
      "bytes-uploaded", G_TYPE_UINT64, guint64{linked ? link->bytesUploaded() : 0},      //
      "bytes-downloaded", G_TYPE_UINT64, guint64{linked ? link->bytesDownloaded() : 0},  //
      "frames-in", G_TYPE_UINT64, framesIn,                                              //
      "frames-out", G_TYPE_UINT64, framesOut,                                            //
      "non-finite", G_TYPE_UINT64, guint64{tally.nonFinite},                             //
      "clipped", G_TYPE_UINT64, guint64{tally.clipped}, nullptr));
}

}  // namespace

Settings SharedState::settings() const {
  const std::scoped_lock lock(mutex_);
  return settings_;
}

bool SharedState::setProperty(guint id, const GValue* value, Change change) {
  const std::scoped_lock lock(mutex_);
  // The same value again can name a file that has changed, or pick one of several sources anew.
  if (!settings_.set(id, value) && change != Change::Live) return false;
  changes_.restart |= change == Change::Restarts;
  changes_.live |= change == Change::Live;
  return true;
}

void SharedState::getProperty(guint id, GValue* value) const {
  const std::scoped_lock lock(mutex_);
  settings_.get(id, value);
}

void SharedState::publish(std::string_view name, Settings::Value value) {
  const std::scoped_lock lock(mutex_);
  settings_.set(name, std::move(value));
}

bool SharedState::hasChanges() const {
  const std::scoped_lock lock(mutex_);
  return changes_.restart || changes_.live;
}

SharedState::Changes SharedState::takeChanges() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changes_, {});
}

void SharedState::retryChanges() {
  const std::scoped_lock lock(mutex_);
  changes_ = {.restart = true, .live = true};
}

void SharedState::setLink(std::shared_ptr<Link> link) {
  Owned<GstStructure> last = link ? nullptr : stats();
  const std::scoped_lock lock(mutex_);
  lastStats_ = std::move(last);
  link_.swap(link);
  framesIn = 0;
  framesOut = 0;
}

Owned<GstStructure> SharedState::stats() const {
  std::unique_lock lock(mutex_);
  if (lastStats_) return Owned<GstStructure>(gst_structure_copy(lastStats_.get()));
  const std::shared_ptr<Link> link = link_;
  lock.unlock();  // the counts wait for the device
  return makeStats(link.get(), framesIn, framesOut);
}

}  // namespace cudadsp::gst
