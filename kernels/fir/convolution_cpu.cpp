#include "kernels/fir/convolution.h"

#include <algorithm>

namespace cudadsp::kernels::fir {

std::uint64_t runOnCpu(const Convolution& convolution, ConvolutionPass pass) {
  constexpr int kBinsInCacheLine = 8;
  const auto raise = [](unsigned long long& mark, unsigned long long value) {
    mark = std::max(mark, value);
  };
  visitValue(convolution.type, [&]<class Value>(Value) {
    for (int row = 0; row < convolution.rows(pass); ++row) {
      convolveRow<Value, kBinsInCacheLine>(convolution, pass, row, 0, 1, raise);
    }
  });
  return 0;
}

}  // namespace cudadsp::kernels::fir
