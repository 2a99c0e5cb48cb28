#pragma once

#include <cufft.h>

namespace cudadsp::cuda {

// cuFFT is opened at run time, so that our library loads where it is missing. Both throw a
// DeviceError if it cannot be opened.
void* loadCufft();
void* cufftFunction(const char* name);

}  // namespace cudadsp::cuda

// A cuFFT function by its own name and with its own type: CUDADSP_CUFFT(cufftCreate)(&plan).
#define CUDADSP_CUFFT(name)                                                         \
  ([] {                                                                             \
    static const auto function =                                                    \
        reinterpret_cast<decltype(&(name))>(::cudadsp::cuda::cufftFunction(#name)); \
    return function;                                                                \
  }())
