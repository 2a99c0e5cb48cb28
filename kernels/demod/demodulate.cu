#include "kernels/common/for_each.cuh"
#include "kernels/demod/demodulation.h"

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::demod::Demodulation<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::demod::Demodulation<double>);
