#include "gpucore/operators/operator.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

void requireUsable(std::string_view what, const void* data, std::int64_t frames, SampleType type) {
  if (frames < 0) throw FormatError("the ", what, " has ", frames, " frames");
  if (frames > 0 && data == nullptr) throw FormatError("the ", what, " is a null pointer");
  if (!isAligned(data, type)) {
    throw FormatError("the ", what, " is not aligned to its ", sampleBytes(type), "-byte numbers");
  }
}

std::int64_t numbersPerChannel(const StreamFormat& format) {
  return format.numbersPerFrame() / format.channels;
}

bool isDense(Strides strides, const StreamFormat& format) {
  if (strides.frame == 0 && strides.channel == 0) return true;
  return strides.frame == format.numbersPerFrame() &&
         (format.channels == 1 || strides.channel == numbersPerChannel(format));
}

}  // namespace

Strides channelMajor(const StreamFormat& format, std::int64_t frames) {
  return {numbersPerChannel(format), numbersPerChannel(format) * frames};
}

SampleView viewOf(const void* data, SampleType type, const StreamFormat& format, Strides strides) {
  if (isDense(strides, format)) strides = {format.numbersPerFrame(), numbersPerChannel(format)};
  return {.data = static_cast<std::byte*>(const_cast<void*>(data)),
          .frameStride = strides.frame,
          .channelStride = strides.channel,
          .type = type,
          .complex = format.isComplex()};
}

Operator::Operator(Queue& queue, StreamFormat input)
    : queue_(queue), input_(std::move(input)), denseInput_(queue), denseOutput_(queue) {
  input_.validate();
}

void Operator::setOutputFormat(StreamFormat format) {
  format.validate();
  output_ = std::move(format);
}

Input Operator::denseIfNeeded(const Input& input) {
  if (isDense(input.strides, input_)) return {input.data, input.frames, input.type};
  if (takesAnyLayout()) return input;
  denseInput_.reserve(input.frames * input_.numbersPerFrame() * sampleBytes(input.type));
  copyFrames(queue_, viewOf(input.data, input.type, input_, input.strides),
             viewOf(denseInput_.data(), input.type, input_), input_, input.frames);
  return {denseInput_.data(), input.frames, input.type};
}

template <class Write>
void Operator::writeTo(const Output& output, Write write) {
  if (isDense(output.strides, output_)) return write(Output{output.data, output.frames});
  if (takesAnyLayout()) return write(output);
  denseOutput_.reserve(output.frames * output_.frameBytes());
  write(Output{denseOutput_.data(), output.frames});
  copyFrames(queue_, viewOf(denseOutput_.data(), output_.type, output_),
             viewOf(output.data, output_.type, output_, output.strides), output_, output.frames);
}

std::int64_t Operator::process(const Input& input, const Output& output) {
  if (draining_) throw FormatError("a run that was drained takes no input until it is reset");
  if (input.type != input_.type && input.type != floatTypeFor(input_.type)) {
    throw FormatError("the input's sample type is not the one that the operator was made for");
  }
  requireUsable("input", input.data, input.frames, input.type);
  if (input.frames == 0) return 0;
  const std::int64_t frames = outputFrames(input.frames);
  if (output.frames < frames) {
    throw FormatError("the output has room for ", output.frames, " frames, but needs ", frames);
  }
  requireUsable("output", output.data, frames, output_.type);
  writeTo({output.data, frames, output.strides},
          [&](const Output& room) { onProcess(denseIfNeeded(input), room); });
  framesIn_ += input.frames;
  framesOut_ += frames;
  return frames;
}

std::int64_t Operator::drainFrames() const {
  return std::max<std::int64_t>(runFrames() - framesOut_, 0);
}

std::int64_t Operator::wholeRunFrames(std::int64_t inputFrames) {
  const std::int64_t taken = std::exchange(framesIn_, inputFrames);
  const std::int64_t frames = runFrames();
  framesIn_ = taken;
  return frames;
}

std::int64_t Operator::drain(const Output& output) {
  const std::int64_t frames = std::min(output.frames, drainFrames());
  requireUsable("output", output.data, frames, output_.type);
  draining_ = true;
  if (frames > 0)
    writeTo({output.data, frames, output.strides}, [&](const Output& room) { onDrain(room); });
  framesOut_ += frames;
  return frames;
}

void Operator::reset() {
  framesIn_ = 0;
  framesOut_ = 0;
  draining_ = false;
  onReset();
}

void Operator::resetChannel(int channel) {
  Range{0, input_.channels - 1}.require("channel", channel);
  onResetChannel(channel);
}

void Operator::onResetChannel(int /*channel*/) {
  throw FormatError("with these settings one channel cannot be reset alone");
}

void Operator::warn(std::string message) { warnings_.push_back(std::move(message)); }

std::vector<std::string> Operator::takeWarnings() { return std::exchange(warnings_, {}); }

}  // namespace cudadsp
