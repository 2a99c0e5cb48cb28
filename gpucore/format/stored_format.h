#pragma once

#include <cstddef>

#include "gpucore/format/stream_format.h"
#include "kernels/samples/repack.h"

namespace cudadsp {

// A format, and what operators never see of how a stream lies in memory.
struct StoredFormat {
  StreamFormat stream;
  bool planar = false;  // one channel after another, in place of frames
  Packing packing;

  bool operator==(const StoredFormat&) const = default;

  [[nodiscard]] std::size_t numberBytes() const {
    return static_cast<std::size_t>(packing.bytesFor(stream.type));
  }
  [[nodiscard]] std::size_t frameBytes() const {
    return static_cast<std::size_t>(stream.numbersPerFrame()) * numberBytes();
  }
};

}  // namespace cudadsp
