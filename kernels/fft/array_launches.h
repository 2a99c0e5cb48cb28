#pragma once

#include "kernels/fft/array_passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::fft {

std::uint64_t runOnCpu(const Rearrangement& pass);
std::uint64_t runOnCpu(const RowCheck& check);

#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const Rearrangement& pass);
cudaError_t launchPass(const Stream& stream, const RowCheck& check);
#endif

}  // namespace cudadsp::kernels::fft
