// _gstcudadsp: what gstcudadsp.py needs of the C API. It keeps to Python's stable ABI, so that one
// build serves the system's Python and that of any virtual environment.
#include "api/tensors/capsule.h"
// Python's header comes first.
#include <gst/cudadsp.h>

#include <array>
#include <exception>
#include <utility>

#include "api/tensors/daemon_threads.h"
#include "gpucore/error.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {
namespace {

constexpr const char* kSampleCapsule = "GstSample";

// Returns body(). What it throws becomes a Python exception of that type.
template <class Body>
PyObject* raising(PyObject* type, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    PyErr_SetString(type, error.what());
    return nullptr;
  }
}

// Returns what `call` does, which is given the place for its error.
template <class Call>
auto* checked(Call call) {
  GError* error = nullptr;
  auto* result = call(&error);
  if (error != nullptr) throw Error(Owned<GError>(error)->message);
  return result;
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { takeGil(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// For PyArg_ParseTuple's "O&".
int toPointer(PyObject* number, void* target) {
  *static_cast<void**>(target) = PyLong_AsVoidPtr(number);
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

GstSample* sampleIn(PyObject* capsule) {
  return static_cast<GstSample*>(PyCapsule_GetPointer(capsule, kSampleCapsule));
}

void dropSample(PyObject* capsule) {
  const dlpack::ErrorSetAside pending;
  gst_sample_unref(sampleIn(capsule));
}

PyObject* copySample(PyObject* /*module*/, PyObject* address) {
  GstSample* sample = nullptr;
  if (toPointer(address, static_cast<void*>(&sample)) == 0) return nullptr;
  return PyCapsule_New(gst_sample_copy(sample), kSampleCapsule, dropSample);
}

PyObject* sampleDevice(PyObject* /*module*/, PyObject* capsule) {
  GstSample* sample = sampleIn(capsule);
  if (sample == nullptr) return nullptr;
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  const DLDevice device =
      dlpack::deviceOf(buffer != nullptr ? gst_cuda_dsp_buffer_get_device(buffer) : dlpack::kHost);
  return Py_BuildValue("ii", device.device_type, device.device_id);
}

PyObject* exportSample(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  void* stream = nullptr;
  int versioned = 0;
  int deviceType = 0;
  int deviceIndex = 0;
  int copies = 0;
  if (PyArg_ParseTuple(arguments, "OO&p(ii)p", &capsule, toPointer, &stream, &versioned,
                       &deviceType, &deviceIndex, &copies) == 0) {
    return nullptr;
  }
  GstSample* sample = sampleIn(capsule);
  if (sample == nullptr) return nullptr;
  const auto exported = [&] {
    const WithoutGil unlocked;
    const int card = dlpack::cardOf(deviceType, deviceIndex);
    dlpack::Tensor tensor =
        dlpack::adopt(static_cast<dlpack::VersionedTensor*>(checked([&](GError** error) {
          return gst_cuda_dsp_sample_export_dlpack_versioned(sample, stream, error);
        })));
    return copies != 0 ? dlpack::copyTo(card, tensor, stream) : tensor;
  };
  return raising(PyExc_BufferError, [&] { return makeCapsule(exported(), versioned != 0); });
}

PyObject* wrapTensor(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  GstBuffer* target = nullptr;
  if (PyArg_ParseTuple(arguments, "OO&", &capsule, toPointer, &target) == 0) return nullptr;
  return raising(PyExc_ValueError, [&] {
    Owned<GstBuffer> buffer(checked([&](GError** error) {
      return gst_cuda_dsp_buffer_new_from_dlpack(lendVersioned(dlpack::takeFrom(capsule)), nullptr,
                                                 error);
    }));
    if (target == nullptr) return PyLong_FromVoidPtr(buffer.release());
    gst_buffer_copy_into(target, buffer.get(), GST_BUFFER_COPY_MEMORY, 0, -1);
    return PyLong_FromVoidPtr(target);
  });
}

}  // namespace
}  // namespace cudadsp::gst

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier): Python's name
PyMODINIT_FUNC PyInit__gstcudadsp() {
  using namespace cudadsp::gst;
  static std::array<PyMethodDef, 5> functions{{{"copy_sample", copySample, METH_O},
                                               {"sample_device", sampleDevice, METH_O},
                                               {"export_sample", exportSample, METH_VARARGS},
                                               {"wrap_tensor", wrapTensor, METH_VARARGS}}};
  static PyModuleDef module{
      .m_base = PyModuleDef_HEAD_INIT, .m_name = "_gstcudadsp", .m_methods = functions.data()};
  return PyModuleDef_Init(&module);
}
