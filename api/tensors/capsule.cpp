#include "api/tensors/capsule.h"

#include <utility>

#include "gpucore/error.h"

namespace cudadsp::dlpack {
namespace {

// A consumer renames the capsule whose tensor it takes.
struct Names {
  const char* fresh;
  const char* used;
};

template <class Managed>
constexpr Names kNames{"dltensor", "used_dltensor"};
template <>
constexpr Names kNames<VersionedTensor>{"dltensor_versioned", "used_dltensor_versioned"};

template <class Managed>
Managed* takeIfHeld(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kNames<Managed>.fresh) == 0) return nullptr;
  void* managed = PyCapsule_GetPointer(capsule, kNames<Managed>.fresh);
  PyCapsule_SetName(capsule, kNames<Managed>.used);
  return static_cast<Managed*>(managed);
}

template <class Managed>
PyObject* capsuleOf(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, kNames<Managed>.fresh, [](PyObject* self) {
    const ErrorSetAside pending;
    if (auto* untaken = takeIfHeld<Managed>(self)) untaken->deleter(untaken);
  });
  if (capsule != nullptr) return capsule;
  const ErrorSetAside pending;
  managed->deleter(managed);
  return nullptr;
}

}  // namespace

Tensor takeFrom(PyObject* capsule) {
  if (auto* managed = takeIfHeld<VersionedTensor>(capsule)) return adopt(managed);
  if (auto* managed = takeIfHeld<DLManagedTensor>(capsule)) return adopt(managed);
  throw FormatError("the array did not give a DLPack capsule");
}

PyObject* makeCapsule(Tensor tensor, bool versioned) {
  return versioned ? capsuleOf(lendVersioned(std::move(tensor)))
                   : capsuleOf(lendUnversioned(std::move(tensor)));
}

}  // namespace cudadsp::dlpack
