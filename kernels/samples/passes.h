// The plain passes over samples, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp {

struct Conversion {
  const void* source;
  SampleType sourceType;
  void* target;
  SampleType targetType;
  std::int64_t numbers;
};

struct Fill {
  void* target;
  SampleType type;  // F32 or F64
  std::int64_t numbers;
  double value;
};

struct SampleRange {
  const void* data;
  SampleType type;
  bool complex;
  std::int64_t samples;
};

template <class Real>
CUDADSP_HOST_DEVICE bool isNonFinite(const SampleRange& range, std::int64_t sample) {
  const auto* numbers = static_cast<const Real*>(range.data);
  if (!range.complex) return !std::isfinite(numbers[sample]);
  return !std::isfinite(numbers[2 * sample]) || !std::isfinite(numbers[2 * sample + 1]);
}

namespace kernels::samples {

// One of the two types is a float.
template <class Source, class Target>
struct Convert {
  static constexpr const char* kAction = "convert samples";
  const Source* source;
  Target* target;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& counts) const {
    if constexpr (std::is_floating_point_v<Target>) {
      target[index] = toReal<Target>(source[index]);
    } else {
      bool clipped = false;
      target[index] = fromReal<Target>(source[index], clipped);
      counts.clipped += clipped ? 1 : 0;
    }
  }
};

template <class Real>
struct Set {
  static constexpr const char* kAction = "fill samples";
  Real* target;
  Real value;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    target[index] = value;
  }
};

template <class Real>
struct CountNonFinite {
  static constexpr const char* kAction = "count non-finite samples";
  SampleRange range;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& counts) const {
    counts.nonFinite += isNonFinite<Real>(range, index) ? 1 : 0;
  }
};

// Between any two layouts of one type. The index counts numbers as dense frames would.
struct CopyStrided {
  static constexpr const char* kAction = "copy frames";
  SampleView source;
  SampleView target;
  int channels;
  std::int64_t numbersPerChannel;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    const std::int64_t row = index / numbersPerChannel;
    const auto placeIn = [&](const SampleView& view) {
      return row / channels * view.frameStride + row % channels * view.channelStride +
             index % numbersPerChannel;
    };
    visitStored(source.type, [&](auto stored) {
      using Stored = decltype(stored);
      reinterpret_cast<Stored*>(target.data)[placeIn(target)] =
          reinterpret_cast<const Stored*>(source.data)[placeIn(source)];
    });
  }
};

// target[column][row] = source[row][column]. Pitches count items.
struct Transposition {
  static constexpr const char* kAction = "transpose samples";
  const void* source;
  std::int64_t sourcePitch;
  void* target;
  std::int64_t targetPitch;
  std::int64_t rows;
  std::int64_t columns;
  SampleType type;
  bool complex;  // an item is two numbers; float types only
};

// Calls `visit` with a value of the type that is moved as one.
template <class Visit>
auto visitItem(const Transposition& transposition, Visit visit) {
  if (!transposition.complex) return visitStored(transposition.type, visit);
  return visitReal(precisionFor(transposition.type),
                   [&](auto real) { return visit(NumberPair<decltype(real)>{}); });
}

}  // namespace kernels::samples
}  // namespace cudadsp
