#pragma once

#include <Python.h>
#include <unistd.h>

namespace cudadsp {

// Python ends a daemon thread that wants the GIL during the exit by unwinding its stack, which
// would abort the process in our frames. Declared around such a call, this keeps the thread here
// until the process is gone.
class StayIfEnded {
 public:
  StayIfEnded() = default;
  StayIfEnded(const StayIfEnded&) = delete;
  StayIfEnded& operator=(const StayIfEnded&) = delete;
  ~StayIfEnded() {
    while (!returned_) pause();
  }

  void returned() { returned_ = true; }

 private:
  bool returned_ = false;
};

// Not inlined, because a destructor that calls it would end the process without running the guard.
[[gnu::noinline]] inline void takeGil(PyThreadState* thread) {
  StayIfEnded guard;
  PyEval_RestoreThread(thread);
  guard.returned();
}

}  // namespace cudadsp
