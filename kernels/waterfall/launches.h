// The two passes that each backend does in its own way.
#pragma once

#include "kernels/waterfall/passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::waterfall {

std::uint64_t runOnCpu(const PeakSearch& search, Tally* /*tally*/);
std::uint64_t runOnCpu(const LevelCount& job);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const PeakSearch& search, Tally* tally);
cudaError_t launchPass(const Stream& stream, const LevelCount& job);
#endif

}  // namespace cudadsp::kernels::waterfall
