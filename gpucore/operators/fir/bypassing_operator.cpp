#include "gpucore/operators/fir/bypassing_operator.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/fir/frames.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/fir/pointwise.h"

namespace cudadsp {

using namespace kernels::fir;

BypassingOperator::BypassingOperator(Queue& queue, const StreamFormat& input)
    : Operator(queue, input), lanes_(queue), picked_(queue, 0), unconverted_(queue) {
  if (!input.isSignal()) throw FormatError("a FIR filter or a resampler takes audio or IQ");
}

void BypassingOperator::bypass(std::vector<int> channels, Ratio ratio) {
  if (channels.empty()) return;
  std::ranges::sort(channels);
  channels.erase(std::ranges::unique(channels).begin(), channels.end());
  const int width = inputFormat().isComplex() ? 2 : 1;
  std::vector<int> lanes;
  for (const int channel : channels) {
    Range{0, inputFormat().channels - 1}.require("bypass-channels", channel);
    for (int part = 0; part < width; ++part) lanes.push_back(channel * width + part);
  }
  channels_ = std::move(channels);
  ratio_ = ratio;
  laneCount_ = static_cast<int>(lanes.size());
  lanes_.assign(lanes);
  picked_ = FrameFifo(queue(), lanes.size() * sizeof(double));
}

template <class Fill>
void BypassingOperator::write(const Output& output, std::int64_t framesTaken, Fill fill) {
  const StreamFormat& format = outputFormat();
  const SampleView target = viewOf(output.data, format.type, format, output.strides);
  if (!bypasses() || output.frames == 0) return fill(target);

  // Integers come last, so that what the filter makes of a bypassed channel never counts as
  // clipped.
  const SampleView floats =
      isFloat(format.type)
          ? target
          : fir::scratchFrames(unconverted_, fir::floatOnTheWayTo(format.type, inputFormat().type),
                               format, output.frames);
  fill(floats);
  const std::int64_t held = picked_.frames();
  const Positions positions =
      Positions::of(ratio_.up, ratio_.down).from(framesOut(), framesTaken - held);
  forEachInRows<std::int64_t>(queue(), output.frames, laneCount_,
                              PutLanes{positions, reinterpret_cast<const double*>(picked_.at(0)),
                                       held, lanes_.as<int>(), laneCount_, floats});
  picked_.drop(std::min(positions.frameBefore(output.frames), held));
  if (floats.data != target.data) fir::storeFrames(queue(), floats, target, format, output.frames);
}

void BypassingOperator::onProcess(const Input& input, const Output& output) {
  if (bypasses()) {
    forEachInRows<std::int64_t>(
        queue(), input.frames, laneCount_,
        PickLanes{viewOf(input.data, input.type, inputFormat(), input.strides), lanes_.as<int>(),
                  reinterpret_cast<double*>(picked_.extend(input.frames))});
  }
  write(output, framesIn() + input.frames,
        [&](const SampleView& target) { filter(input, target, output.frames); });
}

void BypassingOperator::onDrain(const Output& output) {
  write(output, framesIn(), [&](const SampleView& target) { filterRest(target, output.frames); });
}

void BypassingOperator::onReset() {
  picked_.clear();
  resetFilter();
}

void BypassingOperator::onResetChannel(int channel) {
  if (const auto found = std::ranges::find(channels_, channel); found != channels_.end()) {
    clearChannel(queue(), picked_.at(0), picked_.frames(), static_cast<int>(channels_.size()),
                 static_cast<int>(found - channels_.begin()),
                 laneCount_ / channels_.size() * sizeof(double));
  }
  resetFilterChannel(channel);
}

}  // namespace cudadsp
