#include "gpucore/operators/stft/frame_averager.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/stft/launches.h"

namespace cudadsp {
namespace {

// A processor's cores need this much of the powers at once to share the work.
constexpr std::int64_t kBytesToShare = 8 << 20;

void average([[maybe_unused]] Queue& queue, const kernels::stft::AveragePass& pass) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    return cuda::launch(
        queue, kernels::stft::AveragePass::kAction,
        [](const auto& stream, const auto& job) { return launchPass(stream, job); }, pass);
  }
#endif
  const std::int64_t grain =
      kLeastNumbersForAWorker / (std::min(pass.frames, pass.groupFrames) + 1) + 1;
  parallelFor(pass.groups() * pass.columns, grain,
              [&](std::int64_t first, std::int64_t end) { averageOnCpu(pass, first, end); });
}

}  // namespace

FrameAverager::FrameAverager(Queue& queue, const StftSettings& settings, const StreamFormat& output)
    : queue_(queue),
      channels_(output.channels),
      frameBytes_(static_cast<std::int64_t>(output.frameBytes())),
      powers_(queue),
      held_{DeviceMemory(queue, output.numbersPerFrame() * sizeof(double)),
            DeviceMemory(queue, output.numbersPerFrame() * sizeof(double))},
      pass_{.precision = precisionFor(output.type),
            .columns = output.numbersPerFrame(),
            .groupFrames = settings.groupFrames(),
            .maximum = settings.averageMode == AverageMode::Max,
            .readout = settings.readout()} {}

void FrameAverager::run(SliceTransform& transform, const FramerStep& step, bool closes,
                        void* output) {
  auto* target = static_cast<std::byte*>(output);
  std::int64_t left = step.slices.count;
  const auto addPart = [&](const FramerStep& part, std::int64_t /*first*/) {
    pass_.frames = part.slices.count;
    powers_.reserve((pass_.frames + pass_.bundleFrames - 1) / pass_.bundleFrames * frameBytes_);
    transform.runInBundles(part, pass_.bundleFrames, pass_.maximum, powers_.data());
    left -= pass_.frames;
    pass_.closes = closes && left == 0;
    if (pass_.frames == 0 && !pass_.closes) return;
    pass_.powers = powers_.data();
    pass_.output = target;
    pass_.held = held_[0].as<double>();
    pass_.nextHeld = held_[1].as<double>();
    average(queue_, pass_);

    const std::int64_t frames = pass_.heldFrames + pass_.frames;
    target += frames / pass_.groupFrames * frameBytes_;
    pass_.heldFrames = frames % pass_.groupFrames;
    std::swap(held_[0], held_[1]);
  };
  const std::int64_t scratchFrames =
      std::max(scratchItems(queue_, frameBytes_), kBytesToShare / frameBytes_);
  const int bundleFrames = transform.bundleFramesFor(step.slices, pass_.groupFrames);
  // Single frames lead up to the first bundle's start.
  const std::int64_t single = std::min((pass_.groupFrames - pass_.heldFrames) % bundleFrames, left);
  FramerStep rest = step;
  if (single > 0) {
    pass_.bundleFrames = 1;
    forEachPart({step.slices.subset(0, single), step.carry}, scratchFrames, addPart);
    if (left == 0) return;
    rest.slices = step.slices.subset(single, left);
    rest.carry.start = rest.carry.signal.end;
  }
  pass_.bundleFrames = bundleFrames;
  forEachPart(rest, scratchFrames * bundleFrames, addPart);
}

void FrameAverager::previewLastGroups(SliceTransform& transform, const FramerStep& step,
                                      void* output) {
  const std::size_t bytes = pass_.columns * sizeof(double);
  const std::int64_t heldFrames = pass_.heldFrames;
  DeviceMemory held(queue_, bytes);
  if (heldFrames > 0) queue_.copy(held.data(), held_[0].data(), bytes);
  run(transform, step, true, output);
  held_[0] = std::move(held);
  pass_.heldFrames = heldFrames;
}

void FrameAverager::resetChannel(int channel) {
  clearChannel(queue_, held_[0].data(), 1, channels_, channel,
               pass_.columns / channels_ * sizeof(double));
}

}  // namespace cudadsp
