#include "gpucore/operators/fir/interpolator.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/fir/frames.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::fir {

using namespace kernels::fir;

Interpolator::Interpolator(Queue& queue, StreamFormat format, Ratio ratio,
                           std::int64_t earlyOutputs)
    : queue_(queue),
      format_(std::move(format)),
      positions_(Positions::of(ratio.up, ratio.down)),
      leadFrames_(positions_.frameBefore(earlyOutputs) + kLookAhead),
      terms_(designInterpolator(kInterpolatorTaps, kInterpolatorPowers)),
      history_(queue, format_.frameBytes()),
      unconverted_(queue) {
  // Time 0 is frame `leadFrames_`, and the weights begin kLookAhead - 1 frames before an output.
  positions_.start =
      (static_cast<__uint128_t>(leadFrames_ - kLookAhead + 1) << 64) - positions_.at(earlyOutputs);
}

std::int64_t Interpolator::outputFrames(std::int64_t inputFrames) const {
  const std::int64_t firstFrames = framesIn_ + inputFrames - (kInterpolatorTaps - 1);
  const __uint128_t end = static_cast<__uint128_t>(firstFrames) << 64;
  if (firstFrames <= 0 || end <= positions_.start) return 0;
  return static_cast<std::int64_t>((end - positions_.start - 1) / positions_.step) + 1 - framesOut_;
}

SampleView Interpolator::take(std::int64_t frames) {
  framesIn_ += frames;
  return viewOf(history_.extend(frames), format_.type, format_);
}

void Interpolator::run(const SampleView& target) {
  // On the card, neighbouring threads read this many lanes as one piece of memory.
  constexpr int kLanesSideBySide = 32;
  const std::int64_t frames = outputFrames(0);
  if (frames == 0) return;
  const auto lanes = static_cast<int>(format_.numbersPerFrame());
  const int together = lanes % 2 == 0 ? 2 : 1;
  const int alignment = together * sampleBytes(target.type);
  const bool fits = reinterpret_cast<std::uintptr_t>(target.data) % alignment == 0 &&
                    target.type == format_.type && target.isTimeMajor() &&
                    target.frameStride == lanes;
  const SampleView dense =
      fits ? target : scratchFrames(unconverted_, format_.type, format_, frames);
  const Positions positions = positions_.from(framesOut_, framesIn_ - history_.frames());
  visitReal(precisionFor(format_.type), [&]<class Real>(Real) {
    Interpolation<Real> job{positions, reinterpret_cast<const Real*>(history_.at(0)),
                            reinterpret_cast<Real*>(dense.data), lanes,
                            std::min(lanes, kLanesSideBySide) / together};
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      job.terms[i / kInterpolatorTaps][i % kInterpolatorTaps] = static_cast<Real>(terms_[i]);
    }
    if (queue_.device().backend() != Backend::Cpu) {
      return forEachInRows<std::int64_t>(queue_, frames, job.columns, job);
    }
    parallelFor(frames, kLeastNumbersForAWorker / lanes + 1,
                [&](std::int64_t first, std::int64_t end) { interpolateOnCpu(job, first, end); });
  });
  if (!fits) storeFrames(queue_, dense, target, format_, frames);
  history_.drop(positions.frameBefore(frames));
  framesOut_ += frames;
}

void Interpolator::reset() {
  history_.clear();
  framesIn_ = framesOut_ = 0;
}

void Interpolator::resetChannel(int channel) {
  clearChannel(queue_, history_.at(0), history_.frames(), format_.channels, channel,
               format_.frameBytes() / format_.channels);
}

}  // namespace cudadsp::fir
