#include "gpucore/runtime/cuda/driver.h"

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {
namespace {

template <class Function>
void find(Function& function, const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 13000
  constexpr unsigned kOldestDriver = 12000;
  cudaGetDriverEntryPointByVersion(name, &found, kOldestDriver, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint(name, &found, cudaEnableDefault, nullptr);
#endif
  if (found == nullptr) throw DeviceError("the NVIDIA driver has no function ", name);
  function = reinterpret_cast<Function>(found);
}

}  // namespace

const Driver& driver() {
  static const Driver functions = [] {
    Driver found{};
    find(found.deviceGet, "cuDeviceGet");
    find(found.retainPrimaryContext, "cuDevicePrimaryCtxRetain");
    find(found.pushContext, "cuCtxPushCurrent");
    find(found.popContext, "cuCtxPopCurrent");
    return found;
  }();
  return functions;
}

CUcontext primaryContextOf(int index) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult result = driver().deviceGet(&device, index);
  if (result == CUDA_SUCCESS) result = driver().retainPrimaryContext(&context, device);
  // The runtime numbers these errors as the driver does.
  check(static_cast<cudaError_t>(result), concat("open device ", index));
  return context;
}

}  // namespace cudadsp::cuda
