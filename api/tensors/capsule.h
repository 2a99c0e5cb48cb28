// The capsules in which Python's libraries pass DLPack tensors. All of this needs the GIL, and
// uses only Python's stable ABI.
#pragma once

#include <Python.h>

#include "api/tensors/tensor.h"

namespace cudadsp::dlpack {

// For a capsule's destructor, which may run Python code while an exception is on its way.
class ErrorSetAside {
 public:
  ErrorSetAside() { PyErr_Fetch(&type_, &value_, &traceback_); }
  ErrorSetAside(const ErrorSetAside&) = delete;
  ErrorSetAside& operator=(const ErrorSetAside&) = delete;
  ~ErrorSetAside() { PyErr_Restore(type_, value_, traceback_); }

 private:
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* traceback_ = nullptr;
};

// Takes the tensor out of a capsule of either protocol. Throws a FormatError if it holds none.
Tensor takeFrom(PyObject* capsule);

// A new reference, or null with Python's error set.
PyObject* makeCapsule(Tensor tensor, bool versioned);

}  // namespace cudadsp::dlpack
