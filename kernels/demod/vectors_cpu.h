// The demodulator's 32-bit loops in the CPU's vectors. Each returns the non-finite samples that it
// has counted.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/demod/demodulation.h"
#include "kernels/demod/sideband.h"

namespace cudadsp::kernels::demod {

// For the samples from `first` to `end`.
std::uint64_t demodulateInVectors(const Demodulation<float>& job, std::int64_t first,
                                  std::int64_t end);

// Cuts a Phasing into tiles that fit the cache.
struct CpuTiling {
  static constexpr std::int64_t kWidest = 32;
  static constexpr std::int64_t kMostOutputs = 16384;

  explicit CpuTiling(const Phasing& phasing)
      : width(std::min<std::int64_t>(phasing.columns(), kWidest)),
        rows(std::min(kMostOutputs / width, phasing.rows())),
        abreast((phasing.columns() - 1) / width + 1),
        tiles(abreast * ((phasing.rows() - 1) / rows + 1)) {}

  std::int64_t width;
  std::int64_t rows;
  std::int64_t abreast;
  std::int64_t tiles;
};

std::uint64_t phaseInVectors(const Phasing& phasing, std::int64_t firstTile, std::int64_t endTile);

}  // namespace cudadsp::kernels::demod
