#include "gpucore/operators/channels/mixer.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/channels/blend.h"
#include "gpucore/operators/fade.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/sos/edges.h"

namespace cudadsp {
namespace {

using channels::Blend;
using kernels::channels::Frames;

void requireApart(const Blend& blend, const Operator& op, int slots) {
  const int inputs = op.inputFormat().channels / slots;
  const int outputs = op.outputFormat().channels / slots;
  for (int output = 0; slots > 1 && output < op.outputFormat().channels; ++output) {
    const auto [lowest, highest] = blend.inputsOf(output);
    for (const int input : {lowest, highest}) {
      if (lowest > highest || input / inputs == output / outputs) continue;
      throw SettingError("input channel ", input, " goes into output channel ", output,
                         ", which would mix two streams of this batch");
    }
  }
}

}  // namespace

ChannelMixer::ChannelMixer(Queue& queue, const StreamFormat& input, const ChannelMap& map)
    : ChannelMixer(queue, input, map, mixedFormatOf(input, map)) {}

ChannelMixer::ChannelMixer(Queue& queue, const StreamFormat& input, const ChannelMap& map,
                           const StreamFormat& output)
    : FrameOperator(queue, input),
      fadeFrames_(fadeFramesAt(input.rate) / input.samplesPerFrame() + 1),
      faded_(queue),
      risen_(queue) {
  StreamFormat made = mixedFormatOf(input, map);
  made.channelMask = output.channelMask;
  if (input.isSignal()) made.type = output.type;
  if (made != output) throw FormatError("only a mix's sample type and channel mask can be chosen");
  setOutputFormat(output);
  current_ = blendOf(map);
}

ChannelMixer::~ChannelMixer() = default;

std::unique_ptr<Blend> ChannelMixer::blendOf(const ChannelMap& map) const {
  if (map.select.empty()) return channels::makeWeighting(queue(), inputFormat(), map.matrix);
  return channels::makeSelection(queue(), inputFormat(), map.select);
}

void ChannelMixer::retune(const ChannelMap& map, bool wasHeard) {
  const int inputs = inputFormat().channels;
  if (mixedFormatOf(inputFormat(), map).channels != outputFormat().channels) {
    throw SettingError(map.name, ": the mix would become ", map.outputs(), " x ", inputs,
                       ", but must stay ", outputFormat().channels, " x ", inputs,
                       " while playing");
  }
  std::unique_ptr<Blend> blend = blendOf(map);
  requireApart(*blend, *this, slots_);
  (framesIn() > 0 || wasHeard ? waiting_ : current_) = std::move(blend);
}

bool ChannelMixer::copiesAll() const { return !fading_ && !waiting_ && current_->copiesAll(); }

std::vector<int> ChannelMixer::outputsOf(int channel) const {
  std::vector<int> outputs;
  for (int output = 0; output < outputFormat().channels; ++output) {
    if (current_->feeds(channel, output) || (fading_ && fading_->feeds(channel, output))) {
      outputs.push_back(output);
    }
  }
  return outputs;
}

void ChannelMixer::requireSlotsApart(int slots) const {
  for (const Blend* blend : {current_.get(), waiting_.get()}) {
    if (blend != nullptr) requireApart(*blend, *this, slots);
  }
  slots_ = slots;
}

int ChannelMixer::make(const Frames& frames) {
  if (!fading_ && waiting_) {
    fading_ = std::exchange(current_, std::move(waiting_));
    fadePosition_ = 0;
  }
  if (!fading_) {
    current_->run(frames, true);
    return frames.count;
  }
  Frames first = frames;
  first.count = static_cast<int>(std::min<std::int64_t>(frames.count, fadeFrames_ - fadePosition_));
  fade(first);
  fadePosition_ += first.count;
  if (fadePosition_ == fadeFrames_) fading_.reset();
  return first.count;
}

void ChannelMixer::fade(const Frames& frames) {
  const auto lanes = static_cast<int>(outputFormat().numbersPerFrame());
  const std::int64_t numbers = std::int64_t{frames.count} * lanes;
  const auto lanesAt = [&](void* data, SampleType type) {
    return SampleView{static_cast<std::byte*>(data), lanes, 1, type};
  };
  const auto floatsFrom = [&](Blend& blend, DeviceMemory& memory, bool countsNonFinite) {
    const SampleType type = floatTypeFor(frames.inputType);
    memory.reserve(numbers * sampleBytes(type));
    blend.run({frames.input, memory.data(), frames.count, frames.inputType, type}, countsNonFinite);
    return lanesAt(memory.data(), type);
  };
  forEach(queue(), numbers,
          kernels::sos::Crossfade{
              floatsFrom(*fading_, faded_, false), floatsFrom(*current_, risen_, true),
              lanesAt(frames.output, frames.outputType), lanes, fadePosition_, fadeFrames_});
}

void ChannelMixer::onReset() {
  fading_.reset();
  if (waiting_) current_ = std::move(waiting_);
}

}  // namespace cudadsp
