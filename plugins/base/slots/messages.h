// What cudabatch, cudaunbatch and the elements between them tell each other.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "gpucore/operators/slots/change.h"
#include "plugins/base/timekeeper.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// Numbers that grow throughout the process, to tell which of two things happened first.
std::uint64_t nextMoment();

// One stream, from the request of its pad on. Both ends of the batch hold it, on any thread.
struct Ticket {
  int slot = 0;
  std::uint64_t stream = 0;
  std::function<void()> onHoldsChanged;

  std::atomic<std::uint64_t> releasedAt = UINT64_MAX;  // the moment at which its pad went
  std::atomic<int> flushes = 0;
  std::atomic<int> holds = 0;  // outputs that can take no more for now
  std::atomic<GstFlowReturn> flow = GST_FLOW_OK;
};

// The note of a SlotChange.
struct Notice {
  enum class Kind : std::uint8_t {
    Place,  // the run's frames lie on `timeline` from here on
    Event,
    End,  // of the run, at the anchor of `timeline`
  };

  Kind kind = Kind::Event;
  std::shared_ptr<Ticket> ticket;
  int flushes = 0;  // the ticket's at the time: after another, what this concerns is void
  Owned<GstEvent> event;
  Timeline timeline{};
  Placement placement;
  bool isBreak = false;  // at an End: more of the stream may follow

  static const Notice* of(const SlotChange& change) {
    return static_cast<const Notice*>(change.note.get());
  }
};

// A serialized event, which comes before the frames that it concerns.
struct BatchChanges {
  int slots = 0;
  double quietSeconds = 0;  // between two runs of a slot
  SlotChanges changes;

  [[nodiscard]] Owned<GstEvent> toEvent() &&;
  // Null for any other event. It lives as long as the event.
  static const BatchChanges* in(GstEvent* event);
};

// A flush of one stream, in an event that overtakes the data.
struct SlotFlush {
  std::shared_ptr<Ticket> ticket;
  Owned<GstEvent> event;

  [[nodiscard]] Owned<GstEvent> toEvent() &&;
  static const SlotFlush* in(GstEvent* event);
};

// What the elements after cudabatch need of it. It asks before each run of the batch, in a query
// that all fail, so that it takes every branch of a tee.
struct Survey {
  // Sums over the elements on one way downstream.
  struct Needs {
    GstClockTime quiet = 0;    // until the end of a run has come out
    GstClockTime history = 0;  // the input on which the output depends
    GstClockTime tail = 0;
    GstClockTime overhang = 0;  // of the output beyond the input's end
    GstClockTime memory = 0;    // the longest, not a sum
    GstClockTime leadIn = 0;    // the memory of the first elements, as far as they take one
    bool isFilter = true;
    bool takesLeadIn = true;
  };

  int slots = 0;
  // Of the way so far, on which `frames` come for `batchFrames` of the batch.
  Needs way;
  std::int64_t frames = 1;
  std::int64_t batchFrames = 1;
  // Of all ways.
  Needs most;
  std::int64_t period = 1;  // in frames of the batch

  void askPeerOf(GstPad* srcPad);
  static Survey* in(GstQuery* query);
};

// Asks cudabatch to end all runs and to survey anew, so that a setting can change.
Owned<GstEvent> makeBatchRestartEvent();
bool isBatchRestart(GstEvent* event);

// Tells cudabatch that a run now takes this much longer to leave an element, as with new taps.
Owned<GstEvent> makeLongerDrainEvent(GstClockTime extra);
std::optional<GstClockTime> longerDrainIn(GstEvent* event);

// The pad of cudabatch by which a slot is fed.
struct SlotSource {
  int slot = 0;
  Owned<GstPad> pad;

  void askPeerOf(GstPad* sinkPad);
  static SlotSource* in(GstQuery* query);
};

}  // namespace cudadsp::gst
