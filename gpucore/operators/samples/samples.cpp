#include "gpucore/operators/samples/samples.h"

#include "gpucore/error.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/samples/transpose.h"
#include "kernels/samples/vectors_cpu.h"

namespace cudadsp {

using namespace kernels::samples;

void convertSamples(Queue& queue, const Conversion& conversion) {
  if (queue.device().backend() == Backend::Cpu && convertsInVectors(conversion)) {
    return parallelFor(conversion.numbers, kLeastNumbersForAWorker, [&](auto first, auto end) {
      addToTally(queue.tally()->clipped, convertInVectors(conversion, first, end));
    });
  }
  visitStored(conversion.sourceType, [&]<class Source>(Source) {
    visitStored(conversion.targetType, [&]<class Target>(Target) {
      if constexpr (std::is_same_v<Source, Target>) {
        queue.copy(conversion.target, conversion.source, conversion.numbers * sizeof(Source));
      } else if constexpr (std::is_floating_point_v<Source> || std::is_floating_point_v<Target>) {
        forEach(queue, conversion.numbers,
                Convert<Source, Target>{static_cast<const Source*>(conversion.source),
                                        static_cast<Target*>(conversion.target)});
      } else {
        throw FormatError("one integer format cannot be converted straight to another");
      }
    });
  });
}

void fillSamples(Queue& queue, const Fill& fill) {
  visitReal(precisionFor(fill.type), [&]<class Real>(Real) {
    forEach(queue, fill.numbers,
            Set<Real>{static_cast<Real*>(fill.target), static_cast<Real>(fill.value)});
  });
}

void repackSamples(Queue& queue, const Repacking& repacking) {
  forEach(queue, repacking.numbers, repacking);
}

void transposeSamples(Queue& queue, const Transposition& transposition) {
  if (transposition.rows > 0 && transposition.columns > 0) runPass(queue, transposition);
}

void copyFrames(Queue& queue, const SampleView& source, const SampleView& target,
                const StreamFormat& format, std::int64_t frames) {
  const std::int64_t item = format.numbersPerFrame() / format.channels;
  const auto transposes = [&](std::int64_t SampleView::* along, std::int64_t SampleView::* across) {
    const bool movesWhole = item == 1 || (item == 2 && isFloat(source.type));
    return movesWhole && source.*along == item && target.*across == item &&
           source.*across % item == 0 && target.*along % item == 0;
  };
  if (transposes(&SampleView::frameStride, &SampleView::channelStride)) {
    transposeSamples(
        queue, {source.data, source.channelStride / item, target.data, target.frameStride / item,
                format.channels, frames, source.type, item == 2});
  } else if (transposes(&SampleView::channelStride, &SampleView::frameStride)) {
    transposeSamples(
        queue, {source.data, source.frameStride / item, target.data, target.channelStride / item,
                frames, format.channels, source.type, item == 2});
  } else if (queue.device().backend() == Backend::Cpu && item > 2) {
    const std::int64_t bytes = sampleBytes(source.type);
    const auto planeOf = [&](const SampleView& view, std::int64_t channel) {
      return view.data + channel * view.channelStride * bytes;
    };
    parallelFor(format.channels, kLeastNumbersForAWorker / (frames * item + 1) + 1,
                [&](auto channel, auto end) {
                  for (; channel < end; ++channel) {
                    queue.copyRows(
                        planeOf(target, channel), planeOf(source, channel),
                        {static_cast<std::size_t>(frames), static_cast<std::size_t>(item * bytes),
                         static_cast<std::size_t>(target.frameStride * bytes),
                         static_cast<std::size_t>(source.frameStride * bytes)});
                  }
                });
  } else {
    forEach(queue, frames * format.numbersPerFrame(),
            CopyStrided{source, target, format.channels, item});
  }
}

void countNonFinite(Queue& queue, const SampleRange& samples) {
  if (!isFloat(samples.type)) return;
  if (queue.device().backend() == Backend::Cpu) {
    return parallelFor(samples.samples, kLeastNumbersForAWorker, [&](auto first, auto end) {
      addToTally(queue.tally()->nonFinite, countNonFiniteInVectors(samples, first, end));
    });
  }
  visitReal(precisionFor(samples.type), [&]<class Real>(Real) {
    forEach(queue, samples.samples, CountNonFinite<Real>{samples});
  });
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

DeviceMemory uploadAs(Queue& queue, const std::vector<double>& values, Precision precision) {
  if (precision == Precision::Double) return {queue, values};
  return {queue, std::vector<float>(values.begin(), values.end())};
}

}  // namespace cudadsp
