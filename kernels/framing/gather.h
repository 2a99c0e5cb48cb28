#pragma once

#include "kernels/framing/slices.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::framing {

// Returns the count that belongs in the slices' tally, if they have one.
std::uint64_t gatherOnCpu(const Gather& gather);
#if CUDADSP_WITH_CUDA
cudaError_t launchGather(const Stream& stream, const Gather& gather);
#endif

}  // namespace cudadsp::kernels::framing
