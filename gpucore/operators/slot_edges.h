#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/operators/operator.h"

namespace cudadsp {

// In a batch, separate signals begin and end in the channels of one long run. Each gets silence
// around it and a `resetChannel` before it, which makes most operators treat it as a run of its
// own. An operator for which that is not enough derives from this as well.
class SlotEdges {
 public:
  // For the output frames of a signal from `first` on.
  struct Gains {
    std::int64_t first = 0;
    std::vector<double> values;
  };

  virtual ~SlotEdges() = default;

  // Throws a SettingError if one of that many equal groups of channels would reach another.
  virtual void requireSlotsApart(int /*slots*/) const {}
  // A signal may begin only at a multiple of so many input frames. The hop and the ratio of the
  // rates need no mention.
  [[nodiscard]] virtual std::int64_t startAlignment() const { return 1; }

  // What turns the output into that of a run of its own, at its start and at the end of that much
  // input. Where both cover a frame, the second holds.
  [[nodiscard]] virtual Gains gainsAtStart() const { return {}; }
  [[nodiscard]] virtual Gains gainsAtEnd(std::int64_t /*inputFrames*/) const { return {}; }
  // The turns by which to rotate all complex output of a signal that began that many frames ago.
  [[nodiscard]] virtual double rotation(std::int64_t /*framesAgo*/) const { return 0; }

  // Whether its drain differs from what it makes of silence after the signal. If so, the second
  // writes the whole drain in dense frames, as if the run ended now, and the run goes on.
  [[nodiscard]] virtual bool drainsOtherThanSilence() const { return false; }
  virtual void previewDrain(const Output& /*output*/) {}
};

}  // namespace cudadsp
