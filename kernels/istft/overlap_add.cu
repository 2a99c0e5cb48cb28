#include "kernels/common/for_each.cuh"
#include "kernels/istft/overlap.h"

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::istft::OverlapAddAs<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::istft::OverlapAddAs<double>);
