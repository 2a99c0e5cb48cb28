// How the CUDA backend's host code reaches the card.
#pragma once

#include <string_view>

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/gate.h"
#include "gpucore/runtime/queue.h"
#include "kernels/common/stream.h"

namespace cudadsp::cuda {

// Throws a DeviceError, "CUDA failed to <action>: ...", unless `result` is success.
void check(cudaError_t result, std::string_view action);

// Makes a card's primary context current on this thread, then leaves the thread as it was.
class DeviceScope {
 public:
  explicit DeviceScope(const Device& device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  GatePass pass_;
  bool entered_;
  // In any other mode, our allocations and waits would spoil a graph that the application captures
  // meanwhile, on whichever thread.
  cudaStreamCaptureMode captureMode_ = cudaStreamCaptureModeRelaxed;
};

// For destructors. What cannot be released because the process is exiting goes with the process.
template <class Release>
void releaseOn(const Device& device, Release release) noexcept {
  try {
    const DeviceScope scope(device);
    release();
  } catch (const DeviceError&) {
    return;
  }
}

int indexOf(const Device& device);
const kernels::Stream& streamOf(const Queue& queue);

// Calls a launch function from kernels/, which takes the stream and then `arguments`.
template <class Launch, class... Arguments>
void launch(Queue& queue, std::string_view action, Launch function, const Arguments&... arguments) {
  const DeviceScope scope(queue.device());
  check(function(streamOf(queue), arguments...), action);
}

}  // namespace cudadsp::cuda
