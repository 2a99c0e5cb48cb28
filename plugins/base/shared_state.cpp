#include "plugins/base/shared_state.h"

#include <utility>

#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

Tally tallyOf(const Link* link) {
  try {
    if (link != nullptr) return link->work().readTally();
  } catch (const DeviceError& error) {
    GST_WARNING("cannot read the counts: %s", error.what());  // the stream reports the failure
  }
  return {};
}

Owned<GstStructure> makeStats(const Link* link, guint64 framesIn, guint64 framesOut) {
  const bool linked = link != nullptr;
  const char* backend = "none";
  if (linked) backend = link->device().backend() == Backend::Cuda ? "cuda" : "cpu";
  const Tally tally = tallyOf(link);
  return Owned<GstStructure>(gst_structure_new(
      "cudadsp-stats",                                                                   //
      "backend", G_TYPE_STRING, backend,                                                 //
      "device", G_TYPE_STRING, linked ? link->device().name().c_str() : "none",          //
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
  if (!settings_.set(id, value)) return change == Change::Live;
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
