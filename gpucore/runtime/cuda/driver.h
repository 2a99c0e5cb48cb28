// The few functions that the CUDA runtime has no twin of. They are found by name, so that nothing
// links the driver's library.
#pragma once

#include <cuda.h>

namespace cudadsp::cuda {

struct Driver {
  decltype(&cuDeviceGet) deviceGet;
  decltype(&cuDevicePrimaryCtxRetain) retainPrimaryContext;
  decltype(&cuCtxPushCurrent) pushContext;
  decltype(&cuCtxPopCurrent) popContext;
};

// Throws a DeviceError if a function is missing.
const Driver& driver();

// It is kept for the life of the process.
CUcontext primaryContextOf(int index);

}  // namespace cudadsp::cuda
