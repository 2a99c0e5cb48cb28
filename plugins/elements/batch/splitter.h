#pragma once

#include <gst/gst.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "plugins/base/shared_state.h"
#include "plugins/elements/batch/couriers.h"
#include "plugins/elements/batch/lane.h"

namespace cudadsp::gst::batch {

// The ports of cudaunbatch by their slots.
struct PortList {
  [[nodiscard]] std::shared_ptr<Port> find(int slot) const;
  [[nodiscard]] std::shared_ptr<Port> first() const;
  [[nodiscard]] Ports all() const;

  mutable std::mutex mutex;
  std::map<int, std::shared_ptr<Port>> ports;
  std::vector<int> changedSlots;
  std::uint64_t framesDroppedEarlier = 0;  // by ports that are gone
};

// The life of cudaunbatch from start to stop, on its streaming thread. Any call may throw.
class Splitter {
 public:
  Splitter(GstPad* sinkPad, PortList& ports, SharedState& shared, Backlog backlog)
      : sinkPad_(sinkPad), ports_(ports), shared_(shared), source_{.backlog = backlog} {}

  void useSlots(int slots);
  void handle(GstEvent* event);
  void chain(GstBuffer* buffer);
  // On any thread.
  void flush(const SlotFlush& flush);

 private:
  void updateFormat();
  void updatePorts();
  void prerollUnusedPorts();
  void split(std::int64_t frames);

  GstPad* sinkPad_;
  PortList& ports_;
  SharedState& shared_;
  std::optional<StoredFormat> batchFormat_;
  Source source_;
  std::unique_ptr<SlotTable> table_;
  std::vector<Lane> lanes_;
  guint64 nextFrame_ = 0;
  bool hasHadData_ = false;
  Couriers couriers_;
};

}  // namespace cudadsp::gst::batch
