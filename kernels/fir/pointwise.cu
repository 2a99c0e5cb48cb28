#include "kernels/fir/pointwise.h"

#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/fir/interpolation.h"
#include "kernels/fir/shift.h"

using namespace cudadsp::kernels;

CUDADSP_COMPILE_FOR_EACH(InRows<fir::StoreFrames, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::PickLanes, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::PutLanes, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(fir::AddCrosswise<float>);
CUDADSP_COMPILE_FOR_EACH(fir::AddCrosswise<double>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::Interpolation<float>, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::Interpolation<double>, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::ShiftLanes<float>, std::int64_t>);
CUDADSP_COMPILE_FOR_EACH(InRows<fir::ShiftLanes<double>, std::int64_t>);
