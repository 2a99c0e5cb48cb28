// Copies from global to shared memory that do not pass through registers, so that a thread can have
// any number under way. On older cards they are plain copies with the same meaning.
#pragma once

#include <cassert>
#include <cstdint>
#include <cstring>

#include "kernels/common/bulk_copy.cuh"

// Where a bulk load goes. For sm_120, as in the RTX 5090, the cluster's form is a
// system call for which the driver reserves gigabytes. The block's form came with CUDA 12.8.
#if CUDART_VERSION >= 12080
#define CUDADSP_BULK_TARGET "shared::cta"
#else
#define CUDADSP_BULK_TARGET "shared::cluster"
#endif

namespace cudadsp::kernels {

// Both addresses are multiples of `Bytes`, which is 4, 8 or 16.
template <int Bytes>
CUDADSP_DEVICE void startCopy(void* shared, const void* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto target = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(target), "l"(global), "n"(Bytes)
                 : "memory");
  }
#else
#ifndef __CUDA_ARCH__
  assert((std::uintptr_t(global) | std::uintptr_t(shared)) % Bytes == 0);
#endif
  memcpy(__builtin_assume_aligned(shared, Bytes), __builtin_assume_aligned(global, Bytes), Bytes);
#endif
}

// Waits for this thread's copies.
CUDADSP_DEVICE void finishCopies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Loads by Hopper's bulk copy engine, for one thread of a block to use.
class BulkLoader {
 public:
  // `barrier` is in shared memory.
  CUDADSP_DEVICE explicit BulkLoader(std::uint64_t* barrier) : barrier_(barrier) {}

  // Returns when the data has arrived. Both addresses and the size are multiples of 16.
  CUDADSP_DEVICE void load(void* shared, const void* global, unsigned bytes) {
#if CUDADSP_HAS_BULK_COPY
    const auto barrier = static_cast<unsigned>(__cvta_generic_to_shared(barrier_));
    if (loads_ == 0)
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    fenceForBulkCopy();
    asm volatile(
        "{ .reg .pred done;"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %3;"
        "cp.async.bulk." CUDADSP_BULK_TARGET
        ".global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %4;"
        "@!done bra again; }" ::"r"(barrier),
        "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared))), "l"(global), "r"(bytes),
        "r"(loads_ % 2)
        : "memory");
#else
    assert((std::uintptr_t(global) | std::uintptr_t(shared) | bytes) % 16 == 0);
    memcpy(shared, global, bytes);
#endif
    ++loads_;
  }

 private:
  [[maybe_unused]] std::uint64_t* barrier_;
  unsigned loads_ = 0;
};

}  // namespace cudadsp::kernels
