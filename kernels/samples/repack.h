// Between the byte layouts of one sample type, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp {

struct Packing {
  bool bigEndian = false;
  bool padded = false;  // 24 bits lie in the low end of 32

  bool operator==(const Packing&) const = default;

  [[nodiscard]] CUDADSP_HOST_DEVICE int bytesFor(SampleType type) const {
    return padded ? 4 : sampleBytes(type);
  }
};

struct Repacking {
  static constexpr const char* kAction = "repack samples";
  const void* source;
  Packing sourcePacking;
  void* target;
  Packing targetPacking;
  SampleType type;
  std::int64_t numbers;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t number, Tally& /*counts*/) const {
    const int used = sampleBytes(type);
    const int sourceBytes = sourcePacking.bytesFor(type);
    const int targetBytes = targetPacking.bytesFor(type);
    const auto* from = static_cast<const std::int8_t*>(source) + number * sourceBytes;
    auto* to = static_cast<std::int8_t*>(target) + number * targetBytes;
    std::int8_t byte = 0;
    for (int place = 0; place < targetBytes; ++place) {
      // Padding repeats the sign.
      byte = place < used ? from[sourcePacking.bigEndian ? sourceBytes - 1 - place : place]
                          : static_cast<std::int8_t>(byte >> 7);
      to[targetPacking.bigEndian ? targetBytes - 1 - place : place] = byte;
    }
  }
};

}  // namespace cudadsp
