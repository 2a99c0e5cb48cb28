// What every kernel file needs: launching, shared memory, unrolling and counting.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/common/stream.h"

#define CUDADSP_DEVICE __device__ __forceinline__

namespace cudadsp::kernels {

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t sharedBytes = 0;
  // It may begin while the kernel before it runs, and then has to call awaitEarlierKernel.
  bool beginsEarly = false;
};

// Raises a kernel's limit of dynamic shared memory if it is too low. Always to the most, so that a
// launch on another thread never finds it lowered.
inline cudaError_t allowSharedBytes(const void* kernel, std::size_t bytes, const Stream& stream) {
  // No kernel has both static and dynamic shared memory.
  if (std::cmp_less_equal(bytes, kPortableSharedBytes)) return cudaSuccess;
  cudaFuncAttributes attributes{};
  const cudaError_t found = cudaFuncGetAttributes(&attributes, kernel);
  if (found != cudaSuccess) return found;
  const int most = stream.sharedBytesPerBlock - static_cast<int>(attributes.sharedSizeBytes);
  if (std::cmp_greater(bytes, most)) return cudaErrorLaunchOutOfResources;
  if (std::cmp_less_equal(bytes, attributes.maxDynamicSharedSizeBytes)) return cudaSuccess;
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
}

template <class... Parameters, class... Arguments>
[[nodiscard]] cudaError_t launch(void (*kernel)(Parameters...), const Grid& grid,
                                 const Stream& stream, const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "older cards take 4 KiB of parameters");
  const cudaError_t allowed =
      allowSharedBytes(reinterpret_cast<const void*>(kernel), grid.sharedBytes, stream);
  if (allowed != cudaSuccess) return allowed;
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.sharedBytes;
  config.stream = stream.handle;
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  config.attrs = &early;
  config.numAttrs = grid.beginsEarly && stream.earlyLaunches ? 1 : 0;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Once all blocks have called this, a next kernel that begins early may do so.
CUDADSP_DEVICE void admitNextKernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

CUDADSP_DEVICE void awaitEarlierKernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// A grid for a kernel that visits `count` items with `forEachItem`.
inline Grid gridForItems(std::int64_t count, const Stream& stream) {
  constexpr int kThreads = 256;
  const std::int64_t wanted = count / kThreads + 1;
  const std::int64_t enough = std::int64_t{stream.multiprocessors} * 32;
  return {static_cast<unsigned>(wanted < enough ? wanted : enough), kThreads};
}

template <class Body>
CUDADSP_DEVICE void forEachItem(std::int64_t count, Body body) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    body(i);
  }
}

extern __shared__ __align__(128) unsigned char dynamicSharedBytes[];

template <class T>
CUDADSP_DEVICE T* dynamicShared() {
  return reinterpret_cast<T*>(dynamicSharedBytes);
}

// Calls body<0>() to body<Count - 1>(), so that the index can select registers and templates.
template <int Count, class Body>
CUDADSP_DEVICE void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body.template operator()<I>(), ...);
  }(std::make_integer_sequence<int, Count>{});
}

CUDADSP_DEVICE void addToTally(unsigned long long& counter, unsigned long long count) {
  if (count != 0) atomicAdd(&counter, count);
}

}  // namespace cudadsp::kernels
