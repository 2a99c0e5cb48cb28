#pragma once

#include "kernels/framing/slices.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::framing {

std::uint64_t runOnCpu(const Gather& gather);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const Gather& gather);
#endif

}  // namespace cudadsp::kernels::framing
