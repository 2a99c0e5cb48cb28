#include "gpucore/runtime/cuda/cufft_library.h"

#include <dlfcn.h>

#include "gpucore/error.h"

namespace cudadsp::cuda {

void* loadCufft() {
  // Never closed: plans live as long as their device.
  static void* const library = [] {
    const std::string name = concat("libcufft.so.", CUFFT_VER_MAJOR);
    void* handle = dlopen(name.c_str(), RTLD_NOW);
    // A toolkit's own folder is often not on the loader's path.
    if (handle == nullptr)
      handle = dlopen(concat(CUDADSP_TOOLKIT_LIBS, "/", name).c_str(), RTLD_NOW);
    if (handle == nullptr) throw MissingLibraryError("cuFFT (", name, ") is not installed");
    return handle;
  }();
  return library;
}

void* cufftFunction(const char* name) {
  void* function = dlsym(loadCufft(), name);
  if (function == nullptr) throw DeviceError("this cuFFT has no function ", name);
  return function;
}

}  // namespace cudadsp::cuda
