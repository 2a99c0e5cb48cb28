// cudadsp._native, whose interface _native.pyi describes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "gpucore/runtime/interop.h"
#include "python/native/interpreter.h"
#include "python/native/recipes.h"
#include "python/native/run.h"

namespace cudadsp::python {
namespace {

// NOLINTBEGIN(bugprone-unused-raii,bugprone-throw-keyword-missing): making one registers it
void bindErrors(nb::module_& module) {
  nb::exception<SettingError>(module, "SettingError", PyExc_ValueError);
  const nb::exception<FormatError> formatError(module, "FormatError", PyExc_ValueError);
  nb::exception<TooManySignalsError>(module, "TooManySignalsError", formatError);
  nb::exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
}
// NOLINTEND(bugprone-unused-raii,bugprone-throw-keyword-missing)

BackendChoice backendNamed(nb::handle name) {
  return enumNamed<BackendChoice>(std::array{"auto", "cuda", "cpu"}, "backend", name);
}

nb::object run(const Recipe& recipe, nb::handle library, nb::handle array, nb::handle backend,
               std::optional<std::int64_t> signalLength, const std::optional<nb::bytes>& lengths,
               nb::handle initialState, nb::handle finalState) {
  WholeOptions options{signalLength, {}, initialState, finalState};
  if (lengths) options.lengths = numbersIn<std::int64_t>(*lengths);
  return runWhole(recipe, {library, array}, backendNamed(backend), options);
}

void bindRuns(nb::module_& module) {
  nb::class_<Recipe>(module, "Recipe").def_prop_ro("takes_spectra", [](const Recipe& self) {
    return self.input.kind == StreamKind::Spectrum;
  });
  const auto optional = nb::arg() = nb::none();
  module.def("run", run, nb::arg(), nb::arg(), nb::arg(), anyName(), optional, optional, optional,
             optional);
  module.def("count_frames", countFrames);
  nb::class_<Run>(module, "Run")
      .def(
          "__init__",
          [](Run* self, const Recipe& recipe, nb::handle backend) {
            new (self) Run(recipe, backendNamed(backend));
          },
          nb::arg(), anyName())
      .def_prop_ro("has_begun", &Run::hasBegun)
      .def("process", [](Run& self, nb::handle library,
                         nb::handle array) { return self.process({library, array}); })
      .def(
          "drain",
          [](Run& self, nb::handle library, nb::handle like, std::optional<std::int64_t> length) {
            return self.drain({library, like}, length);
          },
          nb::arg(), nb::arg(), optional)
      .def("reset", &Run::reset);
}

}  // namespace
}  // namespace cudadsp::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace cudadsp::python;
  nb::set_leak_warnings(false);  // the caches keep their recipes until the process ends
  module.attr("__version__") = CUDADSP_VERSION;
  guardForks();
  bindErrors(module);
  bindRuns(module);
  bindIir(module);
  bindFir(module);
  bindStft(module);
  module.def("prefer_cufft_in", cudadsp::preferCufftIn);
  module.def("clear_cache", clearWorkers,
             "Drops the operators that are kept between calls, and frees their memory.");
}
