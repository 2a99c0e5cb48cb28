// Copies a tile from shared memory to a dense stretch of global memory, in aligned vectors.
#pragma once

#include <cstdint>

#include "kernels/common/bulk_copy.cuh"

namespace cudadsp::kernels {

template <class Number>
CUDADSP_DEVICE unsigned numbersPastAlignment(const Number* address) {
  return reinterpret_cast<std::uintptr_t>(address) % sizeof(float4) / sizeof(Number);
}

// The tile begins `first` numbers into shared memory. All threads of the block call this once they
// have written it. It is quick only if the tile is aligned as its target is.
template <class Number>
CUDADSP_DEVICE void storeTile(int threads, Number* target, unsigned first, int count, bool bulk) {
  constexpr int kInVector = sizeof(float4) / sizeof(Number);
  const Number* tile = dynamicShared<Number>() + first;
  const int thread = threadIdx.x;
  if (bulk) fenceForBulkCopy();
  __syncthreads();
  if (first % kInVector != numbersPastAlignment(target)) {
#pragma unroll 1
    for (int i = thread; i < count; i += threads) target[i] = tile[i];
    return;
  }
  const int head = (0 - first) % kInVector;
  const int vectors = (count - head) / kInVector;
  if (thread < head) target[thread] = tile[thread];
  if (const int i = head + kInVector * vectors + thread; i < count) target[i] = tile[i];
  if (bulk) {
    if (thread == 0) bulkStore(target + head, tile + head, vectors * sizeof(float4));
    return;
  }
#pragma unroll 4
  for (int i = thread; i < vectors; i += threads) {
    reinterpret_cast<float4*>(target + head)[i] = reinterpret_cast<const float4*>(tile + head)[i];
  }
}

}  // namespace cudadsp::kernels
