#pragma once

#include "kernels/fft/array_passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::fft {

// Both return the count of non-finite items.
std::uint64_t rearrangeOnCpu(const Rearrangement& pass);
std::uint64_t checkRowsOnCpu(const RowCheck& check);

#if CUDADSP_WITH_CUDA
cudaError_t launchRearrangement(const Stream& stream, const Rearrangement& pass);
cudaError_t launchRowCheck(const Stream& stream, const RowCheck& check, Tally* tally);
#endif

}  // namespace cudadsp::kernels::fft
