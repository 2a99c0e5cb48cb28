#pragma once

#include <array>
#include <cstdint>

#include "gpucore/operators/operator.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/framing/slices.h"

namespace cudadsp {

using kernels::framing::Carry;
using kernels::framing::Gather;
using kernels::framing::SignalView;
using kernels::framing::Slices;

// What happens at the two ends of a run.
enum class Edges : std::uint8_t {
  WholeSlices,  // only slices that lie within the signal and its padding
  PadLast,      // the same, then slices that begin within the signal, filled up with zeros
};

// As numpy.pad's constant, reflect and symmetric.
enum class PadFill : std::uint8_t { Zeros, Reflect, Symmetric };

struct RunPadding {
  int before = 0;  // below 0, the first slice begins within the signal
  int after = 0;
  PadFill fill = PadFill::Zeros;
};

struct Framing {
  int size = 0;
  int hop = 0;
  Edges edges = Edges::WholeSlices;
  bool countsNonFinite = true;  // false for a second framer on the same input
  RunPadding padding;
  int history = 0;  // how many frames before each of a slice's own its reader needs
};

// The work that one piece of input, or one part of a drain, leaves to do. Its reader gathers or
// transforms every row of `slices` once, and runs `carry`, in either order.
struct FramerStep {
  Slices slices;
  Carry carry;
};

// Cuts a stream into the slices of a transform, without copying more than the frames that one
// call leaves for the next.
class Framer {
 public:
  Framer(Queue& queue, const StreamFormat& input, const Framing& framing);

  // The slices that `push` has given once a run has had that many frames.
  [[nodiscard]] std::int64_t slicesAfter(std::int64_t frames) const;
  // All the slices of a run of that many frames, those of the drain included.
  [[nodiscard]] std::int64_t slicesInRun(std::int64_t frames) const;
  // The most frames that follow a slice's own time, k x hop, before it is given.
  [[nodiscard]] std::int64_t latency() const;
  [[nodiscard]] std::int64_t framesTaken() const { return frames_; }
  [[nodiscard]] std::int64_t slicesGiven() const { return slices_; }

  // All slices of one channel whose whole signal is at hand, apart from any run.
  [[nodiscard]] Slices wholeSignal(const Input& input) const;

  // Valid until the next call.
  FramerStep push(const Input& input);
  // The next `slices` of those that remain at the run's end. Nothing is carried.
  FramerStep drain(std::int64_t slices);
  // All that would remain if the run ended now.
  [[nodiscard]] FramerStep previewDrain() const;
  void reset();
  // Makes one channel's carried frames silent.
  void resetChannel(int channel);

 private:
  [[nodiscard]] std::int64_t startOf(std::int64_t slice) const;
  [[nodiscard]] SignalView viewWith(const Input& input) const;
  Slices take(const SignalView& signal, std::int64_t slices);
  Carry carryOver(const SignalView& signal);

  Queue& queue_;
  Framing framing_;
  int lookBack_;                // how far before the next slice the carried frames begin
  StreamFormat carriedFormat_;  // the input's, in floats
  std::int64_t frameBytes_;     // of that
  // One is read while the other is written, so that the launch that reads the slices can carry
  // too. A FrameFifo would add a copy whenever it moves its frames.
  std::array<DeviceMemory, 2> carried_;
  std::int64_t carriedStart_ = 0;  // the position at which carried_[0] begins
  std::int64_t frames_ = 0;
  std::int64_t slices_ = 0;
};

// Slices that are dense rows of floats where they lie, and so need no gathering.
struct SlicesInPlace {
  std::int64_t first = 0;
  std::int64_t count = 0;
  const void* data = nullptr;
};

// None unless one channel of floats is cut without gaps or overlap. Their reader counts the
// non-finite samples in them, with countNonFinite or otherwise.
SlicesInPlace slicesInPlace(const Slices& slices);

void carrySamples(Queue& queue, const Carry& carry);

}  // namespace cudadsp
