#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "gpucore/format/stored_format.h"
#include "gpucore/operators/gatherer.h"
#include "gpucore/operators/operator.h"
#include "gpucore/runtime/buffer.h"
#include "gpucore/runtime/frame_fifo.h"

namespace cudadsp {

// Feeds an operator from bytes wherever they lie and however they are cut, and hands out its
// output as buffers of bounded size, without waiting for the device.
class Runner {
 public:
  // Input is sliced so that an output buffer stays below this, unless one step needs more.
  static constexpr std::size_t kLargestBufferBytes = std::size_t{64} << 20;

  class Listener {
   public:
    virtual ~Listener() = default;
    // That one step should make, if it can be cut so.
    [[nodiscard]] virtual std::int64_t mostOutputFrames() const { return INT64_MAX; }
    virtual void beforeProcess(std::int64_t inputFrames) = 0;
    virtual void process(Operator& op, const Input& input, const Output& room) {
      op.process(input, room);
    }
    // Follows every step, with null if it made nothing. Returning false abandons the present call.
    virtual bool deliver(BufferPtr output, std::int64_t frames) = 0;
  };

  // `op` works on the link's work queue. Where it makes floats, `output` may have any sample type.
  Runner(std::shared_ptr<Link> link, std::unique_ptr<Operator> op, StoredFormat input,
         StoredFormat output, Listener& listener);

  [[nodiscard]] const StoredFormat& input() const { return input_; }
  [[nodiscard]] const StoredFormat& output() const { return output_; }
  void setOutput(StoredFormat output) { output_ = std::move(output); }
  [[nodiscard]] Operator& op() const { return *op_; }
  // The run's whole input frames so far, those that wait for a block included.
  [[nodiscard]] std::int64_t framesTaken() const;
  [[nodiscard]] bool holdsPartOfAFrame() const { return hostBytes() % inputBytes(1) != 0; }

  struct Blocks {
    std::int64_t frames = 0;  // input waits until this many can be processed at once
    std::int64_t from = 0;    // the frame of a run before which none waits
    bool grow = false;        // a block is at most an eighth of the run so far
  };
  void setBlocks(const Blocks& blocks) { blocks_ = blocks; }

  // Interleaved bytes may begin and end inside a frame. Planes are dense and whole.
  void push(std::span<const std::byte> bytes);
  void push(Buffer& buffer, std::size_t offset, std::size_t size);
  // Whether a buffer is so small that `gather` suits it better than `push`.
  [[nodiscard]] bool suitsGathering(std::size_t bytes) const;
  // For a caller that minds no delay: makes blocks of exactly the least size.
  void gather(std::span<const std::byte> bytes);
  void pushSilence(std::int64_t frames);

  // Processes the whole frames that wait for a block.
  void flushBlock();
  // Ends the run, at that output frame if it gets so far. Call flushBlock first.
  void drain(std::int64_t endFrame = INT64_MAX);
  // Begins a new run, and returns the bytes that were left unprocessed.
  std::vector<std::byte> reset();

 private:
  [[nodiscard]] std::size_t hostBytes() const { return hostBlock_.size() + gatherer_.heldBytes(); }
  [[nodiscard]] std::int64_t leastFrames() const;
  void stopGathering();
  [[nodiscard]] std::int64_t wholeFrames(std::size_t bytes) const;
  [[nodiscard]] std::size_t inputBytes(std::int64_t frames) const;
  [[nodiscard]] std::int64_t largestOutput() const;
  [[nodiscard]] std::int64_t sliceOf(std::int64_t frames) const;

  bool processHost(std::span<const std::byte> head, std::span<const std::byte> body);
  bool processBuffer(Buffer& buffer, std::size_t offset, std::int64_t frames);
  bool processFrames(const std::byte* data, std::int64_t frames, Buffer* source);
  bool processSlices(Input input, Buffer* source);
  bool flushDeviceBlock();
  template <class Fill>
  bool produce(std::int64_t frames, Buffer* source, Fill fill);
  template <class Fill>
  void store(std::int64_t frames, void* target, Fill fill);
  void throttle(EventPtr step);

  std::shared_ptr<Link> link_;
  std::unique_ptr<Operator> op_;
  StoredFormat input_;
  StoredFormat output_;
  Listener& listener_;
  Blocks blocks_;
  // Frames that wait on the device are older than bytes that wait on the host.
  FrameFifo deviceBlock_;
  std::vector<std::byte> hostBlock_;
  Gatherer gatherer_;  // holds bytes only while hostBlock_ holds none
  DeviceMemory inputScratch_;
  DeviceMemory unconverted_;
  DeviceMemory unpacked_;
  std::deque<EventPtr> inFlight_;
};

}  // namespace cudadsp
