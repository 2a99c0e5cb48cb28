#pragma once

#include "kernels/common/repack.h"
#include "kernels/common/sample_passes.h"
#include "kernels/common/stream.h"

namespace cudadsp::kernels {

cudaError_t launchConversion(const Stream& stream, const Conversion& conversion, Tally* tally);
cudaError_t launchFill(const Stream& stream, const Fill& fill);
cudaError_t launchRepacking(const Stream& stream, const Repacking& repacking);
cudaError_t launchTransposition(const Stream& stream, const Transposition& transposition);
cudaError_t launchNonFiniteCount(const Stream& stream, const SampleRange& samples, Tally* tally);

}  // namespace cudadsp::kernels
