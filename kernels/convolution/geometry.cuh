// How a card's kernels cut a shape into blocks.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/common/launch.cuh"
#include "kernels/convolution/pass.h"

namespace cudadsp::kernels::convolution {

// A thread holds 32 points, so this many threads have all of a multiprocessor's registers.
constexpr int mostThreads(int pointBytes) { return 4096 / pointBytes; }

// In points. The padding keeps a warp's accesses in different banks.
constexpr int tileRowPitch(int pointBytes) { return 32 + 16 / pointBytes; }
constexpr int tileItemPitch(int team, int itemBits, int pointBytes) {
  const int padding = 128 >> itemBits;
  return team * tileRowPitch(pointBytes) + (padding < 16 ? 16 : padding % 128) / pointBytes;
}
inline constexpr int kColumnPitch = 33;

struct Blocks {
  int itemBits = 0;  // a block takes 2^itemBits neighbouring items
  int threads = 0;   // none if no block fits the card
  int sharedBytes = 0;

  [[nodiscard]] Grid gridOf(dim3 count) const {
    return {count, static_cast<unsigned>(threads), static_cast<std::size_t>(sharedBytes)};
  }
};

struct ItemRange {
  unsigned first = 0;
  unsigned count = 0;

  [[nodiscard]] CUDADSP_DEVICE bool holds(unsigned item) const { return item - first < count; }
};

// The items of one launch. Their scratch memory is [row][item][point].
struct Piece {
  Shape shape;
  unsigned firstItem;
  unsigned items;
  int itemBits;
  void* scratch;  // null for a shape of one row
  // Those that go straight between memory and the registers.
  ItemRange plainInput{};
  ItemRange plainOutput{};
};

template <class Real>
cudaError_t launchColumns(const Stream& stream, const Pass& pass, Piece piece, bool back);

// Small, because nearly always the kernel finds no mark and ends at once.
inline Grid spoilingGrid(std::int64_t items, const Stream& stream) {
  constexpr int kThreads = 256;
  return {static_cast<unsigned>(
              std::min<std::int64_t>(items / kThreads + 1, 4 * stream.multiprocessors)),
          kThreads};
}

inline int neighboursIn(const SampleView& view, int channels) {
  return view.isTimeMajor() ? channels : 1;
}

// Enough neighbouring channels to fill so many bytes, if there are so many.
inline int itemBitsFor(int bytes, fir::ValueType type, int neighbours) {
  return std::bit_width(static_cast<unsigned>(std::min(neighbours, bytes / type.bytes()) - 1));
}

// The L2 cache moves memory in sectors. It is slow to write part of one, and fastest with two.
inline constexpr int kSectorBytes = 32;

inline Blocks tileBlocks(const Stream& stream, Precision precision, int mostItemBits, int points) {
  const int pointBytes = 2 * realBytes(precision);
  const int team = points / 32;
  for (int bits = mostItemBits; bits >= 0; --bits) {
    const Blocks blocks{bits, team << bits,
                        pointBytes * tileItemPitch(team, bits, pointBytes) << bits};
    if (blocks.threads <= mostThreads(pointBytes) &&
        blocks.sharedBytes <= stream.sharedBytesPerBlock) {
      return blocks;
    }
  }
  return {};
}

// A column of `rows` points takes rows / 32 threads. A block's columns are neighbouring points of
// neighbouring items.
inline Blocks columnBlocks(const Stream& stream, fir::ValueType type, int neighbours, int rows) {
  const int pointBytes = 2 * realBytes(type.precision);
  const int team = rows / 32;
  const int bits = itemBitsFor(kSectorBytes, type, neighbours);
  int threads = std::min(team == 1 ? 128 : team == 4 ? 256 : 512, mostThreads(pointBytes));
  while (threads * kColumnPitch * pointBytes > stream.sharedBytesPerBlock) threads /= 2;
  const int columnBits = std::countr_zero(static_cast<unsigned>(threads / team));
  return {std::min(bits, std::max(columnBits - 2, 0)), threads,
          threads * kColumnPitch * pointBytes};
}

}  // namespace cudadsp::kernels::convolution
