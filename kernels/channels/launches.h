// The card's side of the jobs across channels.
#pragma once

#include <cstddef>

#include "kernels/channels/mix.h"
#include "kernels/channels/pick.h"
#include "kernels/channels/reference.h"
#include "kernels/common/stream.h"

namespace cudadsp::kernels::channels {

cudaError_t launchFrames(const Stream& stream, const Pick& pick, Tally* tally);
cudaError_t launchFrames(const Stream& stream, const Mix& mix, Tally* tally);
cudaError_t launchFrames(const Stream& stream, const Reference& job, Tally* tally);

// The room for Mix::fragments, or 0 if such a matrix is not one for the tensor cores.
std::size_t fragmentBytes(const Stream& stream, const Mix& mix);
// Makes them from Mix::weights.
cudaError_t launchFragments(const Stream& stream, const Mix& mix);
// For a mix that has fragments, and types that suit.
cudaError_t launchOnTensorCores(const Stream& stream, const Mix& mix, Tally* tally);

}  // namespace cudadsp::kernels::channels
