#pragma once

#include "kernels/stft/passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::stft {

// As ReadBins, with the processor's vectors where it reads powers or their logarithms.
void readBinsOnCpu(const BinPass& pass);
std::uint64_t runOnCpu(const AveragePass& pass);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const AveragePass& pass);
#endif

}  // namespace cudadsp::kernels::stft
