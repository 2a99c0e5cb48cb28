// The commonest passes over samples, in the processor's vectors. They give what passes.h does.
#pragma once

#include <cstdint>

#include "kernels/samples/passes.h"

namespace cudadsp::kernels::samples {

// From any other type to F32, and from F32 to S16.
inline bool convertsInVectors(const Conversion& conversion) {
  return conversion.sourceType == SampleType::F32 ? conversion.targetType == SampleType::S16
                                                  : conversion.targetType == SampleType::F32;
}

// The numbers from `first` up to `end`. Returns how many were clipped.
std::uint64_t convertInVectors(const Conversion& conversion, std::int64_t first, std::int64_t end);

// Of the samples from `first` up to `end`, which are floats.
std::uint64_t countNonFiniteInVectors(const SampleRange& range, std::int64_t first,
                                      std::int64_t end);

}  // namespace cudadsp::kernels::samples
