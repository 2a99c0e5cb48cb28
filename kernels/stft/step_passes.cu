#include "kernels/stft/step_passes.h"

#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"

using namespace cudadsp::kernels;

CUDADSP_COMPILE_FOR_EACH(InRows<stft::SumShares<float>, unsigned>);
CUDADSP_COMPILE_FOR_EACH(InRows<stft::SumShares<double>, unsigned>);
CUDADSP_COMPILE_FOR_EACH(stft::CompleteSums);
CUDADSP_COMPILE_FOR_EACH(InRows<stft::WindowRows<float>, unsigned>);
CUDADSP_COMPILE_FOR_EACH(InRows<stft::WindowRows<double>, unsigned>);
CUDADSP_COMPILE_FOR_EACH(InRows<stft::TakeCepstra<float>, unsigned>);
CUDADSP_COMPILE_FOR_EACH(InRows<stft::TakeCepstra<double>, unsigned>);
