#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "gpucore/operators/slots/change.h"

namespace cudadsp {

// Notes that lie after output which an operator has yet to make. If their run is cut first, that
// output is made only when it resumes, perhaps in another run of the batch, and they wait for it.
class HeldNotes {
 public:
  void add(SlotChange note) {
    SlotChanges& notes = slots_[note.slot].notes;
    if (!notes.empty()) note.frame = std::max(note.frame, notes.back().frame);
    notes.push_back(std::move(note));
  }
  [[nodiscard]] bool hasAny(int slot) const { return slots_.contains(slot); }

  // Each is given the frame at which the run's output starts, before the cut and after it.
  void suspend(int slot, std::int64_t start) { move(slot, -start, true); }
  void resume(int slot, std::int64_t start) { move(slot, start, false); }

  // Hands over a slot's notes up to that frame.
  template <class Pass>
  void release(int slot, std::int64_t frame, const Pass& pass) {
    const auto found = slots_.find(slot);
    if (found == slots_.end()) return;
    SlotChanges& notes = found->second.notes;
    const auto end = std::ranges::upper_bound(notes, frame, {}, &SlotChange::frame);
    std::for_each(notes.begin(), end, pass);
    notes.erase(notes.begin(), end);
    if (notes.empty()) slots_.erase(found);
  }

  // The same for all runs that go on.
  template <class Pass>
  void releaseAll(std::int64_t frame, const Pass& pass) {
    for (auto next = slots_.begin(); next != slots_.end();) {
      const auto& [slot, held] = *next++;
      if (!held.isSuspended) release(slot, frame, pass);
    }
  }

 private:
  struct Held {
    SlotChanges notes;
    bool isSuspended = false;
  };

  void move(int slot, std::int64_t frames, bool suspends) {
    const auto found = slots_.find(slot);
    if (found == slots_.end()) return;
    found->second.isSuspended = suspends;
    for (SlotChange& note : found->second.notes) note.frame += frames;
  }

  std::map<int, Held> slots_;
};

}  // namespace cudadsp
