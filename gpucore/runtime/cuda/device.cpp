#include "gpucore/runtime/cuda/device.h"

#include <map>

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/launch.h"
#include "gpucore/runtime/cuda/queue.h"
#include "kernels/common/probe.h"

namespace cudadsp {
namespace cuda {
namespace {

constexpr int kFirstWithTensorCores = 80;
constexpr int kHopper = 90;

int countDevices() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a device");
  return count;
}

// Zero where the card does not tell its clocks.
double bytesPerCycleOf(int index, const cudaDeviceProp& properties) {
  int memoryClock = 0;
  int clock = 0;
  cudaDeviceGetAttribute(&memoryClock, cudaDevAttrMemoryClockRate, index);
  cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, index);
  const double bytesPerMemoryCycle = 2 * properties.memoryBusWidth / 8.0;
  return clock > 0 ? bytesPerMemoryCycle * memoryClock / clock / properties.multiProcessorCount : 0;
}

// Returns the compute capability that the card's kernels were compiled for, which may be below its
// own.
int loadKernels(const cudaDeviceProp& card) {
  constexpr int kOldestOfCuda13 = 75;
  int compiledFor = 0;
  const cudaError_t result = kernels::probeKernels(compiledFor);
  const int capability = 10 * card.major + card.minor;
  const std::string name = card.name;
  const std::string remedy = concat("build again with -Dgpu_archs=", capability,
                                    capability < kOldestOfCuda13 ? " and CUDA 12" : "");
  switch (result) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      throw DeviceError("this build has no code for the ", name, ": ", remedy);
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
      throw DeviceError("the driver cannot compile this build's PTX for the ", name,
                        ": update the driver, or ", remedy);
    default:
      check(result, concat("load kernels for the ", name));
      return compiledFor;
  }
}

}  // namespace

CudaDevice::CudaDevice(int index) : index_(index), context_(primaryContextOf(index)) {
  const DeviceScope scope(*this);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describe the device");
  name_ = properties.name;
  const int compiledFor = loadKernels(properties);
  abilities_ = {.multiprocessors = properties.multiProcessorCount,
                .sharedBytesPerBlock = static_cast<int>(properties.sharedMemPerBlockOptin),
                .bytesPerCycle = bytesPerCycleOf(index, properties),
                .bulkCopies = compiledFor >= kHopper,
                .earlyLaunches = compiledFor >= kHopper,
                .tensorCores = compiledFor >= kFirstWithTensorCores};
  allocator_ = std::make_unique<Allocator>(index);
  armGate();
}

std::unique_ptr<Queue> CudaDevice::makeQueue(const QueueOptions& options) {
  kernels::Stream stream = abilities_;
  if (options.portableKernels) stream = {.multiprocessors = abilities_.multiprocessors};
  stream.handle = static_cast<cudaStream_t>(options.cudaStream);
  return std::make_unique<CudaQueue>(*this, stream);
}

cudaEvent_t CudaDevice::takeEvent() {
  cudaEvent_t event = nullptr;
  const std::scoped_lock lock(eventsMutex_);
  if (idleEvents_.empty()) {
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  } else {
    event = idleEvents_.back();
    idleEvents_.pop_back();
  }
  return event;
}

void CudaDevice::giveBack(cudaEvent_t event) noexcept {
  const std::scoped_lock lock(eventsMutex_);
  idleEvents_.push_back(event);
}

void* CudaDevice::allocate(Place place, std::size_t bytes) {
  const DeviceScope scope(*this);
  return allocator_->allocate(place, bytes);
}

void CudaDevice::free(Place place, void* memory) noexcept {
  releaseOn(*this, [&] { allocator_->free(place, memory); });
}

}  // namespace cuda

void requireCudaDriver() {
  static const bool isMissing = [] {
    cuda::armGate();  // the process may exit while a card opens
    const cuda::GatePass pass;
    int version = 0;
    const bool missing = cudaDriverGetVersion(&version) == cudaSuccess && version == 0;
    cuda::armGate();
    return missing;
  }();
  if (isMissing) throw DeviceError("no NVIDIA driver is installed");
}

Device& cudaDevice(int index) {
  static std::mutex mutex;
  // Never destroyed: an application may let go of a buffer while the process exits.
  static auto* const devices = new std::map<int, cuda::CudaDevice>;

  requireCudaDriver();
  const cuda::GatePass pass;
  const std::scoped_lock lock(mutex);
  if (const auto known = devices->find(index); known != devices->end()) return known->second;
  const int count = cuda::countDevices();
  if (index < 0 || index >= count) {
    throw SettingError("cuda-device-id=", index, ": must be below ", count,
                       ", the number of CUDA devices");
  }
  return devices->try_emplace(index, index).first->second;
}

}  // namespace cudadsp
