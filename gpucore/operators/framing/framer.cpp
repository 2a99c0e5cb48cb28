#include "gpucore/operators/framing/framer.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {
namespace {

bool isCentered(Edges edges) {
  return edges == Edges::CenterReflect || edges == Edges::CenterWithZeros;
}

std::int64_t wholeFrames(std::int64_t samples, const Framing& framing) {
  return samples < framing.size ? 0 : 1 + (samples - framing.size) / framing.hop;
}

}  // namespace

Framer::Framer(Queue& queue, const StreamFormat& input, const Framing& framing)
    : queue_(queue),
      framing_(framing),
      padding_(isCentered(framing.edges) ? framing.size / 2 : 0),
      channels_(input.channels),
      parts_(input.isComplex() ? 2 : 1),
      floatType_(floatTypeFor(input.type)),
      sampleBytes_(std::int64_t{channels_} * parts_ * sampleBytes(floatType_)),
      carried_{DeviceMemory(queue, framing.size * sampleBytes_),
               DeviceMemory(queue, framing.size * sampleBytes_)} {}

std::int64_t Framer::framesAfter(std::int64_t samples) const {
  return samples <= latency() ? 0 : wholeFrames(padding_ + samples, framing_);
}

std::int64_t Framer::framesInRun(std::int64_t samples) const {
  if (samples == 0) return 0;
  if (framing_.edges == Edges::PadLast) return 1 + (samples - 1) / framing_.hop;
  return wholeFrames(padding_ + samples + padding_, framing_);
}

std::int64_t Framer::latency() const {
  // A mirror image leaves out the sample on its axis, so the first frame may need one more.
  return framing_.edges == Edges::CenterReflect ? padding_ : framing_.size - padding_ - 1;
}

FramerStep Framer::push(const Input& input) {
  const SignalView signal = viewWith(input);
  FramerStep step{.frames = take(signal, framesAfter(signal.end) - frames_)};
  step.carry = carryOver(signal);
  samples_ = signal.end;

  if (!framing_.countsNonFinite || !isFloat(input.type)) return step;
  if (framing_.hop > framing_.size) {
    // Some samples lie in no frame.
    countNonFinite(queue_, {input.data, input.type, parts_ == 2, input.frames * channels_});
  } else {
    step.frames.tally = step.carry.tally = queue_.tally();
    step.frames.countedEnd = step.carry.start;
  }
  return step;
}

FramerStep Framer::drain(std::int64_t frames) {
  const SignalView signal = viewWith({.type = floatType_});
  return {.frames = take(signal, frames), .carry = {.signal = signal, .start = signal.end}};
}

void Framer::reset() { carriedStart_ = samples_ = frames_ = 0; }

void Framer::resetChannel(int channel) {
  clearChannel(queue_, carried_[0].data(), samples_ - carriedStart_, channels_, channel,
               sampleBytes_ / channels_);
}

std::int64_t Framer::startOf(std::int64_t frame) const { return frame * framing_.hop - padding_; }

SignalView Framer::viewWith(const Input& input) const {
  return {.carriedEnd = carried_[0].data() + (samples_ - carriedStart_) * sampleBytes_,
          .fresh = input.data,
          .freshStart = samples_,
          .end = samples_ + input.frames,
          .channels = channels_,
          .parts = parts_,
          .type = input.type,
          .reflect = framing_.edges == Edges::CenterReflect};
}

Frames Framer::take(const SignalView& signal, std::int64_t frames) {
  const std::int64_t start = startOf(frames_);
  frames_ += frames;
  return {signal, start, frames, framing_.size, framing_.hop};
}

Carry Framer::carryOver(const SignalView& signal) {
  // The mirror image at the run's end can reach one sample further back than its frame does.
  const std::int64_t needed =
      std::clamp<std::int64_t>(startOf(frames_) - (signal.reflect ? 1 : 0), 0, signal.end);
  // Appending keeps many small pieces of one large frame from being copied again and again.
  if (needed == carriedStart_) {
    return {signal, samples_, carried_[0].data() + (samples_ - carriedStart_) * sampleBytes_};
  }
  std::swap(carried_[0], carried_[1]);
  carriedStart_ = needed;
  return {signal, needed, carried_[0].data()};
}

FramesInPlace framesInPlace(const Frames& frames) {
  const SignalView& signal = frames.signal;
  if (signal.channels != 1 || !isFloat(signal.type) || frames.hop != frames.size) return {};
  const std::int64_t carried = std::max<std::int64_t>(signal.freshStart - frames.start, 0);
  const std::int64_t first = (carried + frames.size - 1) / frames.size;
  const std::int64_t end = std::min(frames.count, (signal.end - frames.start) / frames.size);
  if (first >= end) return {};
  const std::int64_t offset = (frames.startOf(first) - signal.freshStart) * signal.parts;
  return {first, end - first,
          static_cast<const std::byte*>(signal.fresh) + offset * sampleBytes(signal.type)};
}

void gatherRows(Queue& queue, const Gather& gather) {
  if (gather.rows > 0) CUDADSP_DISPATCH(gatherRows, queue, gather);
}

void carrySamples(Queue& queue, const Carry& carry) {
  if (carry.items() > 0) CUDADSP_DISPATCH(carrySamples, queue, carry);
}

}  // namespace cudadsp
