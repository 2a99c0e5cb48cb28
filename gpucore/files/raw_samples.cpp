#include "gpucore/files/raw_samples.h"

#include <algorithm>
#include <cstring>

namespace cudadsp {
namespace {

// A width that is known when compiling makes the loops several times faster.
template <class Visit>
void withWidth(int bytes, Visit visit) {
  if (bytes == 1) visit(std::integral_constant<std::size_t, 1>{});
  if (bytes == 2) visit(std::integral_constant<std::size_t, 2>{});
  if (bytes == 3) visit(std::integral_constant<std::size_t, 3>{});
  if (bytes == 4) visit(std::integral_constant<std::size_t, 4>{});
  if (bytes == 8) visit(std::integral_constant<std::size_t, 8>{});
}

void reverseBytes(std::span<std::byte> numbers, int bytes) {
  withWidth(bytes, [numbers](auto width) {
    for (std::size_t i = 0; i < numbers.size(); i += width) {
      for (std::size_t j = 0; j < width / 2; ++j)
        std::swap(numbers[i + j], numbers[i + width - 1 - j]);
    }
  });
}

void swapPairs(std::span<std::byte> numbers, int bytes) {
  withWidth(bytes, [numbers](auto width) {
    for (std::size_t i = 0; i < numbers.size(); i += 2 * width) {
      for (std::size_t j = 0; j < width; ++j) std::swap(numbers[i + j], numbers[i + width + j]);
    }
  });
}

// Writing from the front never overtakes reading, since `raw` is the end of `floats`.
template <class Stored>
void widen(std::span<const std::byte> raw, std::size_t width, std::span<std::byte> floats) {
  for (std::size_t i = 0; i < raw.size() / width; ++i) {
    Stored stored{};
    std::memcpy(&stored, &raw[i * width], sizeof stored);
    const auto value = toReal<float>(stored);
    std::memcpy(&floats[i * sizeof value], &value, sizeof value);
  }
}

bool widens(const RawLayout& layout) { return layout.integer && isFloat(layout.stream.type); }

}  // namespace

bool RawLayout::isVerbatim() const {
  return !bigEndian && !offsetBinary && !swapIq && !widens(*this);
}

void RawLayout::decode(std::span<std::byte> frames) const {
  const std::span raw = frames.last(frames.size() / stream.frameBytes() * rawFrameBytes());
  const auto width = static_cast<std::size_t>(bytes);
  if (bigEndian) reverseBytes(raw, bytes);
  if (offsetBinary) {
    for (std::size_t top = width - 1; top < raw.size(); top += width) raw[top] ^= std::byte{0x80};
  }
  if (widens(*this)) {
    (padded || width == sizeof(Int24) ? widen<Int24> : widen<std::int32_t>)(raw, width, frames);
  }
  if (swapIq) swapPairs(frames, sampleBytes(stream.type));
}

std::int64_t RawLayout::blockFrames() const {
  constexpr double kSeconds = 0.1;
  constexpr double kLeastBytes = 64 << 10;
  constexpr double kMostBytes = 4 << 20;
  const auto frameBytes = static_cast<double>(rawFrameBytes());
  const double frames =
      std::clamp(stream.rate * kSeconds, kLeastBytes / frameBytes, kMostBytes / frameBytes);
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(frames));
}

RawLayout rawLayoutOf(StreamKind kind, SampleType type) {
  RawLayout layout{.stream = {.kind = kind, .type = type},
                   .integer = !isFloat(type),
                   .bytes = sampleBytes(type)};
  if (kind != StreamKind::Iq) return layout;
  if (type == SampleType::S24 || type == SampleType::S32) layout.stream.type = SampleType::F32;
  if (type == SampleType::U8) {
    layout.stream.type = SampleType::S8;
    layout.offsetBinary = true;
  }
  return layout;
}

}  // namespace cudadsp
