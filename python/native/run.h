// Arrays through an operator, whole or piece by piece.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "python/native/layout.h"
#include "python/native/workers.h"

namespace cudadsp::python {

namespace nb = nanobind;

// Where an array on the host is worked on.
enum class BackendChoice : std::uint8_t { Auto, Cuda, Cpu };

// An array of Python's, with the `Library` of _arrays.py that knows its kind.
struct Array {
  nb::handle library;
  nb::handle object;
};

// What comes with a whole signal, for the operators that take it.
struct WholeOptions {
  std::optional<std::int64_t> signalLength;
  std::vector<std::int64_t> lengths;
  // Contiguous arrays of 64 bits that lie where the signal does, or None.
  nb::handle initialState = nb::none();
  nb::handle finalState = nb::none();
};

// A result is of the same library and on the same device.
nb::object runWhole(const Recipe& recipe, const Array& input, BackendChoice backend,
                    const WholeOptions& options);

// The frames that signals of those lengths make.
std::vector<std::int64_t> countFrames(const Recipe& recipe, std::vector<std::int64_t> lengths);

// One run after another. The first piece of each decides its format and its device. One thread
// may call at a time.
class Run {
 public:
  Run(Recipe recipe, BackendChoice backend);

  [[nodiscard]] bool hasBegun() const { return worker_ != nullptr; }
  nb::object process(const Array& input);
  // The result is of the kind of `like`. It ends the run, which must have begun.
  nb::object drain(const Array& like, std::optional<std::int64_t> signalLength);
  void reset();

 private:
  Recipe recipe_;
  BackendChoice backend_;
  std::unique_ptr<Worker> worker_;
  Layout layout_;  // of the latest piece
  int card_ = dlpack::kHost;
};

}  // namespace cudadsp::python
