// Shared memory holds a tile's points, over which its windowed slices are then written, and after
// them the sums that later slices will add to.
#pragma once

#include "kernels/fft/mixed_radix.cuh"
#include "kernels/istft/any_size.h"
#include "kernels/istft/stretches.h"

namespace cudadsp::kernels::istft {

// How bins become the points of a complex transform.
enum class BinReader : std::uint8_t {
  Paired,   // an even count of real samples
  InOrder,  // IQ
  Wrapped,  // IQ that is shifted by an odd size's half, or an odd count of real samples
};

// What the host works out once for all blocks.
struct AnySizeLayout {
  SliceShape shape;
  Stretches stretches;
  BinReader reader;
  int bins;
  int turn;                // bin k lies at k + turn, in a circle
  int mirrorStep;          // the negative count of columns
  std::int64_t wrapBins;   // from past a slice's last channel in the tile to the next slice's first
  std::int64_t aheadBins;  // to the slice that is prefetched
  // Between the starts of these slices, a finished sum is the sample itself, and quads of them can
  // be stored whole.
  int firstPlainSlice;
  int endPlainSlice;
  unsigned abreast;  // the blocks that share the channels
  int tileSlices;
  int binStep;     // in numbers of a slice
  int toSecond;    // from a point's first number to its second, if it has one
  int keptOffset;  // in quads of shared memory
  int keptQuads;   // as the shape's, as are the next four
  int numbers;
  int pitch;
  Divisor hopNumbers;
  Divisor lanes;
  Divisor group;
  Divisor rowLines;  // of memory
};

}  // namespace cudadsp::kernels::istft
