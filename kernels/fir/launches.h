// The FIR family's kernels for the card.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/common/stream.h"
#include "kernels/fir/band_tile.h"
#include "kernels/fir/fold.h"

namespace cudadsp::kernels::fir {

cudaError_t launchIntake(const Stream& stream, const Intake& intake);

// The rest read these stored types, if aligned to a whole sample. They count the non-finite samples
// up to their last output's newest one.
constexpr bool isReadInBatches(SampleType stored, ValueType type) {
  using enum SampleType;
  return stored == type.stored() ||
         (type.precision == Precision::Single &&
          (stored == S16 || stored == S32 ||
           (type.complex ? stored == S8 || stored == RtlU8 : stored == S24)));
}

// The three ways to make a DirectSum write these types. Its taps lie as [tap][set].
constexpr bool isWrittenDirectly(SampleType stored, Precision precision) {
  return stored == SampleType::F32 ||
         stored == (precision == Precision::Single ? SampleType::S16 : SampleType::F64);
}

// For any sum. It is slow, but spreads even a few outputs over the card.
cudaError_t launchSingleOutputs(const Stream& stream, const DirectSum& sum);

// SciPy's resampling filters have this many taps from one input phase to one output phase.
inline constexpr int kSlideTaps = 21;
constexpr int slideParts(int tapCount, int up, int down) {
  return static_cast<int>(divideUp<std::int64_t>(tapCount, std::int64_t{kSlideTaps} * up * down)) *
         down;
}
// For real taps, followed by zeros up to slideParts x kSlideTaps x up of them.
cudaError_t launchSlide(const Stream& stream, const DirectSum& sum);
// How many times each thread of that kernel waits for memory.
int slideRounds(const Stream& stream, const DirectSum& sum);

struct BandTable {
  std::vector<std::byte> matrices;
  float scale;  // by which their products are multiplied
};

// How a Band is multiplied. Its rows are a multiple of kRoundRows.
struct BandForm {
  Precision precision;
  bool tensorCores;  // only for Single

  [[nodiscard]] int slots() const;
  // With more taps in a phase, its sums would be too long.
  [[nodiscard]] int longestPhase() const {
    return precision == Precision::Double ? 1 << 22 : kLongestFloatSum * (tensorCores ? 32 : 4);
  }
  [[nodiscard]] BandTable table(const std::vector<double>& weights, bool complexTaps) const;
};

struct BandOnCard {
  BandForm form;
  Band band;
  const void* matrices;
  float scale;
};
cudaError_t launchBand(const Stream& stream, const DirectSum& sum, const BandOnCard& onCard);

// The taps lie as [i][column]: the tap for the ith oldest sample of that column.
cudaError_t launchFold(const Stream& stream, const Fold& fold);
// Folds and transforms in one kernel, in float. `twiddles` holds what bankTwiddles gave, which is
// empty if there is no such kernel for this many channels on this card.
cudaError_t launchBank(const Stream& stream, const Fold& fold, const float* twiddles);
std::vector<float> bankTwiddles(const Stream& stream, int channels);

}  // namespace cudadsp::kernels::fir
