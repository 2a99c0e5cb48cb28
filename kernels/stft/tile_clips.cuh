// A launch on many clips, each a whole signal of one channel. blockIdx.y is the clip.
#pragma once

#include "kernels/stft/tile.cuh"

namespace cudadsp::kernels::stft {

// Makes the arguments, which describe the first clip at its full width, those of this block's
// clip, and clears the tile's rows that lie past that clip's last. Returns whether any are left.
template <class T>
CUDADSP_DEVICE bool enterClip(FusedStft& stft, TileLayout& layout, unsigned firstRow) {
  const Clips& clips = stft.clips;
  const std::int64_t inputOffset = blockIdx.y * clips.inputPitch;
  stft.slices.signal.fresh.data += inputOffset;
  stft.source.data += inputOffset;
  stft.output += std::uint64_t{blockIdx.y} * layout.rows * clips.rowFloats;
  layout.prefetchEnd -= inputOffset;
  if (clips.extents == nullptr) return true;

  const ClipExtent extent = clips.extents[blockIdx.y];
  const unsigned firstUnused = max(firstRow, extent.rows);
  const unsigned endRow = min(firstRow + T::kRows, layout.rows);
  if (firstUnused < endRow) {
    float* unused = stft.output + std::uint64_t{firstUnused} * clips.rowFloats;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < (endRow - firstUnused) * clips.rowFloats; i += T::kThreads) {
      unused[i] = 0;
    }
  }
  stft.slices.signal.end = extent.frames;
  layout.rows = extent.rows;
  layout.endFreshRow = min(layout.endFreshRow, extent.endInnerRow);
  return firstRow < extent.rows;
}

}  // namespace cudadsp::kernels::stft
