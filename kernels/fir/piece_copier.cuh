// Copies from global to shared memory that run while a band's block computes. On older cards they
// are plain copies with the same meaning.
#pragma once

#include "kernels/common/async_copy.cuh"
#include "kernels/fir/band_tile.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define CUDADSP_HAS_COPY_GROUPS 1
#else
#define CUDADSP_HAS_COPY_GROUPS 0
#endif

namespace cudadsp::kernels::fir {

inline constexpr unsigned kNoPiece = ~0U;

// Fills shared memory in turns, in each of which the block's threads write pieces side by side.
class PieceCopier {
 public:
  CUDADSP_DEVICE PieceCopier(std::byte* shared, const std::byte* global)
      : target_(shared + threadIdx.x * kPieceBytes), source_(global) {}

  // Copies the source's piece of that number, unless it is kNoPiece.
  template <int Turn>
  CUDADSP_DEVICE void start(unsigned piece) const {
    constexpr int kOffset = Turn * kBandThreads * kPieceBytes;
#if CUDADSP_HAS_COPY_GROUPS
    // As a branch around startCopy this takes four times as many instructions.
    asm volatile(
        "{ .reg .pred wanted; .reg .b64 source;"
        "setp.ne.u32 wanted, %2, -1;"
        "mad.wide.u32 source, %2, 16, %1;"
        "@wanted cp.async.cg.shared.global [%0 + %3], [source], 16; }" ::"r"(
            static_cast<unsigned>(__cvta_generic_to_shared(target_))),
        "l"(source_), "r"(piece), "n"(kOffset)
        : "memory");
#else
    if (piece == kNoPiece) return;
    startCopy<kPieceBytes>(target_ + kOffset, source_ + std::size_t{piece} * kPieceBytes);
#endif
  }

 private:
  std::byte* target_;
  const std::byte* source_;
};

// Closes a group of this thread's copies, for which it can then wait apart from later ones.
CUDADSP_DEVICE void endCopyGroup() {
#if CUDADSP_HAS_COPY_GROUPS
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Latest>
CUDADSP_DEVICE void finishCopyGroupsBut() {
#if CUDADSP_HAS_COPY_GROUPS
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

}  // namespace cudadsp::kernels::fir
