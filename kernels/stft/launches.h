#pragma once

#include "kernels/stft/passes.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::stft {

// Bands are summed in vectors, which read up to so many items past the last bin and weight.
inline constexpr int kBandOverread = 8;
// As ReadBins, in the processor's vectors.
void readBinsOnCpu(const BinPass& pass);
// The items from `first` to `end`, counted through the groups' columns.
void averageOnCpu(const AveragePass& pass, std::int64_t first, std::int64_t end);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const AveragePass& pass);
#endif

}  // namespace cudadsp::kernels::stft
