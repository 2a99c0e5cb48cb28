#pragma once

#include <optional>
#include <vector>

#include "gpucore/operators/fft/block_shape.h"

namespace cudadsp {

// The inverse takes whatever is not set from its input's format.
struct FftSettings {
  static constexpr int kDefaultSize = 1024;
  static constexpr Range<int> kMaxBinsRange{0, kFftSizeRange.highest};

  bool inverse = false;
  std::optional<int> size;
  std::vector<int> shape;  // of a row-major block, in place of `size`
  std::vector<int> axes;   // empty means all
  std::optional<FftNorm> norm;
  std::optional<bool> shift;
  bool onesided = true;  // forward, for real input
  int maxBins = 0;       // inverse: the bins to use along the last of `axes`; 0 means all

  // Throws a SettingError for what is wrong whatever the input.
  void validate() const;
  // The block that `size`, `shape` and `axes` describe by themselves.
  [[nodiscard]] BlockShape block() const;
};

}  // namespace cudadsp
