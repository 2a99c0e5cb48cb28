#include "gpucore/operators/fir/convolution_passes.h"

#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::fir {

using namespace kernels::convolution;

DeviceMemory makeTwiddles(Queue& queue, Shape shape, Precision precision) {
  if (queue.device().backend() != Backend::Cpu) return DeviceMemory(queue);
  return uploadAs(queue, twiddlesOnCpu(shape), precision);
}

void runSegments(Queue& queue, Pass pass, [[maybe_unused]] DeviceMemory& scratch) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    if (pass.shape.rows > 1) {
      constexpr std::int64_t kMostScratchBytes = 1 << 30;
      const std::int64_t itemBytes =
          std::int64_t{2} * pass.shape.points() * realBytes(pass.precision);
      pass.scratchItems = static_cast<int>(std::min(kMostScratchBytes / itemBytes, pass.items()));
      scratch.reserve(pass.scratchItems * itemBytes);
      pass.scratch = scratch.data();
    }
    const bool wide = pass.precision == Precision::Double;
    return cuda::launch(queue, Pass::kAction, wide ? launchSegments<double> : launchSegments<float>,
                        pass);
  }
#endif
  const int atOnce = itemsAtOnceOnCpu(pass);
  Tally* tally = queue.tally();
  parallelFor((pass.items() - 1) / atOnce + 1,
              (kLeastNumbersForAWorker - 1) / (2 * atOnce * pass.shape.points()) + 1,
              [&](std::int64_t first, std::int64_t end) {
                addToTally(tally->clipped,
                           runOnCpu(pass, first * atOnce, std::min(end * atOnce, pass.items())));
              });
}

void runPastSum([[maybe_unused]] Queue& queue, const PastSum& sum) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    return cuda::launch(queue, PastSum::kAction, launchPastSum, sum);
  }
#endif
  const std::int64_t products = std::int64_t{sum.points} * (sum.oldest - sum.youngest + 1);
  parallelFor(sum.channels, kLeastNumbersForAWorker / products + 1,
              [&](std::int64_t first, std::int64_t end) { runOnCpu(sum, first, end); });
}

}  // namespace cudadsp::fir
