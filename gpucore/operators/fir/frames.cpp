#include "gpucore/operators/fir/frames.h"

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/fir/pointwise.h"

namespace cudadsp::fir {

SampleView scratchFrames(DeviceMemory& memory, SampleType type, const StreamFormat& format,
                         std::int64_t frames) {
  memory.reserve(frames * format.numbersPerFrame() * sampleBytes(type));
  return viewOf(memory.data(), type, format);
}

void storeFrames(Queue& queue, const SampleView& source, const SampleView& target,
                 const StreamFormat& format, std::int64_t frames) {
  if (frames == 0) return;
  const std::int64_t lanes = format.numbersPerFrame();
  const auto isDense = [lanes](const SampleView& view) {
    return view.isTimeMajor() && view.frameStride == lanes;
  };
  if (isDense(source) && isDense(target)) {
    convertSamples(queue, {source.data, source.type, target.data, target.type, frames * lanes});
  } else if (source.type == target.type && source.frameStride != 0) {
    copyFrames(queue, source, target, format, frames);
  } else {
    forEachInRows(queue, frames, lanes, kernels::fir::StoreFrames{source, target});
  }
}

}  // namespace cudadsp::fir
