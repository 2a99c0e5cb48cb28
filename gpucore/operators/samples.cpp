#include "gpucore/operators/samples.h"

#include "gpucore/error.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {

void convertSamples(Queue& queue, const Conversion& conversion) {
  if (conversion.sourceType == conversion.targetType) {
    queue.copy(conversion.target, conversion.source,
               static_cast<std::size_t>(conversion.numbers * sampleBytes(conversion.sourceType)));
  } else if (!isFloat(conversion.sourceType) && !isFloat(conversion.targetType)) {
    throw FormatError("one integer format cannot be converted straight to another");
  } else if (conversion.numbers > 0) {
    CUDADSP_DISPATCH(convertSamples, queue, conversion);
  }
}

void fillSamples(Queue& queue, const Fill& fill) {
  if (fill.numbers > 0) CUDADSP_DISPATCH(fillSamples, queue, fill);
}

void repackSamples(Queue& queue, const Repacking& repacking) {
  if (repacking.numbers > 0) CUDADSP_DISPATCH(repackSamples, queue, repacking);
}

void transposeSamples(Queue& queue, const Transposition& transposition) {
  if (transposition.rows > 0 && transposition.columns > 0) {
    CUDADSP_DISPATCH(transposeSamples, queue, transposition);
  }
}

void countNonFinite(Queue& queue, const SampleRange& samples) {
  if (samples.samples > 0 && isFloat(samples.type)) {
    CUDADSP_DISPATCH(countNonFinite, queue, samples);
  }
}

void clearChannel(Queue& queue, std::byte* data, std::int64_t frames, int channels, int channel,
                  std::size_t partBytes) {
  if (frames == 0) return;
  const auto count = static_cast<std::size_t>(frames);
  const DeviceMemory zeros(queue, count * partBytes);
  queue.clear(zeros.data(), count * partBytes);
  queue.copyRows(data + channel * partBytes, zeros.data(),
                 {count, partBytes, channels * partBytes, partBytes});
}

}  // namespace cudadsp
