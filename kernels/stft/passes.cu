#include <algorithm>
#include <bit>

#include "kernels/common/for_each.cuh"
#include "kernels/stft/launches.h"

namespace cudadsp::kernels::stft {
namespace {

constexpr unsigned kAverageThreads = 512;
constexpr int kItemsAtOnce = 4;
constexpr unsigned kMostParts = 16;
constexpr std::int64_t kFramesPerPart = 16;

// Threads go along the output in x. Those in y share a long group's frames.
template <class Real>
__global__ void averageKernel(const AveragePass pass) {
  const std::int64_t item = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::int64_t group = item / pass.columns;
  const std::int64_t column = item - group * pass.columns;
  double* parts = dynamicShared<double>() + threadIdx.x;
  parts[threadIdx.y * blockDim.x] = pass.part<Real>(group, column, threadIdx.y, blockDim.y);
  __syncthreads();
  if (threadIdx.y != 0 || group >= pass.groups()) return;
  double result = 0;
  for (unsigned y = 0; y < blockDim.y; ++y) result = pass.combine(result, parts[y * blockDim.x]);
  pass.finish<Real>(group, column, result);
}

// Groups that are one bundle each have only to be scaled and read out.
__global__ void readBundlesKernel(const float* powers, float* output, std::int64_t count,
                                  float scale, const Readout<float> readout) {
  const std::int64_t first = std::int64_t{blockIdx.x} * kItemsAtOnce * blockDim.x + threadIdx.x;
  float own[kItemsAtOnce];
  unroll<kItemsAtOnce>(
      [&]<int I> { own[I] = powers[std::min(first + I * blockDim.x, count - 1)]; });
  unroll<kItemsAtOnce>([&]<int I> {
    const std::int64_t item = first + I * blockDim.x;
    if (item < count) output[item] = readout.ofPower(own[I] * scale);
  });
}

cudaError_t launchAverage(const Stream& stream, const AveragePass& pass) {
  const std::int64_t frames =
      std::min<std::int64_t>(pass.frames, pass.groupFrames) / pass.bundleFrames;
  const auto wanted = static_cast<unsigned>(frames / kFramesPerPart);
  const unsigned parts = std::clamp(std::bit_floor(wanted), 1U, kMostParts);
  const unsigned across = kAverageThreads / parts;
  const Grid grid{static_cast<unsigned>((pass.groups() * pass.columns + across - 1) / across),
                  dim3(across, parts), kAverageThreads * sizeof(double)};
  return visitReal(pass.precision, [&](auto real) {
    return launch(averageKernel<decltype(real)>, grid, stream, pass);
  });
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const AveragePass& pass) {
  const std::int64_t whole = pass.frames / pass.groupFrames;
  if (pass.bundleFrames != pass.groupFrames || whole == 0) return launchAverage(stream, pass);
  const std::int64_t count = whole * pass.columns;
  const auto* powers = static_cast<const float*>(pass.powers);
  auto* output = static_cast<float*>(pass.output);
  const Grid grid{static_cast<unsigned>((count - 1) / kItemsAtOnce / kAverageThreads + 1),
                  kAverageThreads};
  const float scale = pass.maximum ? 1 : 1 / static_cast<float>(pass.groupFrames);
  const cudaError_t result = launch(readBundlesKernel, grid, stream, powers, output, count, scale,
                                    pass.readout.as<float>());
  AveragePass rest = pass;
  rest.powers = powers + count;
  rest.output = output + count;
  rest.frames %= pass.groupFrames;
  return result != cudaSuccess || rest.frames == 0 ? result : launchAverage(stream, rest);
}

}  // namespace cudadsp::kernels::stft

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::stft::ReadBins<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::stft::ReadBins<double>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::stft::AddLevels<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::stft::AddLevels<double>);
