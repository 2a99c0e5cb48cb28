#include "gpucore/runtime/device.h"

#include "gpucore/error.h"
#include "gpucore/runtime/interop.h"
#include "gpucore/runtime/memory_pool.h"

namespace cudadsp {

Device::Device() : pool_(std::make_unique<MemoryPool>(*this)) {}

Device::~Device() = default;

#if !CUDADSP_WITH_CUDA
void requireCudaDriver() { throw DeviceError("this build has no CUDA backend"); }
Device& cudaDevice(int /*index*/) {
  requireCudaDriver();
  return cpuDevice();
}
int cardIndex(const Device& /*device*/) { return -1; }
void* streamHandle(const Queue& /*queue*/) { return nullptr; }
QueueOptions onStream(void* /*cudaStream*/) { return {}; }
void moveToStream(Queue& /*queue*/, void* /*cudaStream*/, const EventPtr& /*after*/) {}
bool isCapturing(const Device& /*device*/, void* /*cudaStream*/) { return false; }
void preferCufftIn(const std::vector<std::string>& /*folders*/) {}
void requireOnCard(const Device& card, const void* /*data*/, std::size_t /*bytes*/) {
  throw FormatError(card.name(), " is not a CUDA device");
}
#endif

}  // namespace cudadsp
