#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/slots/change.h"
#include "gpucore/operators/slots/held_notes.h"
#include "gpucore/operators/slots/mender.h"
#include "gpucore/operators/slots/traits.h"

namespace cudadsp {

// Runs an operator on a batch, so that each run in a slot comes out as it would alone. Such a run
// must begin at a multiple of the period, and after the slot's last one has come out in full.
class SlotTracker {
 public:
  // `notes` outlasts the trackers of a batch's runs.
  SlotTracker(const Operator& op, int slots, HeldNotes& notes);

  // For how long the output is silent after a run, as the next operator needs it.
  void setQuiet(const Operator& op, double seconds);
  // Changes to the input. Those of one slot come in their order.
  void add(Queue& queue, Operator& op, const SlotChanges& changes);
  // In place of `op.process`, on its queue.
  void process(Queue& queue, Operator& op, const Input& input, const Output& output);
  // The same changes at the output, as far as the input has got.
  SlotChanges takeChanges() { return std::exchange(made_, {}); }

 private:
  struct Slot {
    bool wasUsed = false;
    bool keepsState = false;  // of a lead-in, when the run begins
    bool running = false;
    // Where the run's frame 0 lies, which for a resumed run is before it was resumed.
    std::int64_t inputStart = 0;
    std::int64_t outputStart = 0;
    std::int64_t firstOutput = 0;
    std::int64_t lastChange = 0;          // in the output
    std::optional<std::int64_t> samples;  // of the signal behind an input spectrum
  };

  [[nodiscard]] std::int64_t toOutput(std::int64_t frames) const;
  [[nodiscard]] std::int64_t nextStop(std::int64_t end) const;
  void passReached(Queue& queue, Operator& op);
  void reset(Operator& op, int slot) const;
  void leadIn(Operator& op, SlotChange change);
  void begin(Operator& op, SlotChange change);
  void end(Queue& queue, Operator& op, SlotChange change);
  void replaceDrain(Queue& queue, Operator& op, int slot);
  [[nodiscard]] std::int64_t outputLength(const Operator& op, const SlotChange& end) const;
  void cut(const Operator& op, SlotChange change);
  void takeNote(SlotChange change);
  void releaseNotes(int slot, std::int64_t frame = INT64_MAX);
  void resetChannel(Operator& op, SlotChange change);
  void passNote(const SlotChange& note);
  void pass(SlotChange change, std::int64_t frame);

  std::vector<Slot> slots_;
  Period period_;
  bool keepsState_;  // or else each frame comes out by itself, as under a mask
  std::int64_t quietFrames_ = 0;
  std::int64_t framesIn_ = 0;
  std::multimap<std::int64_t, SlotChange> coming_;
  HeldNotes& notes_;
  SlotChanges made_;
  SlotMender mender_;
  std::optional<DeviceMemory> drain_;  // the operator's, for the runs that end at one frame
};

}  // namespace cudadsp
