#include "gpucore/runtime/cuda/cufft_library.h"

#include <dlfcn.h>

#include <mutex>

#include "gpucore/error.h"
#include "gpucore/runtime/interop.h"

namespace cudadsp {
namespace {

struct Preferred {
  std::mutex mutex;
  std::vector<std::string> folders;
};

Preferred& preferred() {
  static auto* const instance = new Preferred;  // a stream may start while the process exits
  return *instance;
}

void* openCufft() {
  const std::string name = concat("libcufft.so.", CUFFT_VER_MAJOR);
  if (void* loaded = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  std::vector<std::string> paths;
  {
    const std::scoped_lock lock(preferred().mutex);
    for (const std::string& folder : preferred().folders)
      paths.push_back(concat(folder, "/", name));
  }
  paths.push_back(name);
  // A toolkit's own folder is often not on the loader's path.
  paths.push_back(concat(CUDADSP_TOOLKIT_LIBS, "/", name));
  for (const std::string& path : paths) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
  }
  throw MissingLibraryError("cuFFT (", name, ") is not installed");
}

}  // namespace

void preferCufftIn(const std::vector<std::string>& folders) {
  const std::scoped_lock lock(preferred().mutex);
  preferred().folders = folders;
}

void* cuda::loadCufft() {
  // Never closed: plans live as long as their device.
  static void* const library = openCufft();
  return library;
}

void* cuda::cufftFunction(const char* name) {
  void* function = dlsym(loadCufft(), name);
  if (function == nullptr) throw DeviceError("this cuFFT has no function ", name);
  return function;
}

}  // namespace cudadsp
