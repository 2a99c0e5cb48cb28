#pragma once

#include <array>
#include <cstdint>

#include "gpucore/operators/operator.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/framing/frames.h"

namespace cudadsp {

// What happens at the two ends of a run.
enum class Edges : std::uint8_t {
  WholeFrames,     // only frames that lie within the signal
  PadLast,         // the same, then frames that begin within it, filled up with zeros
  CenterReflect,   // frame k is centred on sample k x hop, in a mirrored signal
  CenterWithZeros  // the same, with zeros around the signal
};

struct Framing {
  int size = 0;
  int hop = 0;
  Edges edges = Edges::WholeFrames;
  bool countsNonFinite = true;  // false for a second framer on the same input
};

// The work that one piece of input, or one part of a drain, leaves to do. Its reader gathers or
// transforms every row of `frames` once, and runs `carry`, in either order.
struct FramerStep {
  Frames frames;
  Carry carry;
};

// Cuts a stream into the frames of a transform, without copying more than the samples that one
// call leaves for the next.
class Framer {
 public:
  Framer(Queue& queue, const StreamFormat& input, const Framing& framing);

  // The frames that `push` has given once a run has had that many samples.
  [[nodiscard]] std::int64_t framesAfter(std::int64_t samples) const;
  // All the frames of a run of that many samples, those of the drain included.
  [[nodiscard]] std::int64_t framesInRun(std::int64_t samples) const;
  // The most samples that follow a frame's own time, k x hop, before it is given.
  [[nodiscard]] std::int64_t latency() const;
  [[nodiscard]] std::int64_t samplesTaken() const { return samples_; }
  [[nodiscard]] std::int64_t framesGiven() const { return frames_; }

  // Valid until the next call.
  FramerStep push(const Input& input);
  // The next `frames` of those that remain at the run's end. Nothing is carried.
  FramerStep drain(std::int64_t frames);
  void reset();
  // Makes one channel's carried samples silent.
  void resetChannel(int channel);

 private:
  [[nodiscard]] std::int64_t startOf(std::int64_t frame) const;
  [[nodiscard]] SignalView viewWith(const Input& input) const;
  Frames take(const SignalView& signal, std::int64_t frames);
  Carry carryOver(const SignalView& signal);

  Queue& queue_;
  Framing framing_;
  int padding_;  // before the first sample
  int channels_;
  int parts_;
  SampleType floatType_;
  std::int64_t sampleBytes_;  // as carried
  // One is read while the other is written.
  std::array<DeviceMemory, 2> carried_;
  std::int64_t carriedStart_ = 0;  // the position at which carried_[0] begins
  std::int64_t samples_ = 0;
  std::int64_t frames_ = 0;
};

// Frames that are dense rows of floats where they lie, and so need no gathering.
struct FramesInPlace {
  std::int64_t first = 0;
  std::int64_t count = 0;
  const void* data = nullptr;
};

// None unless one channel of floats is cut without gaps or overlap. Their reader counts the
// non-finite samples in them, with countNonFinite or otherwise.
FramesInPlace framesInPlace(const Frames& frames);

void gatherRows(Queue& queue, const Gather& gather);
void carrySamples(Queue& queue, const Carry& carry);

namespace cpu {
void gatherRows(Queue& queue, const Gather& gather);
void carrySamples(Queue& queue, const Carry& carry);
}  // namespace cpu

namespace cuda {
void gatherRows(Queue& queue, const Gather& gather);
void carrySamples(Queue& queue, const Carry& carry);
}  // namespace cuda

}  // namespace cudadsp
