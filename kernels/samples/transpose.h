#pragma once

#include "kernels/samples/passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::samples {

std::uint64_t runOnCpu(const Transposition& transposition);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const Transposition& transposition);
#endif

}  // namespace cudadsp::kernels::samples
