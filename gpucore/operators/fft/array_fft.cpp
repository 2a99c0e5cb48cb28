#include "gpucore/operators/fft/array_fft.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "gpucore/operators/fft/array_view.h"

namespace cudadsp {
namespace {

ArrayFftSpec resolved(ArrayFftSpec spec, const Shape& shape) {
  if (spec.axes.empty()) {
    spec.axes.resize(spec.lengths.size());
    std::iota(spec.axes.begin(), spec.axes.end(), -static_cast<int>(spec.axes.size()));
  }
  spec.axes = resolveAxes(std::move(spec.axes), static_cast<int>(shape.size()));
  spec.onesided = spec.onesided && RowFftSpec{spec.kind}.isReal();
  if (spec.lengths.empty()) {
    for (const int axis : spec.axes) {
      const bool halved =
          spec.onesided && spec.kind == FftKind::RealBackward && axis == spec.axes.back();
      const auto items = static_cast<double>(shape[axis]);
      const double length = halved ? 2 * (items - 1) : items;
      kFftSizeRange.require("length", length);
      spec.lengths.push_back(static_cast<int>(length));
    }
  }
  if (spec.lengths.size() != spec.axes.size()) {
    throw SettingError("lengths: there are ", spec.lengths.size(), " for ", spec.axes.size(),
                       " axes");
  }
  for (const int length : spec.lengths) kFftSizeRange.require("length", length);
  if (!isFloat(spec.type)) throw FormatError("a transform takes 32-bit or 64-bit floats only");
  return spec;
}

bool overlap(const ArrayView& first, const ArrayView& second) {
  const std::less<> before;
  return before(first.real, second.real + second.denseBytes()) &&
         before(second.real, first.real + first.denseBytes());
}

}  // namespace

std::vector<int> resolveAxes(std::vector<int> axes, int rank) {
  if (rank == 0) throw SettingError("shape: a transform needs one axis at least");
  if (axes.empty()) {
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    Range{-rank, rank - 1}.require("axes", *axis);
    *axis = (*axis + rank) % rank;
    if (std::find(axes.begin(), axis, *axis) != axis) {
      throw SettingError("axes=", *axis, ": an axis may be named only once");
    }
  }
  return axes;
}

double normScale(FftNorm norm, bool inverse, double points) {
  if (norm == FftNorm::Ortho) return 1 / std::sqrt(points);
  return (norm == FftNorm::Backward) == inverse ? 1 / points : 1;
}

ArrayFft::ArrayFft(Queue& queue, ArrayFftSpec spec, const Shape& inputShape)
    : queue_(queue),
      spec_(resolved(std::move(spec), inputShape)),
      precision_(precisionFor(spec_.type)),
      rank_(inputShape.size()),
      scratch_{DeviceMemory(queue), DeviceMemory(queue)},
      alignedInput_(queue) {
  const auto points = itemsIn({spec_.lengths.begin(), spec_.lengths.end()});
  scale_ = normScale(spec_.norm, isInverse(), static_cast<double>(points));
  for (std::size_t i = 0; i < spec_.axes.size(); ++i) {
    axes_.push_back({spec_.axes[i], spec_.lengths[i], false});
  }
  axes_.back().halved = spec_.onesided || spec_.kind == FftKind::RealForward;
  if (isOneBlock() && addStep(axes_)) return;
  for (const Axis& axis : axes_) addStep({axis});
  // The real axis goes first on the way to the spectrum, and last on the way back.
  if (!isInverse()) std::ranges::reverse(steps_);
}

bool ArrayFft::isOneBlock() const {
  const std::size_t count = axes_.size();
  return count <= 3 && std::ranges::is_sorted(spec_.axes) && spec_.axes.front() + count == rank_;
}

bool ArrayFft::addStep(std::vector<Axis> axes) {
  RowFftSpec row{isInverse() ? FftKind::Backward : FftKind::Forward, precision_,
                 axes.back().length};
  if (axes.back().halved) row.kind = spec_.kind;
  for (std::size_t i = 0; i + 1 < axes.size(); ++i) row.outer.at(i) = axes[i].length;
  auto fft = makeRowFft(queue_, row);
  if (!fft) return false;
  steps_.push_back({std::move(axes), row, std::move(fft)});
  return true;
}

// The dense rows on one side of a step.
ArrayView ArrayFft::rowsOf(const Step& step, Shape shape, bool spectrum) const {
  for (const Axis& axis : step.axes) {
    shape[axis.index] = axis.halved && spectrum ? axis.length / 2 + 1 : axis.length;
  }
  return ArrayView::rowsAlong(step.axes.back().index, std::move(shape), precision_,
                              spectrum || !step.spec.isReal());
}

bool ArrayFft::isInverse() const {
  return spec_.kind == FftKind::Backward || spec_.kind == FftKind::RealBackward;
}

bool ArrayFft::shifts(const Axis& axis) const {
  return spec_.shift && !(spec_.onesided && axis.halved);
}

bool ArrayFft::shiftsAny(const std::vector<Axis>& axes) const {
  return std::ranges::any_of(axes, [this](const Axis& axis) { return shifts(axis); });
}

Shape ArrayFft::outputShape(Shape inputShape) const {
  if (inputShape.size() != rank_) {
    throw FormatError("the input has ", inputShape.size(), " axes, but the transform was made for ",
                      rank_);
  }
  for (const Axis& axis : axes_) {
    const bool halved = axis.halved && spec_.onesided && !isInverse();
    inputShape[axis.index] = halved ? axis.length / 2 + 1 : axis.length;
  }
  return inputShape;
}

// Each step wants dense rows along its axis. Data is copied only where it does not lie so already,
// and the scaling rides on the first such copy.
void ArrayFft::run(const InputArray& input, const OutputArray& output) {
  if (const Shape shape = outputShape(input.shape); shape != output.shape) {
    throw FormatError("the output has shape ", shapeText(output.shape), ", but needs ",
                      shapeText(shape));
  }
  if (!isAligned(output.data, spec_.type)) {
    throw FormatError("the output is not aligned to its ", sampleBytes(spec_.type),
                      "-byte numbers");
  }
  const bool complexInput = spec_.kind != FftKind::RealForward;
  const ArrayView target = ArrayView::of(output, precision_, spec_.kind != FftKind::RealBackward);
  ArrayView data = ArrayView::of(input, precision_, complexInput);
  if (itemsIn(target.shape) == 0) return;
  if (!isAligned(data.real, spec_.type) || !isAligned(data.imaginary, spec_.type)) {
    data = ArrayView::of(aligned(input), precision_, complexInput);
  }

  turn_ = 0;
  double scale = scale_;
  for (const Step& step : steps_) {
    ArrayView rows = rowsOf(step, data.shape, isInverse());
    ArrayView result = rowsOf(step, data.shape, !isInverse());
    const bool ends =
        &step == &steps_.back() && (isInverse() || !shiftsAny(axes_)) && target.canStandIn(result);
    const bool counts = &step == &steps_.front() && spec_.countsNonFinite;
    if (!data.canStandIn(rows) || counts || step.spec.kind == FftKind::RealBackward ||
        (isInverse() && shiftsAny(step.axes)) || (ends && (scale != 1 || overlap(data, target)))) {
      gather(step, data, rows, std::exchange(scale, 1));
      data = std::move(rows);
    }
    result.placeAt(ends ? target.real : nextScratch(result.denseBytes()));
    const std::int64_t numbers = itemsIn(result.shape) * (result.complex ? 2 : 1);
    step.fft->run(data.real, result.real, numbers / step.spec.outputNumbers());
    if (ends) return;
    data = std::move(result);
  }
  finalPass(data, target, scale);
}

std::byte* ArrayFft::nextScratch(std::size_t bytes) {
  DeviceMemory& memory = scratch_[turn_++ % scratch_.size()];
  memory.reserve(bytes);
  return memory.data();
}

// A kernel cannot read a number that straddles its natural boundary, but a copy can.
InputArray ArrayFft::aligned(InputArray input) {
  const std::size_t plane = input.bytes - input.bytes % sampleBytes(spec_.type);
  alignedInput_.reserve(input.imaginary != nullptr ? 2 * plane : plane);
  std::byte* copy = alignedInput_.data();
  for (const void** part : {&input.data, &input.imaginary}) {
    if (*part == nullptr) continue;
    queue_.copy(copy, *part, plane);
    *part = std::exchange(copy, copy + plane);
  }
  return input;
}

void ArrayFft::gather(const Step& step, const ArrayView& source, ArrayView& rows, double scale) {
  rows.placeAt(nextScratch(rows.denseBytes()));
  CopyPlan copy(source, rows);
  copy.pass.scale = scale;
  if (&step == &steps_.front() && spec_.countsNonFinite) copy.pass.tally = queue_.tally();
  for (const Axis& axis : step.axes) {
    if (isInverse() && shifts(axis)) copy.axes[axis.index].rotation = axis.length / 2;
    if (isInverse() && axis.halved) copy.axes[axis.index].realSize = axis.length;
  }
  copy.run(queue_);
}

void ArrayFft::finalPass(const ArrayView& source, const ArrayView& target, double scale) {
  CopyPlan copy(source, target);
  copy.pass.scale = scale;
  copy.pass.symmetric = spec_.kind == FftKind::RealForward;
  for (const Axis& axis : axes_) {
    copy.axes[axis.index].mirrors = true;
    if (!isInverse() && shifts(axis)) copy.axes[axis.index].rotation = (axis.length + 1) / 2;
  }
  copy.run(queue_);
}

}  // namespace cudadsp
