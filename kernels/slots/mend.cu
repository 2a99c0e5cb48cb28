#include "kernels/slots/mend.h"

#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"

using namespace cudadsp::kernels;

CUDADSP_COMPILE_FOR_EACH(InRows<slots::Mending, std::int64_t>);
