// Samples as recordings store them, and their way into the formats that streams have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "gpucore/format/stream_format.h"

namespace cudadsp {

struct RawLayout {
  StreamFormat stream;  // what comes out

  // How one number is stored. Integers change their width only on the way to F32.
  bool integer = false;
  int bytes = 0;
  bool bigEndian = false;
  bool padded = false;        // 24 bits lie in the low end of 32
  bool offsetBinary = false;  // unsigned, where the stream's type is signed
  bool swapIq = false;

  [[nodiscard]] std::size_t rawFrameBytes() const {
    return static_cast<std::size_t>(stream.numbersPerFrame() * bytes);
  }
  // Whether the stored bytes are already the stream's.
  [[nodiscard]] bool isVerbatim() const;
  // Turns the raw frames that lie at the end of `frames` into the stream's, which fill it.
  void decode(std::span<std::byte> frames) const;
  // How many frames to read from a file at once: enough to keep a GPU busy, and few enough for a
  // display or a control to follow in real time.
  [[nodiscard]] std::int64_t blockFrames() const;
};

// For little-endian numbers of `type`. IQ has no 24-bit or 32-bit integers, which become F32, and
// no U8 with its zero at 128, which becomes S8.
RawLayout rawLayoutOf(StreamKind kind, SampleType type);

}  // namespace cudadsp
