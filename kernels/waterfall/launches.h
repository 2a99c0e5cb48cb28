// The two passes that each backend does in its own way.
#pragma once

#include "kernels/waterfall/passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::waterfall {

// Returns the count of non-finite values.
std::uint64_t searchPeaksOnCpu(const PeakSearch& search);
void countLevelsOnCpu(const LevelCount& job);
#if CUDADSP_WITH_CUDA
cudaError_t launchPeakSearch(const Stream& stream, const PeakSearch& search, Tally* tally);
cudaError_t launchLevelCount(const Stream& stream, const LevelCount& job);
#endif

}  // namespace cudadsp::kernels::waterfall
