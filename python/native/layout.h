// Arrays as the core sees them. Time is an array's last axis, or for spectra the one before the
// bins. All axes before it together are the channels.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "api/tensors/tensor.h"
#include "gpucore/operators/operator.h"

namespace cudadsp::python {

class TooManySignalsError : public FormatError {
 public:
  using FormatError::FormatError;
};

// The dtypes of results, in the order in which _arrays.py lists them.
enum class ResultType : std::uint8_t { Float32, Float64, Complex64, Complex128 };

ResultType resultTypeOf(const StreamFormat& format);

// Of an array without gaps.
struct Layout {
  std::vector<std::int64_t> batch;
  std::int64_t frames = 0;
  bool timeMajor = false;

  [[nodiscard]] std::int64_t channels() const;
  [[nodiscard]] Strides strides(const StreamFormat& format) const;
  // The axes in the order in which they lie in memory.
  [[nodiscard]] std::vector<std::int64_t> storedShape(const StreamFormat& format) const;
};

// None if the array has gaps, or its axes lie in another order.
std::optional<Layout> layoutOf(const dlpack::Tensor& tensor, bool holdsSpectra);

// `model` with the sample type of the tensor, and its kind unless that is a spectrum.
StreamFormat formatOf(const dlpack::Tensor& tensor, StreamFormat model, std::int64_t channels);

}  // namespace cudadsp::python
