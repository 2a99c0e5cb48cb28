#include "gpucore/operators/fft/array_view.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "gpucore/error.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/fft/array_launches.h"

namespace cudadsp {
namespace {

constexpr double kMostItems = 0x1p40;

Shape denseStrides(const Shape& shape, std::size_t fastest, std::int64_t itemStride) {
  Shape strides(shape.size(), itemStride);
  if (shape.empty()) return strides;
  std::int64_t stride = itemStride * shape[fastest];
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis != fastest) strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return strides;
}

// In doubles, which are exact for whatever fits in memory and cannot overflow.
void requireInside(std::string_view what, const InputArray& array, const Shape& strides,
                   int itemBytes) {
  if (array.data == nullptr) throw FormatError("the ", what, " is a null pointer");
  auto lowest = static_cast<double>(array.offset);
  double highest = lowest;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    (strides[axis] < 0 ? lowest : highest) +=
        static_cast<double>(strides[axis]) * static_cast<double>(array.shape[axis] - 1);
  }
  if (lowest < 0) {
    throw FormatError("the ", what, " begins ", -lowest * itemBytes, " bytes before its buffer");
  }
  if ((highest + 1) * itemBytes > static_cast<double>(array.bytes)) {
    throw FormatError("the ", what, " of shape ", shapeText(array.shape), " needs ",
                      (highest + 1) * itemBytes, " bytes, but its buffer has ", array.bytes);
  }
}

ArrayView checkedView(std::string_view what, const InputArray& array, Precision precision,
                      bool complex) {
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    throw FormatError("the ", what, " has ", array.shape.size(), " axes but ", array.strides.size(),
                      " strides");
  }
  if (array.imaginary != nullptr && !complex) {
    throw FormatError("the ", what, " of a real transform cannot have imaginary parts");
  }
  const bool empty = itemsIn(array.shape) == 0;
  ArrayView view{precision, complex, array.shape, Shape(array.shape.size())};
  if (empty) return view;

  const int itemNumbers = complex && array.imaginary == nullptr ? 2 : 1;
  const int itemBytes = itemNumbers * realBytes(precision);
  const Shape strides =
      array.strides.empty() ? denseStrides(array.shape, array.shape.size() - 1, 1) : array.strides;
  requireInside(what, array, strides, itemBytes);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (array.shape[axis] > 1) view.strides[axis] = strides[axis] * itemNumbers;
  }
  const auto firstItem = [&](const void* data) {
    return static_cast<std::byte*>(const_cast<void*>(data)) + array.offset * itemBytes;
  };
  view.placeAt(firstItem(array.data));
  if (array.imaginary != nullptr) view.imaginary = firstItem(array.imaginary);
  return view;
}

// Each axis must step over all that the axes with smaller strides cover.
void requireDistinctItems(const ArrayView& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1) steps.emplace_back(std::abs(view.strides[axis]), view.shape[axis]);
  }
  std::ranges::sort(steps);
  std::int64_t reach = 0;
  for (const auto& [stride, length] : steps) {
    if (stride <= reach) throw FormatError("the output's strides make its axes overlap");
    reach += stride * (length - 1);
  }
}

}  // namespace

std::string shapeText(const Shape& shape) {
  std::string text;
  for (const std::int64_t length : shape) text += concat(text.empty() ? "" : "x", length);
  return text;
}

std::int64_t itemsIn(const Shape& shape) {
  double filled = 1;
  for (const std::int64_t length : shape) {
    filled *= static_cast<double>(std::max<std::int64_t>(length, 1));
    if (length < 0 || filled > kMostItems) {
      throw FormatError("shape ", shapeText(shape), ": must hold from 0 to 2^40 items");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::int64_t>(filled);
}

ArrayView ArrayView::of(const InputArray& array, Precision precision, bool complex) {
  return checkedView("input", array, precision, complex);
}

ArrayView ArrayView::of(const OutputArray& array, Precision precision, bool complex) {
  ArrayView view =
      checkedView("output", {array.data, array.bytes, array.shape, array.strides, array.offset},
                  precision, complex);
  if (view.real != nullptr) requireDistinctItems(view);
  return view;
}

ArrayView ArrayView::rowsAlong(int axis, Shape shape, Precision precision, bool complex) {
  Shape strides = denseStrides(shape, axis, complex ? 2 : 1);
  return {precision, complex, std::move(shape), std::move(strides)};
}

std::size_t ArrayView::denseBytes() const {
  return static_cast<std::size_t>(itemsIn(shape) * (complex ? 2 : 1) * realBytes(precision));
}

void ArrayView::placeAt(std::byte* first) {
  real = first;
  imaginary = complex ? first + realBytes(precision) : nullptr;
}

bool ArrayView::canStandIn(const ArrayView& rows) const {
  if (complex != rows.complex || shape != rows.shape) return false;
  if (complex && imaginary != real + realBytes(precision)) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != rows.strides[axis]) return false;
  }
  return reinterpret_cast<std::uintptr_t>(real) % (std::size_t{2} * realBytes(precision)) == 0;
}

CopyPlan::CopyPlan(const ArrayView& source, const ArrayView& target)
    : pass{.real = source.real,
           .imaginary = source.imaginary,
           .target = target.real,
           .precision = target.precision,
           .complexTarget = target.complex,
           .scale = 1,
           .items = itemsIn(target.shape)} {
  for (std::size_t axis = 0; axis < target.shape.size(); ++axis) {
    axes.push_back({.length = target.shape[axis],
                    .available = source.shape[axis],
                    .sourceStride = source.strides[axis],
                    .targetStride = target.strides[axis]});
  }
}

void CopyPlan::run(Queue& queue) {
  if (pass.items == 0) return;
  using kernels::fft::Rearrangement;
  using Axis = Rearrangement::Axis;
  std::erase_if(axes, [](const Axis& axis) {
    return axis.length == 1 && axis.available > 0 && axis.realSize == 0;
  });
  if (axes.empty()) axes.push_back({.length = 1, .available = 1});
  if (axes.size() > Rearrangement::kMostAxes) {
    throw FormatError("an array may have ", Rearrangement::kMostAxes, " axes longer than 1");
  }
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.targetStride); });
  const auto fastest = std::ranges::min_element(
      axes, {}, [](const Axis& axis) { return std::abs(axis.sourceStride); });
  pass.sourceAxis = fastest == axes.begin() ? 0 : 1;
  std::rotate(axes.begin() + pass.sourceAxis, fastest, fastest + 1);
  std::ranges::copy(axes, std::begin(pass.axes));
  pass.rank = static_cast<int>(axes.size());
  runPass(queue, pass);
}

}  // namespace cudadsp
