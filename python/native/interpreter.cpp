#include "python/native/interpreter.h"

#include <atomic>
#include <mutex>

#include "api/tensors/daemon_threads.h"

namespace cudadsp::python {
namespace {

std::mutex forkTurnstile;  // held by the thread that forks
std::atomic<int> threadsWithoutGil = 0;

void beforeFork() {
  PyThreadState* thread = PyEval_SaveThread();
  forkTurnstile.lock();
  while (const int working = threadsWithoutGil) threadsWithoutGil.wait(working);
  takeGil(thread);
}

}  // namespace

WithoutGil::WithoutGil() : thread_(PyEval_SaveThread()) {
  const std::scoped_lock lock(forkTurnstile);
  ++threadsWithoutGil;
}

WithoutGil::~WithoutGil() {
  if (--threadsWithoutGil == 0) threadsWithoutGil.notify_one();
  takeGil(thread_);
}

void guardForks() {
  const nb::object afterFork = nb::cpp_function([] { forkTurnstile.unlock(); });
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(beforeFork), nb::arg("after_in_parent") = afterFork,
      nb::arg("after_in_child") = afterFork);
}

nb::object Method::call(std::span<PyObject* const> selfAndArguments) const {
  StayIfEnded guard;
  PyObject* result =
      PyObject_VectorcallMethod(name_, selfAndArguments.data(), selfAndArguments.size(), nullptr);
  guard.returned();
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void warnCaller(const char* message) {
  StayIfEnded guard;
  const int failure = PyErr_WarnEx(PyExc_RuntimeWarning, message, 3);
  guard.returned();
  if (failure != 0) throw nb::python_error();
}

}  // namespace cudadsp::python
