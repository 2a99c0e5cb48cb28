#include "kernels/mask/mask.h"

#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"

using namespace cudadsp::kernels;

CUDADSP_COMPILE_FOR_EACH(InRows<mask::Masking<float>, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<mask::Masking<double>, std::int64_t>);
