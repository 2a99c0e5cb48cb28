#pragma once

#include <vector>

#include "kernels/common/stream.h"
#include "kernels/fir/convolution.h"
#include "kernels/fir/polyphase.h"

namespace cudadsp::kernels::fir {

// These read only values: their signal is not tuned, and nothing comes before it.
cudaError_t launchDirectSum(const Stream& stream, const DirectSum& sum);
cudaError_t launchConvolutionPass(const Stream& stream, const Convolution& convolution,
                                  ConvolutionPass pass);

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

}  // namespace cudadsp::kernels::fir
