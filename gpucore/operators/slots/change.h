#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

namespace cudadsp {

// A batch is one long run whose channels fall into equal slots, and each slot carries the runs of
// other streams, one after another. This is something that happens to a slot, before that frame of
// the batch. It is known before the frame comes.
struct SlotChange {
  enum class Kind : std::uint8_t {
    LeadIn,  // frames from before a break follow, for filters that keep their state across it
    Begin,
    Resume,  // a run that was cut goes on, from its frame `count`, which has been here before
    Drain,   // a spectrum's run will have `count` frames, made of `samples`
    End,
    Cut,           // the run stops without a drain
    Abandon,       // the run that was cut will not resume
    ResetChannel,  // the slot's channel `count`
    Note,
  };

  Kind kind = Kind::Note;
  int slot = 0;
  std::int64_t frame = 0;
  std::int64_t count = 0;
  std::int64_t samples = 0;
  double longestSeconds = INFINITY;  // at an End: what the run may last with its tail
  std::shared_ptr<const void> note;  // means nothing to operators
  double holeSeconds = 0;            // at a LeadIn: between its frames and the run's
  bool holeIsJitter = false;         // to the first operator, which then goes on however long it is
};

using SlotChanges = std::vector<SlotChange>;

}  // namespace cudadsp
