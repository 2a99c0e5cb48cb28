// Letting go of the GIL and calling Python, in a process that may fork or exit meanwhile.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <span>

namespace cudadsp::python {

namespace nb = nanobind;

// Lets go of the GIL. A fork waits until no other thread has one of these, so that its child finds
// none of the core's locks held.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_;
};

// Makes forks wait in that way. Call it once.
void guardForks();

// A method's name, which is looked up quickly. It lives as long as the process.
class Method {
 public:
  explicit Method(const char* name) : name_(PyUnicode_InternFromString(name)) {}

  template <class... Arguments>
  nb::object operator()(nb::handle self, const Arguments&... arguments) const {
    return call(std::array{self.ptr(), arguments.ptr()...});
  }

 private:
  [[nodiscard]] nb::object call(std::span<PyObject* const> selfAndArguments) const;

  PyObject* name_;
};

void warnCaller(const char* message);

}  // namespace cudadsp::python
