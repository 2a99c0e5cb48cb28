#pragma once

#include <cufft.h>

namespace cudadsp::cuda {

// cuFFT is opened for the first plan, so that other jobs neither need it nor pay for loading it.
// Both throw a MissingLibraryError if it cannot be opened.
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
