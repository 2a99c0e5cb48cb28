#pragma once

#include <string>

#include "gpucore/operators/fft/array.h"
#include "gpucore/runtime/queue.h"
#include "kernels/fft/array_passes.h"

namespace cudadsp {

// As in "128x1024".
std::string shapeText(const Shape& shape);
// Throws a FormatError for a negative length, or more items than any memory holds.
std::int64_t itemsIn(const Shape& shape);

// An array that is known to lie within its buffer.
struct ArrayView {
  Precision precision;
  bool complex;
  Shape shape;
  Shape strides;                   // in numbers
  std::byte* real = nullptr;       // of the item at index 0
  std::byte* imaginary = nullptr;  // null unless complex

  // These throw a FormatError for an array that does not fit its buffer.
  static ArrayView of(const InputArray& array, Precision precision, bool complex);
  static ArrayView of(const OutputArray& array, Precision precision, bool complex);
  // Row-major as if `axis` came last, and not yet placed in memory.
  static ArrayView rowsAlong(int axis, Shape shape, Precision precision, bool complex);

  [[nodiscard]] std::size_t denseBytes() const;
  // With the parts of each complex number side by side.
  void placeAt(std::byte* first);
  // Whether a row transform can work here in place of at `rows`.
  [[nodiscard]] bool canStandIn(const ArrayView& rows) const;
};

// A plain copy, with an entry in `axes` for each of the target's axes, to be refined by the caller.
struct CopyPlan {
  CopyPlan(const ArrayView& source, const ArrayView& target);

  // Orders the axes so that neighbouring threads write neighbouring items, and queues the copy.
  void run(Queue& queue);

  kernels::fft::Rearrangement pass;
  std::vector<kernels::fft::Rearrangement::Axis> axes;
};

}  // namespace cudadsp
