#pragma once

#include <memory>

#include "gpucore/operators/fir/frames.h"
#include "gpucore/operators/fir/polyphase_operator.h"

namespace cudadsp::fir {

// One filter with its carried input, as a part of a FirFilter or a Resampler.
class Stage final : public PolyphaseOperator {
 public:
  // The output lasts as if the filter had `tailTaps` taps and no delay, or with 0 as the input
  // does.
  Stage(Queue& queue, const StreamFormat& input, const Filter& filter,
        std::unique_ptr<Engine> engine, int tailTaps = 0)
      : PolyphaseOperator(queue, input) {
    setOutputFormat(input);
    install(filter, tailTaps > 0 ? Ending::WithTail : Ending::WithInput, std::move(engine),
            tailTaps);
  }

  // As `process` and `drain`, but into frames of any type.
  std::int64_t filter(const Input& input, const SampleView& target) {
    return process(input, roomAt(target, outputFrames(input.frames)));
  }
  std::int64_t filterRest(const SampleView& target, std::int64_t frames) {
    return drain(roomAt(target, frames));
  }

  // As runAmidZeros, into the input's floats.
  bool filterAmidZeros(const Input& input, std::int64_t origin, const Output& output) {
    const SampleType type = floatTypeFor(inputFormat().type);
    const SampleView target = viewOf(output.data, type, inputFormat(), output.strides);
    return runAmidZeros(input, origin, roomAt(target, output.frames));
  }

  using PolyphaseOperator::amplifiesRounding;
  using PolyphaseOperator::framesBefore;
  using PolyphaseOperator::keepWholePast;
  using PolyphaseOperator::oscillator;
  using PolyphaseOperator::past;
  using PolyphaseOperator::setCounting;
  using PolyphaseOperator::validateTaps;

 private:
  Output roomAt(const SampleView& target, std::int64_t frames) {
    if (target.type != outputFormat().type) {
      StreamFormat format = outputFormat();
      format.type = target.type;
      setOutputFormat(format);
    }
    return outputAt(target, frames);
  }
};

}  // namespace cudadsp::fir
