// The FIR family's loops for the CPU. They read and write only dense values: a signal is not tuned,
// and nothing comes before it.
#pragma once

#include <cstdint>

#include "kernels/fir/band.h"
#include "kernels/fir/fold.h"

namespace cudadsp::kernels::fir {

// Converts and counts, but does not tune, samples in any layout.
void takeInStridedOnCpu(const Intake& intake);
// Tunes the values that lie in the intake's target.
void mixOnCpu(const Intake& intake);

// The taps lie oldest sample first, and each twice: for I and for Q.
void foldRowOnCpu(const Fold& fold, std::int64_t row);

// A signal's lanes, one after another, from a frame that may lie before the signal's first.
struct Lines {
  void* data;
  std::int64_t pitch;
  std::int64_t firstFrame;

  template <class Real>
  [[nodiscard]] Real* at(int lane, std::int64_t frame) const {
    return static_cast<Real*>(data) + (lane * pitch + frame - firstFrame);
  }
};

void fillLinesOnCpu(const DirectSum& sum, const Lines& lines, std::int64_t first, std::int64_t end);

// The sums below may read this many numbers past a line's last frame, and past the last tap.
inline constexpr int kMostOverread = 64;

// Makes the items from `first` to `end`, which count [channel][output]. The taps lie as
// [set][re, im][phase][i], oldest sample first, and a short phase starts at 1.
void sumSinglyOnCpu(const DirectSum& sum, const Lines& lines, std::int64_t first, std::int64_t end);

// Of a Band that fills this processor's vectors.
int bandSlotsOnCpu(Precision precision);

// One item multiplies one matrix by a few of the laps' lanes.
struct BandItems {
  static constexpr int kColumns = 6;

  Band band;
  Laps laps;
  const void* matrices;
  int lapLanes;  // that share a set of taps

  [[nodiscard]] std::int64_t perMatrix() const { return divideUp(laps.count * lapLanes, kColumns); }
};

// The lines reach a matrix's rows past the first and the last output's newest frame.
void sumBandOnCpu(const DirectSum& sum, const Lines& lines, const BandItems& items,
                  std::int64_t first, std::int64_t end);

}  // namespace cudadsp::kernels::fir
