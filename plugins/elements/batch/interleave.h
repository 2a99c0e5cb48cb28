// The copies between separate streams and the slots of a batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "gpucore/format/stored_format.h"

namespace cudadsp::gst::batch {

// Frames of one stream, and their place in a batch.
struct Piece {
  const std::byte* data = nullptr;
  int slot = 0;
  std::int64_t first = 0;
  std::int64_t frames = 0;
};

// Thousands of streams leave nothing of one in the cache until its next turn.
inline void prefetch(const void* data, std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kMost = 1024;
  for (std::size_t offset = 0; offset < bytes && offset < kMost; offset += kLine) {
    __builtin_prefetch(static_cast<const std::byte*>(data) + offset);
  }
}

// Silence has no exact form in CU8, so a batch holds such samples as floats.
StoredFormat batchFormatOf(StoredFormat stream, int slots);

// Neighbouring slots of a batch in host memory.
struct SlotRange {
  std::byte* batch = nullptr;
  std::int64_t frames = 0;
  int slots = 0;  // of the whole batch
  int first = 0;
  int end = 0;
};

// Writes every frame of `range`: the pieces, and silence around them.
void interleave(std::span<const Piece> pieces, const StoredFormat& stream, const SlotRange& range);

// Takes `count` parts of `bytes` each, which lie `stride` apart.
void copyStrided(std::byte* target, const std::byte* source, std::size_t stride, std::size_t bytes,
                 std::int64_t count);

}  // namespace cudadsp::gst::batch
