// A filter of any ratio as products of small matrices, for both backends.
//
// The filter's phases repeat, so the outputs are cut into laps that all start at the same phase. A
// lap is cut into groups of a few outputs. One group of one lane is a row of samples times a banded
// matrix of taps, and that matrix serves every lap and every lane.
#pragma once

#include <cstdint>

#include "kernels/fir/polyphase.h"

namespace cudadsp::kernels::fir {

// The matrices are [set][group][row][slot]. A row weights one sample, oldest first. A slot sums one
// output, or with complex taps two slots do: one for the taps' real and one for their imaginary
// part.
struct Band {
  int slots;
  int rows;
  int groups;  // in a lap; the last may reach past its end
  int groupOutputs;
  int lapOutputs;
  int lapInputs;
  int phase;   // of a lap's first output
  int period;  // the fewest outputs after which that phase comes again

  // The frame that a group's row 0 weights, counted from the newest frame of the lap's first
  // output.
  [[nodiscard]] CUDADSP_HOST_DEVICE int firstRow(const DirectSum& sum, int group) const {
    const std::int64_t position = phase + std::int64_t{group} * groupOutputs * sum.down;
    return static_cast<int>(position / sum.up) - (sum.longestPhase() - 1);
  }
};

// The laps that hold a sum's outputs.
struct Laps {
  int skipped;              // outputs of the first lap that come before the sum's own
  std::int64_t firstFrame;  // the newest frame of the first lap's first output
  std::int64_t count;

  Laps(const DirectSum& sum, const Band& band)
      : skipped(static_cast<int>(sum.firstOutput % band.period)),
        firstFrame((sum.position - std::int64_t{skipped} * sum.down - band.phase) / sum.up),
        count(divideUp(skipped + sum.outputs, band.lapOutputs)) {}
};

}  // namespace cudadsp::kernels::fir
