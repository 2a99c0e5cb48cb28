#include "plugins/elements/batch/interleave.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cudadsp::gst::batch {
namespace {

// A batch's frames may lie a power of two apart, and then share a set of the cache.
constexpr std::int64_t kFramesAtOnce = 8;

// Calls `visit` with `bytes`, as a constant if it is a usual size, so that a copy is no call.
template <class Visit>
void visitSize(std::size_t bytes, Visit visit) {
  if (bytes == 2) return visit(std::integral_constant<std::size_t, 2>{});
  if (bytes == 4) return visit(std::integral_constant<std::size_t, 4>{});
  if (bytes == 8) return visit(std::integral_constant<std::size_t, 8>{});
  visit(bytes);
}

template <class Size, class Copy>
void place(std::span<const Piece> pieces, const SlotRange& range, Size sourceBytes,
           std::size_t targetBytes, int silence, Copy copy) {
  const std::size_t stride = targetBytes * range.slots;
  std::int64_t missing = range.frames * (range.end - range.first);
  for (const Piece& piece : pieces) missing -= piece.frames;
  for (std::int64_t first = 0; first < range.frames; first += kFramesAtOnce) {
    const std::int64_t end = std::min(first + kFramesAtOnce, range.frames);
    for (std::int64_t frame = first; frame < end && missing > 0; ++frame) {
      std::memset(range.batch + frame * stride + range.first * targetBytes, silence,
                  (range.end - range.first) * targetBytes);
    }
    for (const Piece& piece : pieces) {
      const std::int64_t from = std::max(first, piece.first);
      const std::int64_t frames = std::min(end, piece.first + piece.frames) - from;
      if (frames <= 0) continue;
      std::byte* target = range.batch + from * stride + piece.slot * targetBytes;
      const std::byte* source = piece.data + (from - piece.first) * sourceBytes;
      for (std::int64_t frame = 0; frame < frames; ++frame) {
        copy(target + frame * stride, source + frame * sourceBytes);
      }
    }
  }
}

}  // namespace

StoredFormat batchFormatOf(StoredFormat stream, int slots) {
  StreamFormat& format = stream.stream;
  if (std::int64_t{format.channels} * slots > kChannelRange.highest) {
    throw SettingError("slots=", slots, ": with channels=", format.channels,
                       " in each stream, it must be at most ",
                       kChannelRange.highest / format.channels);
  }
  format.channels *= slots;
  format.channelMask.reset();
  if (format.type == SampleType::RtlU8) format.type = SampleType::F32;
  format.validate();
  return stream;
}

void interleave(std::span<const Piece> pieces, const StoredFormat& stream, const SlotRange& range) {
  const std::size_t frameBytes = stream.frameBytes();
  if (stream.stream.type == SampleType::RtlU8) {
    place(pieces, range, frameBytes, frameBytes * sizeof(float), 0,
          [=](std::byte* target, const std::byte* source) {
            for (std::size_t number = 0; number < frameBytes; ++number) {
              reinterpret_cast<float*>(target)[number] =
                  toReal<float>(RtlByte{std::to_integer<std::uint8_t>(source[number])});
            }
          });
    return;
  }
  visitSize(frameBytes, [&](auto bytes) {
    place(pieces, range, bytes, bytes, stream.stream.type == SampleType::U8 ? 128 : 0,
          [=](std::byte* target, const std::byte* source) { std::memcpy(target, source, bytes); });
  });
}

void copyStrided(std::byte* target, const std::byte* source, std::size_t stride, std::size_t bytes,
                 std::int64_t count) {
  if (stride == bytes) bytes *= std::exchange(count, 1);
  visitSize(bytes, [&](auto size) {
    for (std::int64_t part = 0; part < count; ++part) {
      std::memcpy(target + part * size, source + part * stride, size);
    }
  });
}

}  // namespace cudadsp::gst::batch
