// A block of the any-size kernel computes a tile of successive rows, once for each slice of their
// bundles. Its shared memory holds the tile's points, then sums of bands or of bundles, then sums
// for the slices' means.
#pragma once

#include "kernels/fft/mixed_radix.cuh"
#include "kernels/stft/any_size.h"

namespace cudadsp::kernels::stft {

// What the host works out once for all blocks. A block is short, so every instruction of its
// bookkeeping counts.
struct AnySizeLayout {
  Divisor channels;
  int rows;
  int tiles;  // the blocks after these do the carry
  int lastBundleFrames;
  int firstFreshSlice;  // of those that lie wholly in the fresh input
  int endFreshSlice;
  bool stagesAll;  // even those need more than a plain read
  bool bulkStores;
  BinForm form;    // that the last pass stores
  int rowNumbers;  // of that
  int sumsOffset;  // in bytes of shared memory, as is the next
  int meansOffset;
  int melLists;
  Divisor melLanes;
  unsigned quadsReciprocal;

  // Of the fresh input.
  const std::byte* firstSlice;
  std::int64_t hopBytes;
  std::int64_t channelBytes;
  std::int64_t wrapBytes;  // from past the last channel to the next bundle's first
  unsigned frameBytes;
  int lineSamples;  // from one of a column's samples to the next

  // Each row prefetches some lines for a later slice.
  Divisor prefetchLines;
  unsigned prefetchChannelBytes;  // interleaved channels share the work
  std::int64_t prefetchOffset;
  const std::byte* prefetchEnd;
};

template <class Item>
CUDADSP_DEVICE Item* sharedAt(int offset) {
  return reinterpret_cast<Item*>(dynamicShared<std::byte>() + offset);
}

// The rows of a tile that have a slice in one turn.
struct SliceTile {
  int rows;
  int firstSlice;
  int firstChannel;
  const std::byte* samples;  // of its first row, if that lies in the fresh input

  CUDADSP_DEVICE int bundleOf(const AnySizeLayout& layout, int row) const {
    return layout.channels.quotient(firstChannel + row);
  }
  CUDADSP_DEVICE int sliceOf(const AnySizeStft& stft, const AnySizeLayout& layout, int row) const {
    return firstSlice + bundleOf(layout, row) * stft.bundleFrames;
  }
  CUDADSP_DEVICE int channelOf(const AnySizeLayout& layout, int row) const {
    return layout.channels.remainder(firstChannel + row);
  }
  CUDADSP_DEVICE const std::byte* samplesOf(const AnySizeLayout& layout, int row,
                                            unsigned frame) const {
    return samples + unsigned(row) * layout.channelBytes +
           unsigned(bundleOf(layout, row)) * layout.wrapBytes +
           std::uint64_t{frame} * layout.frameBytes;
  }
};

// Samples that need more than a plain read wait for the first pass in their column's own points.
template <bool Real>
CUDADSP_DEVICE int stagedPoints(const fft::MixedPlan& plan) {
  return Real ? (plan.first.radix + 1) / 2 : plan.first.radix;
}
template <bool Real>
CUDADSP_DEVICE float* stagedSample(const fft::MixedPlan& plan, float2* home, unsigned line) {
  return reinterpret_cast<float*>(home + (Real ? line / 2 : line) * plan.linePitch) +
         (Real ? line % 2 : 0);
}

// Each kind is compiled in a file of its own, so that they build side by side.
template <bool Real>
cudaError_t launchAnySizeKernel(const Stream& stream, const Grid& grid, const AnySizeStft& stft,
                                const AnySizeLayout& layout);

}  // namespace cudadsp::kernels::stft
