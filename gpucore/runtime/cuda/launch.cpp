#include "gpucore/runtime/cuda/launch.h"

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/driver.h"
#include "gpucore/runtime/cuda/queue.h"

namespace cudadsp::cuda {

void check(cudaError_t result, std::string_view action) {
  if (result == cudaSuccess) return;
  throw DeviceError("CUDA failed to ", action, ": ", cudaGetErrorString(result));
}

// A failure to enter shows in the call that follows.
DeviceScope::DeviceScope(const Device& device)
    : entered_(driver().pushContext(static_cast<const CudaDevice&>(device).context()) ==
               CUDA_SUCCESS) {
  if (entered_) cudaThreadExchangeStreamCaptureMode(&captureMode_);
}

DeviceScope::~DeviceScope() {
  if (!entered_) return;
  cudaThreadExchangeStreamCaptureMode(&captureMode_);
  CUcontext ours = nullptr;
  driver().popContext(&ours);
}

int indexOf(const Device& device) { return static_cast<const CudaDevice&>(device).index(); }

const kernels::Stream& streamOf(const Queue& queue) {
  return static_cast<const CudaQueue&>(queue).stream();
}

}  // namespace cudadsp::cuda
