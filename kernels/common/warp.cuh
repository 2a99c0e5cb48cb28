// Matrix products on the tensor cores: sums += a * b, where all 32 lanes of a warp make the same
// call and each holds a fragment of every matrix. With g = lane / 4 and t = lane % 4, sums[i] is
// row g + 8 (i / 2) and column 2 t + i % 2 of a 16 x 8 matrix.
//
// They need code for compute capability 8.0 or later, and trap in any other.
#pragma once

#include <cuda_fp16.h>

#include "kernels/common/launch.cuh"

#ifdef __CUDACC__  // the simulator brings its own
namespace cudadsp::kernels {

#if __CUDA_ARCH__ >= 800
#define CUDADSP_MMA(form, bits)                                                       \
  asm volatile("mma.sync.aligned." form                                               \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(bits(a[0])), "r"(bits(a[1])), "r"(bits(a[2])), "r"(bits(a[3])),  \
                 "r"(bits(b[0])), "r"(bits(b[1])))
#else
#define CUDADSP_MMA(form, bits) __trap()
#endif

// a[i] is row g + 8 (i % 2) and column t + 4 (i / 2) of 16 x 8, and b[i] is row t + 4 i and column
// g of 8 x 8. The last 13 bits of each factor are ignored.
CUDADSP_DEVICE void mmaTf32(float (&sums)[4], const float (&a)[4], const float (&b)[2]) {
  CUDADSP_MMA("m16n8k8.row.col.f32.tf32.tf32", __float_as_uint);
}

// The same with a pair in place of each factor: two adjacent columns of a, which is 16 x 16, or two
// adjacent rows of b, which is 16 x 8.
CUDADSP_DEVICE void mmaF16(float (&sums)[4], const __half2 (&a)[4], const __half2 (&b)[2]) {
  CUDADSP_MMA("m16n8k16.row.col.f32.f16.f16", reinterpret_cast<const unsigned&>);
}

#undef CUDADSP_MMA

}  // namespace cudadsp::kernels
#endif
