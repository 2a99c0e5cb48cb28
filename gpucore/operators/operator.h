#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gpucore/format/stream_format.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/common/sample_view.h"

namespace cudadsp {

// The stored numbers from one frame to the next, and from one channel to the next. Zeros stand for
// dense frames. A channel's part of a frame, such as its I and Q or its bins, is always dense.
struct Strides {
  std::int64_t frame = 0;
  std::int64_t channel = 0;
};

// Of dense planes that hold `frames` each.
Strides channelMajor(const StreamFormat& format, std::int64_t frames);

// Frames that the queue's device can read, aligned to one stored number at least.
struct Input {
  const void* data = nullptr;
  std::int64_t frames = 0;
  // The input format's type or, from call to call, its float type: silence has no integer form in
  // every format.
  SampleType type = SampleType::F32;
  Strides strides;
};

// Room for frames on the queue's device, aligned to one stored number and apart from the input.
struct Output {
  void* data = nullptr;
  std::int64_t frames = 0;
  Strides strides;
};

// What kernels take: frames of `format` that are stored as `type`.
SampleView viewOf(const void* data, SampleType type, const StreamFormat& format,
                  Strides strides = {});

// Turns one stream into another, piece by piece, on one queue. A run is the stream from a reset to
// the next; its output does not depend on how its input is cut, up to rounding. Counts are known
// at once, but data is only queued: it is complete when the queue's work is.
class Operator {
 public:
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] const StreamFormat& inputFormat() const { return input_; }
  [[nodiscard]] const StreamFormat& outputFormat() const { return output_; }
  // Since the run began. Within onProcess and onDrain they do not include that call yet.
  [[nodiscard]] std::int64_t framesIn() const { return framesIn_; }
  [[nodiscard]] std::int64_t framesOut() const { return framesOut_; }

  // Exactly what the next `process` makes of that many frames. More input never makes less.
  [[nodiscard]] virtual std::int64_t outputFrames(std::int64_t inputFrames) const = 0;
  // Returns the frames written. Too little room is a FormatError, and changes nothing.
  std::int64_t process(const Input& input, const Output& output);

  // What remains to come out if the run ends here.
  [[nodiscard]] std::int64_t drainFrames() const;
  // All that a run of that many input frames puts out, the drain included. Ask before it begins.
  [[nodiscard]] std::int64_t wholeRunFrames(std::int64_t inputFrames);
  // Ends the run: writes as many of the remaining frames as fit, and returns their count. Call it
  // until none remain, then `reset`.
  std::int64_t drain(const Output& output);

  // Begins a new run, and discards what the last one held.
  void reset();

  // Makes one input channel's past silent and leaves the others alone, so that a new signal can
  // take that channel's place within the run. Counts and times go on as they were.
  void resetChannel(int channel);

  // The most input frames that follow an output frame's own time before that frame comes out.
  [[nodiscard]] virtual std::int64_t latency() const = 0;

  // The input frames for which a sample goes on affecting the output, down to rounding.
  [[nodiscard]] virtual std::int64_t memoryFrames() const { return 0; }
  // The input frames by which a run's output outlasts its input.
  [[nodiscard]] virtual std::int64_t tailFrames() const { return 0; }

  // For an input spectrum: the length of the signal that this run's frames were made from. It may
  // come at any point before the drain, and a reset forgets it.
  virtual void setSignalLength(std::int64_t /*samples*/) {}

  // What users should hear about, each once.
  std::vector<std::string> takeWarnings();

 protected:
  // Validates `input`. The subclass's constructor then calls setOutputFormat.
  Operator(Queue& queue, StreamFormat input);

  [[nodiscard]] Queue& queue() const { return queue_; }
  void setOutputFormat(StreamFormat format);
  void warn(std::string message);

 private:
  // Whether onProcess and onDrain follow strides. Otherwise they are given dense frames.
  [[nodiscard]] virtual bool takesAnyLayout() const { return false; }
  // `input` is not empty, and `output.frames` is exactly outputFrames(input.frames).
  virtual void onProcess(const Input& input, const Output& output) = 0;
  // The output of the whole run, drain included, if it ends after framesIn() frames.
  [[nodiscard]] virtual std::int64_t runFrames() const = 0;
  // Writes the next `output.frames` of the remaining frames: at least one, and perhaps not all.
  virtual void onDrain(const Output& output) = 0;
  virtual void onReset() = 0;
  // Unless overridden, a FormatError.
  virtual void onResetChannel(int channel);

  Input denseIfNeeded(const Input& input);
  template <class Write>
  void writeTo(const Output& output, Write write);

  Queue& queue_;
  StreamFormat input_;
  StreamFormat output_;
  std::int64_t framesIn_ = 0;
  std::int64_t framesOut_ = 0;
  bool draining_ = false;
  DeviceMemory denseInput_;
  DeviceMemory denseOutput_;
  std::vector<std::string> warnings_;
};

}  // namespace cudadsp
