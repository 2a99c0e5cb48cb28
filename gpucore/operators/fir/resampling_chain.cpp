#include "gpucore/operators/fir/resampling_chain.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cudadsp::fir {

ResamplingChain::ResamplingChain(Queue& queue, const StreamFormat& input, ResamplingPlan plan,
                                 std::int64_t earlyOutputs)
    : between_(input),
      sliceFrames_(std::max<std::int64_t>(
          (queue.device().backend() == Backend::Cpu ? 1 << 20 : 1 << 26) / input.numbersPerFrame(),
          1024)),
      stages_(plan.stages.size()),
      scratch_{DeviceMemory(queue), DeviceMemory(queue)},
      leadFrames_(earlyOutputs) {
  between_.type = floatTypeFor(input.type);
  if (plan.interpolation) {
    interpolator_.emplace(queue, between_, *plan.interpolation, earlyOutputs);
    leadFrames_ = interpolator_->leadFrames();
    latency_ = Interpolator::kLookAhead;
  } else if (stages_.size() == 1) {
    sliceFrames_ = INT64_MAX;
  }
  for (std::size_t index = stages_.size(); index-- > 0;) {
    auto& [taps, up, down] = plan.stages[index];
    // A mere copy keeps every bit.
    const SampleType computed = taps.size() == 1 ? exactFloatFor(input.type) : between_.type;
    Filter filter{std::move(taps), up, down, 0, {precisionFor(computed), input.isComplex()},
                  input.channels};
    const int half = filter.tapCount() / 2;
    const std::int64_t reach = half + leadFrames_ * down;
    leadFrames_ = reach / up;
    latency_ = (half + latency_ * down + up - 1) / up;
    period_ = period_ * down / std::gcd<std::int64_t>(period_ * down, up);
    filter.delay = static_cast<int>(2 * half - reach % up);
    stages_[index] = std::make_unique<Stage>(queue, index == 0 ? input : between_, filter,
                                             makeFilterEngine(queue, filter));
    stages_[index]->setCounting(index == 0);
  }
}

std::int64_t ResamplingChain::outputFrames(std::int64_t inputFrames) const {
  for (const auto& stage : stages_) inputFrames = stage->outputFrames(inputFrames);
  return interpolator_ ? interpolator_->outputFrames(inputFrames) : inputFrames;
}

// In slices, which bound what lies between the stages.
void ResamplingChain::process(const Input& input, SampleView target) {
  const SampleView source = viewOf(input.data, input.type, between_, input.strides);
  for (std::int64_t done = 0; done < input.frames;) {
    const std::int64_t frames = std::min(input.frames - done, sliceFrames_);
    const std::int64_t made = outputFrames(frames);
    processSlice(inputAt(source.from(done), frames), target);
    target = target.from(made);
    done += frames;
  }
}

void ResamplingChain::processSlice(Input input, const SampleView& target) {
  for (std::size_t index = 0; index + 1 < stages_.size(); ++index) {
    Stage& stage = *stages_[index];
    const SampleView made = scratchFrames(scratch_.at(index % 2), between_.type, between_,
                                          stage.outputFrames(input.frames));
    input = inputAt(made, stage.filter(input, made));
  }
  Stage& last = *stages_.back();
  last.filter(input, interpolator_ ? interpolator_->take(last.outputFrames(input.frames)) : target);
  if (interpolator_) interpolator_->run(target);
}

bool ResamplingChain::filterWhole(Input input, const Output& output) {
  if (interpolator_ || input.frames > sliceFrames_) return false;
  std::int64_t origin = leadFrames_;
  std::int64_t frames = leadFrames_ + input.frames + latency_ + 1;
  for (std::size_t index = 0; index + 1 < stages_.size(); ++index) {
    Stage& stage = *stages_[index];
    frames = stage.outputFrames(frames);
    const std::int64_t silent = stage.framesBefore(origin);
    const std::int64_t count = frames - silent;
    const SampleView made = scratchFrames(scratch_.at(index % 2), between_.type, between_, count);
    if (!stage.filterAmidZeros(input, origin, outputAt(made, count))) return false;
    input = inputAt(made, count);
    origin = silent;
  }
  Stage& last = *stages_.back();
  return last.framesBefore(origin) == 0 && last.filterAmidZeros(input, origin, output);
}

void ResamplingChain::reset() {
  for (const auto& stage : stages_) stage->reset();
  if (interpolator_) interpolator_->reset();
}

void ResamplingChain::resetChannel(int channel) {
  for (const auto& stage : stages_) stage->resetChannel(channel);
  if (interpolator_) interpolator_->resetChannel(channel);
}

}  // namespace cudadsp::fir
