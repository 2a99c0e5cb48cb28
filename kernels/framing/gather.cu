#include <algorithm>
#include <bit>

#include "kernels/common/for_each.cuh"
#include "kernels/framing/batch.cuh"
#include "kernels/framing/gather.h"

namespace cudadsp::kernels::framing {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarp = 32;
constexpr int kBatchNumbers = 8;  // what a thread reads at once
// A row's threads write this many successive samples, which suits the memory's pages.
constexpr int kSpan = 1024;

// locate(offset, part) is as SignalView::locate, for a sample of this row.
template <class Real, int Parts, class Locate>
CUDADSP_DEVICE void gatherSpan(const Gather& gather, std::int64_t start, int begin, Real* target,
                               Locate locate) {
  constexpr int kBatch = kBatchNumbers / Parts;
  const Slices& slices = gather.slices;
  const auto* window = static_cast<const Real*>(gather.window);
  const int end = min(begin + kSpan, slices.size);
  const int step = blockDim.x;
  for (int first = begin + threadIdx.x; first < end; first += kBatch * step) {
    std::int64_t indexes[kBatchNumbers];
    Real values[kBatchNumbers];
    unroll<kBatchNumbers>(
        [&]<int I> { indexes[I] = locate(min(first + I / Parts * step, end - 1), I % Parts); });
    loadBatch(slices.signal, indexes, values);
    unroll<kBatch>([&]<int I> {
      const int offset = first + I * step;
      if (offset >= end) return;
      const Real* sample = values + I * Parts;
      const bool finite = std::isfinite(sample[0]) && std::isfinite(sample[Parts - 1]);
      if (!finite && slices.tally != nullptr && slices.counts(start, offset)) {
        addToTally(slices.tally->nonFinite, 1);
      }
      const Real gain = window != nullptr ? __ldg(window + offset) : 1;
      unroll<Parts>([&]<int P> { target[offset * Parts + P] = sample[P] * gain; });
    });
  }
}

// A block takes one span of several rows. Neighbouring rows are neighbouring channels, so together
// they use all that the block fetches.
template <class Real, int Parts>
__global__ void gatherKernel(const Gather gather, unsigned spans) {
  const Slices& slices = gather.slices;
  const SignalView& signal = slices.signal;
  const std::int64_t row = std::int64_t{blockIdx.x / spans} * blockDim.y + threadIdx.y;
  if (row >= gather.rows) return;
  const int begin = static_cast<int>(blockIdx.x % spans) * kSpan;
  const std::int64_t slice = (gather.firstRow + row) / signal.channels;
  const int number = static_cast<int>(gather.firstRow + row - slice * signal.channels) * Parts;
  const std::int64_t start = slices.startOf(slice);
  Real* target = static_cast<Real*>(gather.target) + row * slices.size * Parts;

  if (start < signal.freshStart || start + slices.size > signal.end) {
    gatherSpan<Real, Parts>(gather, start, begin, target, [&](int offset, int part) {
      return signal.locate(start + offset, number + part);
    });
    return;
  }
  // Unsigned and masked, so that the compiler drops the handling of carried samples and padding.
  const auto first = static_cast<std::uint64_t>(signal.locate(start, number));
  const auto pitch = static_cast<unsigned>(signal.lanes());
  gatherSpan<Real, Parts>(gather, start, begin, target, [&](unsigned offset, int part) {
    return static_cast<std::int64_t>((first + std::uint64_t{offset} * pitch + part) & INT64_MAX);
  });
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const Gather& gather) {
  const SignalView& signal = gather.slices.signal;
  const auto size = static_cast<unsigned>(gather.slices.size);
  const unsigned batches = (size * signal.parts() + kBatchNumbers - 1) / kBatchNumbers;
  const unsigned along =
      std::min(std::bit_ceil(batches), gather.rows < kThreads / kWarp ? kThreads : kWarp);
  const dim3 threads(along, kThreads / along);
  const unsigned spans = (size + kSpan - 1) / kSpan;
  const auto blocks = static_cast<unsigned>((gather.rows + threads.y - 1) / threads.y * spans);
  return visitReal(signal.precision(), [&](auto real) {
    using Real = decltype(real);
    return launch(signal.parts() == 1 ? gatherKernel<Real, 1> : gatherKernel<Real, 2>,
                  {blocks, threads}, stream, gather, spans);
  });
}

}  // namespace cudadsp::kernels::framing

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::framing::CarryAs<float>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::framing::CarryAs<double>);
