#pragma once

#include <gst/gst.h>

#include <memory>
#include <optional>

#include "gpucore/operators/slots/tracker.h"
#include "plugins/base/outlet.h"
#include "plugins/base/slots/describer.h"
#include "plugins/base/slots/messages.h"

namespace cudadsp::gst {

// An element's part in a batch: it keeps the streams in the slots apart, and tells the next element
// where they lie in the output. It does nothing until cudabatch has surveyed the element.
class SlotKeeper {
 public:
  SlotKeeper(GstElement* owner, GstPad* sinkPad) : owner_(owner), sinkPad_(sinkPad) {}

  [[nodiscard]] bool isInABatch() const { return isSurveyed_; }
  // Adds what the element needs, and asks on downstream. A run of the batch follows.
  void answer(Survey& survey, const Operator& op, GstClockTime latency, GstPad* srcPad);
  // Returns whether the event held changes, which go on with the output.
  bool take(GstEvent* event, Queue& queue, Operator& op);
  // For a buffer within a run. A batch's timestamps only count its frames, none of which may be
  // lost.
  [[nodiscard]] Placement overrule(Placement placement) const;
  // A setting that applies within a run may lengthen it.
  void noteDrainOf(const Operator& op, GstClockTime latency);
  void process(Queue& queue, Operator& op, const Input& input, const Output& output);
  // Before the output that they concern.
  void sendChanges(Outlet& outlet);
  void describe(GstBuffer* buffer, std::int64_t frames, const StreamFormat& format);
  void endRun();

  // Returns whether a new operator is to be made now. In a batch, one that is wanted has to wait
  // until cudabatch has ended the runs of all streams.
  bool allowsRestart(bool wanted);

 private:
  void checkEdges(const Operator& op);

  GstElement* owner_;
  GstPad* sinkPad_;
  std::unique_ptr<BatchDescriber> describer_;
  HeldNotes notes_;
  std::optional<SlotTracker> tracker_;  // for one run of the batch
  double quietSeconds_ = 0;
  GstClockTime drain_ = 0;   // that cudabatch allows for
  bool isSurveyed_ = false;  // for the present run
  bool restartWaits_ = false;
  bool hasWarned_ = false;
};

// How far the output can reach beyond the end of the input.
GstClockTime overhangOf(const Operator& op);

}  // namespace cudadsp::gst
