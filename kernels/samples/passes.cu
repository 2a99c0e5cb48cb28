#include "kernels/common/for_each.cuh"
#include "kernels/samples/passes.h"
#include "kernels/samples/repack.h"

using namespace cudadsp;
using namespace cudadsp::kernels::samples;

#define CUDADSP_COMPILE_CONVERSIONS(Stored)          \
  CUDADSP_COMPILE_FOR_EACH(Convert<Stored, float>);  \
  CUDADSP_COMPILE_FOR_EACH(Convert<Stored, double>); \
  CUDADSP_COMPILE_FOR_EACH(Convert<float, Stored>);  \
  CUDADSP_COMPILE_FOR_EACH(Convert<double, Stored>)

CUDADSP_COMPILE_CONVERSIONS(std::int8_t);
CUDADSP_COMPILE_CONVERSIONS(std::uint8_t);
CUDADSP_COMPILE_CONVERSIONS(std::int16_t);
CUDADSP_COMPILE_CONVERSIONS(Int24);
CUDADSP_COMPILE_CONVERSIONS(std::int32_t);
CUDADSP_COMPILE_CONVERSIONS(RtlByte);
CUDADSP_COMPILE_FOR_EACH(Convert<float, double>);
CUDADSP_COMPILE_FOR_EACH(Convert<double, float>);
CUDADSP_COMPILE_FOR_EACH(Set<float>);
CUDADSP_COMPILE_FOR_EACH(Set<double>);
CUDADSP_COMPILE_FOR_EACH(CountNonFinite<float>);
CUDADSP_COMPILE_FOR_EACH(CountNonFinite<double>);
CUDADSP_COMPILE_FOR_EACH(CopyStrided);
CUDADSP_COMPILE_FOR_EACH(Repacking);
