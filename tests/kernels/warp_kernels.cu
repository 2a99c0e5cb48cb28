#include "tests/kernels/warp_kernels.h"

#include "kernels/common/warp.cuh"

namespace cudadsp::test {
namespace {

CUDADSP_DEVICE int ownLane() { return static_cast<int>(threadIdx.x) % kLanes; }

CUDADSP_DEVICE double exchanged(const Exchange& job, unsigned mask, double value) {
  switch (job.instruction) {
    case WarpInstruction::Index:
      return __shfl_sync(mask, value, ownLane() * job.operand, job.width);
    case WarpInstruction::Up:
      return __shfl_up_sync(mask, static_cast<float>(value), job.operand, job.width);
    case WarpInstruction::Down:
      return __shfl_down_sync(mask, static_cast<int>(value), job.operand, job.width);
    case WarpInstruction::Xor:
      return __shfl_xor_sync(mask, value, job.operand, job.width);
    case WarpInstruction::Ballot:
      return __ballot_sync(mask, value > 0);
    case WarpInstruction::Any:
      return __any_sync(mask, value > 0) != 0;
    case WarpInstruction::All:
      return __all_sync(mask, value > 0) != 0;
    case WarpInstruction::Sync:
      break;
  }
  auto* shared = kernels::dynamicShared<double>();
  shared[threadIdx.x] = value;
  __syncwarp(mask);
  return shared[threadIdx.x ^ job.operand];
}

__global__ void exchangeValues(Exchange job) {
  const bool inMask = (job.mask >> ownLane() & 1) != 0;
  double& value = job.values[threadIdx.x];
  value = exchanged(job, inMask ? job.mask : ~job.mask, value);
}

// Each warp makes 16 rows.
__global__ void multiply(Product job) {
  const int group = ownLane() / 4;
  const int place = ownLane() % 4;
  const int row = static_cast<int>(threadIdx.x) / kLanes * 16 + group;
  const auto sumAt = [&](int i) -> float& {
    return job.sums[(row + i / 2 * 8) * 8 + 2 * place + i % 2];
  };
  const auto aAt = [&](int i, int k) { return job.a[(row + i % 2 * 8) * job.depth + k]; };
  const auto bAt = [&](int k) { return job.b[k * 8 + group]; };

  float sums[4] = {sumAt(0), sumAt(1), sumAt(2), sumAt(3)};
  if (job.f16) {
    const auto aPair = [&](int i, int k) { return __floats2half2_rn(aAt(i, k), aAt(i, k + 1)); };
    const auto bPair = [&](int k) { return __floats2half2_rn(bAt(k), bAt(k + 1)); };
    for (int first = 0; first < job.depth; first += 16) {
      const int k = first + 2 * place;
      const __half2 a[4] = {aPair(0, k), aPair(1, k), aPair(2, k + 8), aPair(3, k + 8)};
      const __half2 b[2] = {bPair(k), bPair(k + 8)};
      kernels::mmaF16(sums, a, b);
    }
  } else {
    for (int first = 0; first < job.depth; first += 8) {
      const int k = first + place;
      const float a[4] = {aAt(0, k), aAt(1, k), aAt(2, k + 4), aAt(3, k + 4)};
      const float b[2] = {bAt(k), bAt(k + 4)};
      kernels::mmaTf32(sums, a, b);
    }
  }
  for (int i = 0; i < 4; ++i) sumAt(i) = sums[i];
}

__global__ void makeMistake(Mistake mistake) {
  const bool strays = ownLane() == 5;
  float sums[4]{};
  const float a[4]{};
  const float b[2]{};
  switch (mistake) {
    case Mistake::LaneAtAnotherBarrier:
      if (strays) return __syncthreads();
      __shfl_xor_sync(~0U, 0, 1);
      break;
    case Mistake::DifferentMasks:
      __ballot_sync(strays ? 0xffU : ~0U, 1);
      break;
    case Mistake::LaneOutsideItsMask:
      __syncwarp(~(1U << 5));
      break;
    case Mistake::SourceHasReturned:
      if (!strays) __shfl_down_sync(~0U, 0, 1);
      break;
    case Mistake::BadWidth:
      __shfl_sync(~0U, 0, 0, 12);
      break;
    case Mistake::ProductLacksALane:
      if (!strays) kernels::mmaTf32(sums, a, b);
      break;
    case Mistake::ProductInTwoBranches:
      if (strays) kernels::mmaTf32(sums, a, b);
      if (!strays) kernels::mmaTf32(sums, a, b);
      break;
  }
}

}  // namespace

cudaError_t launchExchange(const kernels::Stream& stream, const Exchange& exchange) {
  const kernels::Grid grid{1, kWarpTestThreads, kWarpTestThreads * sizeof(double)};
  return kernels::launch(exchangeValues, grid, stream, exchange);
}

cudaError_t launchProduct(const kernels::Stream& stream, const Product& product) {
  const kernels::Grid grid{1, static_cast<unsigned>(product.rows / 16 * kLanes)};
  return kernels::launch(multiply, grid, stream, product);
}

cudaError_t launchMistake(const kernels::Stream& stream, Mistake mistake) {
  return kernels::launch(makeMistake, {1, kLanes}, stream, mistake);
}

}  // namespace cudadsp::test
