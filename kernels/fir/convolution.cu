#include <algorithm>

#include "kernels/common/launch.cuh"
#include "kernels/fir/convolution.h"

namespace cudadsp::kernels::fir {
namespace {

constexpr int kBinsAtOnce = 2;

template <class Value>
__global__ void convolve(const Convolution convolution, const ConvolutionPass pass) {
  convolveRow<Value, kBinsAtOnce>(
      convolution, pass, blockIdx.x, blockIdx.y * blockDim.x + threadIdx.x, gridDim.y * blockDim.x,
      [](unsigned long long& mark, unsigned long long value) { atomicMax(&mark, value); });
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const Convolution& convolution, ConvolutionPass pass) {
  constexpr int kThreads = 128;
  const int shares = std::max(convolution.blockSize / (kThreads * kBinsAtOnce), 1);
  const Grid grid{dim3(convolution.rows(pass), shares), kThreads};
  return visitValue(convolution.type, [&]<class Value>(Value) {
    return launch(convolve<Value>, grid, stream, convolution, pass);
  });
}

}  // namespace cudadsp::kernels::fir
