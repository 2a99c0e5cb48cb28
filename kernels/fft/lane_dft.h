// The transforms of RowFft for common sizes, with a row in each lane of the processor's vectors.
// That is several times as fast as KissFFT, which takes one row at a time.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/fft/row_spec.h"

namespace cudadsp::kernels::fft {

// Room for one complex point of as many rows as a vector holds.
struct alignas(64) LanePoint {
  std::array<std::byte, 64> bytes;
};

struct LaneDft {
  using Scratch = LanePoint;
  // Sizes that fit the cache, have no factors but 2, 3 and 5, and are even if the rows are real.
  static bool takes(const RowFftSpec& spec);
  explicit LaneDft(const RowFftSpec& spec);

  [[nodiscard]] std::size_t scratchPoints() const { return roots.size() + 2; }
  static bool isThreadSafe() { return true; }
  void run(const void* input, void* output, std::int64_t rows, LanePoint* scratch) const;

  RowFftSpec spec;
  int points;  // of the complex transform: a real row is packed into half as many
  std::vector<int> radices;
  std::vector<std::complex<double>> roots;  // exp(-pi i k / points), once round the circle
};

}  // namespace cudadsp::kernels::fft
