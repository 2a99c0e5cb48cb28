// Products of nearly a float's accuracy from mmaF16. Each factor is the sum of two halves, which
// hold 22 bits between them, and three products stand for one.
#pragma once

#include "kernels/common/warp.cuh"

namespace cudadsp::kernels {

// One thread's part of mmaF16's operand `b`.
struct alignas(16) HalvesFragment {
  __half2 high[2];
  __half2 low[2];
};

// For numbers below 65504.
__host__ __device__ inline void splitInHalves(float a, float b, __half2& high, __half2& low) {
  high = __floats2half2_rn(a, b);
  low = __floats2half2_rn(a - __low2float(high), b - __high2float(high));
}

// Brings the largest sample that four neighbouring threads hold to between 2^14 and 2^15, and
// returns the samples' new unit. The whole warp calls it.
template <int Count>
CUDADSP_DEVICE float normalizeInQuad(float (&samples)[Count]) {
  float top = 0x1p-112F;  // whose unit is the least normal float
  unroll<Count>([&]<int I> { top = fmaxf(top, fabsf(samples[I])); });
  top = fmaxf(top, __shfl_xor_sync(~0U, top, 1));
  top = fmaxf(top, __shfl_xor_sync(~0U, top, 2));
  const unsigned unit = (__builtin_bit_cast(unsigned, top) & 0x7f80'0000U) - (14U << 23);
  const auto inverse = __builtin_bit_cast(float, (254U << 23) - unit);
  unroll<Count>([&]<int I> { samples[I] *= inverse; });
  return __builtin_bit_cast(float, unit);
}

}  // namespace cudadsp::kernels
