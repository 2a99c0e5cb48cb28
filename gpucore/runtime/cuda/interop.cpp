#include "gpucore/runtime/interop.h"

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/launch.h"
#include "gpucore/runtime/cuda/queue.h"

namespace cudadsp {

int cardIndex(const Device& device) {
  return device.backend() == Backend::Cuda ? cuda::indexOf(device) : -1;
}

void* streamHandle(const Queue& queue) {
  return queue.device().backend() == Backend::Cuda ? cuda::streamOf(queue).handle : nullptr;
}

// The legacy stream is ordered with every thread's default stream, and any thread can name it.
QueueOptions onStream(void* cudaStream) {
  const bool isDefault = cudaStream == nullptr || cudaStream == cudaStreamPerThread;
  return {.cudaStream = isDefault ? cudaStreamLegacy : cudaStream};
}

void moveToStream(Queue& queue, void* cudaStream, const EventPtr& after) {
  if (queue.device().backend() != Backend::Cuda) return;
  static_cast<cuda::CudaQueue&>(queue).moveTo(
      static_cast<cudaStream_t>(onStream(cudaStream).cudaStream), after);
}

bool isCapturing(const Device& device, void* cudaStream) {
  if (device.backend() != Backend::Cuda || cudaStream == nullptr) return false;
  const cuda::DeviceScope scope(device);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cuda::check(cudaStreamIsCapturing(static_cast<cudaStream_t>(cudaStream), &status),
              "look up a stream");
  return status != cudaStreamCaptureStatusNone;
}

void requireOnCard(const Device& card, const void* data, std::size_t bytes) {
  if (bytes == 0) return;
  const cuda::DeviceScope scope(card);
  const auto* first = static_cast<const std::byte*>(data);
  for (const std::byte* end : {first, first + bytes - 1}) {
    cudaPointerAttributes found{};
    cuda::check(cudaPointerGetAttributes(&found, end), "look up a pointer");
    if (found.type == cudaMemoryTypeManaged) continue;
    if (found.type != cudaMemoryTypeDevice || found.device != cardIndex(card)) {
      throw FormatError("the ", bytes, " bytes are not in the memory of CUDA device ",
                        cardIndex(card));
    }
  }
}

}  // namespace cudadsp
