#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "gpucore/format/stored_format.h"
#include "plugins/base/slots/table.h"
#include "plugins/elements/batch/interleave.h"
#include "plugins/elements/batch/port.h"

namespace cudadsp::gst::batch {

// What holds for all slots while one buffer of a batch is taken apart.
struct Source {
  std::shared_ptr<const std::byte> data;
  StoredFormat format;  // of one stream
  int formats = 0;      // counts the changes of that, from 0 for none yet
  std::size_t frameBytes = 0;
  std::size_t stride = 0;
  Backlog backlog;
};

// Makes the frames and changes of one slot into stamped buffers and events for its port.
class Lane {
 public:
  explicit Lane(int slot) : slot_(slot) {}

  void setPort(std::shared_ptr<Port> port);
  void prefetchPort() const {
    if (port_) prefetch(port_.get(), sizeof(Port));
    if (ticket_) prefetch(ticket_.get(), sizeof(Ticket));
  }
  // Adds the port to `waiting` if it now has to be served.
  void take(SlotTable& table, const Source& source, Ports& waiting);

 private:
  void takeSpan(const SlotTable::Span& span);
  void takeChange(const SlotChange& change, std::int64_t framesShown);
  void takeNotice(const Notice& notice);
  void takeDrain(const SlotChange& change, std::int64_t framesShown);
  void takeEvent(GstEvent* event);
  void sendCaps();
  void send(Delivery delivery);
  void post(Delivery delivery);

  int slot_;
  std::shared_ptr<Port> port_;
  bool portIsNew_ = false;
  const Source* source_ = nullptr;  // within `take`
  bool needsServing_ = false;

  std::shared_ptr<Ticket> ticket_;
  int flushes_ = 0;
  std::vector<Owned<GstEvent>> sticky_;  // for a port that comes later, in their order
  std::optional<StreamFormat> input_;    // as it came into the batch
  int formatSent_ = 0;
  Stamper stamper_;
  GstClockTime latest_ = GST_CLOCK_TIME_NONE;  // to which a buffer of this run may last
  bool isRunning_ = false;
  bool discont_ = true;
  bool resync_ = false;
};

}  // namespace cudadsp::gst::batch
