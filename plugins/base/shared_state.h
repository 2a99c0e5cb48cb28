#pragma once

#include <gst/gst.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "gpucore/runtime/link.h"
#include "plugins/base/segments.h"
#include "plugins/base/settings.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// All that the streaming thread and other threads both touch. No lock is held while an element
// pushes or posts, so a callback from there may use every property.
class SharedState {
 public:
  struct Changes {
    bool restart = false;
    bool live = false;
  };

  explicit SharedState(std::span<const Property> properties) : settings_(properties) {}

  [[nodiscard]] Settings settings() const;
  // Returns whether the element should hear of it.
  bool setProperty(guint id, const GValue* value, Change change);
  void getProperty(guint id, GValue* value) const;
  void publish(std::string_view name, Settings::Value value);
  [[nodiscard]] bool hasChanges() const;
  // What was set since the last call.
  Changes takeChanges();
  // As if every property had been set again.
  void retryChanges();

  // Null when the element stops; the stats then stay as they last were.
  void setLink(std::shared_ptr<Link> link);
  [[nodiscard]] Owned<GstStructure> stats() const;

  SeekWatch seeks;
  std::atomic<std::uint64_t> framesIn = 0;
  std::atomic<std::uint64_t> framesOut = 0;
  std::atomic<GstClockTime> latency = 0;
  // A sink downstream may be waiting for something to preroll on.
  std::atomic<bool> prerollWanted = true;

 private:
  mutable std::mutex mutex_;
  Settings settings_;
  Changes changes_;
  std::shared_ptr<Link> link_;
  Owned<GstStructure> lastStats_;
};

}  // namespace cudadsp::gst
