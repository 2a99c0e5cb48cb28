#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "kernels/fft/dft_plan.h"

namespace cudadsp::kernels::fft {

// The transforms of RowFft on the CPU, in O(n log n) at any length. A row's result does not depend
// on the other rows, or on their number.
class RowDft {
 public:
  struct alignas(64) Scratch {
    std::array<std::byte, 64> bytes;
  };

  explicit RowDft(const RowFftSpec& spec);

  [[nodiscard]] std::size_t scratchItems() const;
  void run(const void* input, void* output, std::int64_t rows, Scratch* scratch) const;

 private:
  std::variant<DftPlan<float>, DftPlan<double>> plan_;
};

}  // namespace cudadsp::kernels::fft
