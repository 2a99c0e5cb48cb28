#pragma once

#include <vector>

#include "kernels/fir/polyphase.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::fir {

// The CPU's loops read only values: a signal is not tuned, and nothing comes before it.

// Tunes the values that lie in the intake's target.
void mixOnCpu(const Intake& intake);
// The taps lie as [phase][i], oldest sample first, and a short phase starts at 1. `line` is room
// for one number of each of the signal's frames.
void sumDirectlyOnCpu(const DirectSum& sum, void* line);
void foldRowOnCpu(const Fold& fold, std::int64_t row);

#if CUDADSP_WITH_CUDA
// This also reads only values.
cudaError_t launchDirectSum(const Stream& stream, const DirectSum& sum);

cudaError_t launchIntake(const Stream& stream, const Intake& intake);

// The rest also read these stored types, if aligned to a whole sample. They count the non-finite
// samples up to their last output's newest one.
constexpr bool isReadInBatches(SampleType stored, Precision precision) {
  return stored == floatType(precision) ||
         (precision == Precision::Single &&
          (stored == SampleType::S16 || stored == SampleType::S8 || stored == SampleType::RtlU8));
}

// The fast form of a direct sum, for `up` of 1, and from 1 to kLongestFloatSum taps a phase.
cudaError_t launchDecimator(const Stream& stream, const DirectSum& sum);

cudaError_t launchFold(const Stream& stream, const Fold& fold);
// Folds and transforms in one kernel, in float. `twiddles` holds what bankTwiddles gave, which is
// empty if there is no such kernel for this many channels on this card.
cudaError_t launchBank(const Stream& stream, const Fold& fold, const float* twiddles);
std::vector<float> bankTwiddles(const Stream& stream, int channels);
#endif

}  // namespace cudadsp::kernels::fir
