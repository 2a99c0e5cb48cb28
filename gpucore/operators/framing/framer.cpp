#include "gpucore/operators/framing/framer.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp {
namespace {

// The mirror image at the run's end can reach further back than its slice does.
int lookBackOf(const Framing& framing) {
  const RunPadding& padding = framing.padding;
  const int mirrored = padding.fill == PadFill::Zeros ? 0 : 2 * padding.after - framing.size + 1;
  return std::max(mirrored, 0) + framing.history;
}

std::int64_t wholeSlices(std::int64_t frames, const Framing& framing) {
  return frames < framing.size ? 0 : 1 + (frames - framing.size) / framing.hop;
}

// A card wants one launch, but a processor is quicker with plain loops over one type each.
void carryInPasses(Queue& queue, const Carry& carry) {
  const SignalView& signal = carry.signal;
  const std::int64_t old = std::max<std::int64_t>(signal.freshStart - carry.start, 0);
  const std::int64_t oldBytes = old * signal.lanes() * realBytes(signal.precision());
  auto* target = static_cast<std::byte*>(carry.target);
  queue.copy(target, static_cast<const std::byte*>(signal.carriedEnd) - oldBytes, oldBytes);

  const SampleView fresh = signal.fresh.from(carry.start + old - signal.freshStart);
  const std::int64_t frames = signal.end - carry.start - old;
  convertSamples(queue, {fresh.data, fresh.type, target + oldBytes, floatType(signal.precision()),
                         frames * signal.lanes()});
  if (carry.tally == nullptr) return;
  countNonFinite(queue, {fresh.data, fresh.type, fresh.complex, frames * signal.channels});
}

}  // namespace

Framer::Framer(Queue& queue, const StreamFormat& input, const Framing& framing)
    : queue_(queue),
      framing_(framing),
      lookBack_(lookBackOf(framing)),
      carriedFormat_{input.kind, floatType(precisionFor(input.type)), input.channels},
      frameBytes_(static_cast<std::int64_t>(carriedFormat_.frameBytes())),
      carried_{DeviceMemory(queue, (framing.size + lookBack_) * frameBytes_),
               DeviceMemory(queue, (framing.size + lookBack_) * frameBytes_)} {}

std::int64_t Framer::slicesAfter(std::int64_t frames) const {
  return frames <= latency() ? 0 : wholeSlices(framing_.padding.before + frames, framing_);
}

std::int64_t Framer::slicesInRun(std::int64_t frames) const {
  if (frames == 0) return 0;
  if (framing_.edges == Edges::PadLast) return 1 + (frames - 1) / framing_.hop;
  return wholeSlices(framing_.padding.before + frames + framing_.padding.after, framing_);
}

std::int64_t Framer::latency() const {
  const RunPadding& padding = framing_.padding;
  // A reflection leaves out the frame on its axis, so the first slice may need one more.
  return std::max(framing_.size - padding.before - 1,
                  padding.fill == PadFill::Reflect ? padding.before : 0);
}

Slices Framer::wholeSignal(const Input& input) const {
  SignalView signal = viewWith(input);
  signal.fresh = viewOf(input.data, input.type, {.kind = carriedFormat_.kind});
  signal.freshStart = 0;
  signal.end = input.frames;
  signal.channels = 1;
  return {signal, startOf(0), slicesInRun(input.frames), framing_.size, framing_.hop};
}

FramerStep Framer::push(const Input& input) {
  const SignalView signal = viewWith(input);
  FramerStep step{.slices = take(signal, slicesAfter(signal.end) - slices_)};
  step.carry = carryOver(signal);
  frames_ = signal.end;

  if (!framing_.countsNonFinite || !isFloat(input.type)) return step;
  if (framing_.hop > framing_.size) {
    // Some frames lie in no slice.
    countNonFinite(queue_,
                   {input.data, input.type, signal.fresh.complex, input.frames * signal.channels});
  } else {
    step.slices.tally = step.carry.tally = queue_.tally();
    step.slices.countedEnd = step.carry.start;
  }
  return step;
}

FramerStep Framer::drain(std::int64_t slices) {
  const SignalView signal = viewWith({.type = carriedFormat_.type});
  return {.slices = take(signal, slices), .carry = {.signal = signal, .start = signal.end}};
}

FramerStep Framer::previewDrain() const {
  const SignalView signal = viewWith({.type = carriedFormat_.type});
  return {.slices = {signal, startOf(slices_), slicesInRun(frames_) - slices_, framing_.size,
                     framing_.hop},
          .carry = {.signal = signal, .start = signal.end}};
}

void Framer::reset() { carriedStart_ = frames_ = slices_ = 0; }

void Framer::resetChannel(int channel) {
  const int channels = carriedFormat_.channels;
  clearChannel(queue_, carried_[0].data(), frames_ - carriedStart_, channels, channel,
               frameBytes_ / channels);
}

std::int64_t Framer::startOf(std::int64_t slice) const {
  return slice * framing_.hop - framing_.padding.before;
}

SignalView Framer::viewWith(const Input& input) const {
  return {.fresh = viewOf(input.data, input.type, carriedFormat_),
          .carriedEnd = carried_[0].data() + (frames_ - carriedStart_) * frameBytes_,
          .freshStart = frames_,
          .end = frames_ + input.frames,
          .channels = carriedFormat_.channels,
          .reflect = framing_.padding.fill != PadFill::Zeros,
          .repeatsEnds = framing_.padding.fill == PadFill::Symmetric};
}

Slices Framer::take(const SignalView& signal, std::int64_t slices) {
  const std::int64_t start = startOf(slices_);
  slices_ += slices;
  return {signal, start, slices, framing_.size, framing_.hop};
}

Carry Framer::carryOver(const SignalView& signal) {
  const std::int64_t needed = std::clamp<std::int64_t>(startOf(slices_) - lookBack_, 0, signal.end);
  // Appending keeps many small pieces of one large slice from being copied again and again.
  if (needed == carriedStart_) {
    return {signal, frames_, carried_[0].data() + (frames_ - carriedStart_) * frameBytes_};
  }
  std::swap(carried_[0], carried_[1]);
  carriedStart_ = needed;
  return {signal, needed, carried_[0].data()};
}

SlicesInPlace slicesInPlace(const Slices& slices) {
  const SignalView& signal = slices.signal;
  if (signal.channels != 1 || !isFloat(signal.fresh.type) || slices.hop != slices.size) return {};
  const std::int64_t carried = std::max<std::int64_t>(signal.freshStart - slices.start, 0);
  const std::int64_t first = (carried + slices.size - 1) / slices.size;
  const std::int64_t end = std::min(slices.count, (signal.end - slices.start) / slices.size);
  if (first >= end) return {};
  return {first, end - first, signal.fresh.from(slices.startOf(first) - signal.freshStart).data};
}

void carrySamples(Queue& queue, const Carry& carry) {
  if (carry.items() == 0) return;
  if (queue.device().backend() == Backend::Cpu) return carryInPasses(queue, carry);
  visitReal(carry.signal.precision(), [&]<class Real>(Real) {
    forEach(queue, carry.items(), kernels::framing::CarryAs<Real>{carry});
  });
}

}  // namespace cudadsp
