// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include <algorithm>

#include "kernels/fft/array_launches.h"
#include "kernels/samples/transpose.h"
#include "kernels/samples/vectors_cpu.h"

namespace cudadsp::kernels::fft {
namespace {

using Axis = Rearrangement::Axis;
using Route = Rearrangement::Route;

// The items of a line from `first` to `end`, which are all there, and differ only in their places.
template <class Real>
std::uint64_t copyRun(const Rearrangement& pass, const Route& start, std::int64_t first,
                      std::int64_t end) {
  const Axis& axis = pass.axes[0];
  const Route route = Rearrangement::advance(start, axis, first);
  const Real* source = static_cast<const Real*>(pass.real) + route.source;
  Real* target = static_cast<Real*>(pass.target) + route.target;
  const auto gain = static_cast<Real>(pass.scale);
  const std::int64_t count = end - first;
  const std::int64_t from = axis.sourceStride;
  const std::int64_t to = axis.targetStride;
  const int parts = pass.complexTarget ? 2 : 1;
  if (from == parts && to == parts) {
    for (std::int64_t i = 0; i < count * parts; ++i) target[i] = source[i] * gain;
  } else if (pass.complexTarget) {
    for (std::int64_t i = 0; i < count; ++i) {
      const NumberPair<Real> item{source[i * from] * gain, source[i * from + 1] * gain};
      *reinterpret_cast<NumberPair<Real>*>(target + i * to) = item;
    }
  } else {
    for (std::int64_t i = 0; i < count; ++i) target[i * to] = source[i * from] * gain;
  }
  if (pass.tally == nullptr) return 0;
  return samples::countNonFiniteInVectors({source, floatType(pass.precision), pass.complexTarget},
                                          0, count);
}

// Whether the two fastest axes only change places, as they do between the steps of a block.
bool onlyTransposes(const Rearrangement& pass) {
  const int parts = pass.complexTarget ? 2 : 1;
  const auto isPlain = [](const Axis& axis) {
    return axis.available >= axis.length && axis.rotation == 0 && axis.realSize == 0;
  };
  const Axis& across = pass.axes[0];
  const Axis& along = pass.axes[1];
  return pass.rank > 1 && pass.scale == 1 && pass.tally == nullptr &&
         std::all_of(pass.axes, pass.axes + pass.rank, isPlain) && across.targetStride == parts &&
         along.sourceStride == parts && across.sourceStride % parts == 0 &&
         along.targetStride % parts == 0;
}

template <class Real>
void transposePlanes(const Rearrangement& pass) {
  const int parts = pass.complexTarget ? 2 : 1;
  const Axis& across = pass.axes[0];
  const Axis& along = pass.axes[1];
  for (std::int64_t plane = 0; plane < pass.items / across.length / along.length; ++plane) {
    const Route start = pass.routeOf(plane, 2);
    runOnCpu(samples::Transposition{
        static_cast<const Real*>(pass.real) + start.source, across.sourceStride / parts,
        static_cast<Real*>(pass.target) + start.target, along.targetStride / parts, across.length,
        along.length, floatType(pass.precision), pass.complexTarget});
  }
}

template <class Real>
std::uint64_t rearrange(const Rearrangement& pass) {
  const Axis axis = pass.axes[0];
  const int parts = pass.complexTarget ? 2 : 1;
  const bool inRuns =
      pass.imaginary == (pass.complexTarget ? static_cast<const Real*>(pass.real) + 1 : nullptr) &&
      (pass.tally == nullptr || axis.sourceStride == parts);
  if (inRuns && onlyTransposes(pass)) {
    transposePlanes<Real>(pass);
    return 0;
  }
  // From this index of the source on, an item is missing or has to be made real.
  const std::int64_t plainEnd = std::min(
      {axis.length, axis.available, axis.realSize > 0 ? (axis.realSize + 1) / 2 : axis.length});
  std::uint64_t count = 0;
  for (std::int64_t line = 0; line < pass.items / axis.length; ++line) {
    const Route start = pass.routeOf(line, 1);
    for (std::int64_t i = 0; i < axis.length;) {
      const Route route = Rearrangement::advance(start, axis, i);
      const std::int64_t from =
          i + axis.rotation - (i + axis.rotation < axis.length ? 0 : axis.length);
      if (inRuns && from < plainEnd && !route.missing && !route.realOnly) {
        const std::int64_t end = std::min(i + plainEnd - from, axis.length);
        count += copyRun<Real>(pass, start, i, end);
        i = end;
      } else {
        count += pass.store(route, pass.load<Real>(route));
        ++i;
      }
    }
  }
  return pass.tally != nullptr ? count : 0;
}

}  // namespace

std::uint64_t runOnCpu(const Rearrangement& pass) {
  return visitReal(pass.precision, [&]<class Real>(Real) { return rearrange<Real>(pass); });
}

std::uint64_t runOnCpu(const RowCheck& check) {
  std::uint64_t count = 0;
  visitReal(precisionFor(check.samples.type), [&]<class Real>(Real) {
    for (std::int64_t row = 0; row < check.rows; ++row) {
      if (!check.isSuspect<Real>(row)) continue;
      for (int i = 0; i < check.size; ++i) {
        count += isNonFinite<Real>(check.samples, row * check.size + i);
      }
    }
  });
  return count;
}

}  // namespace cudadsp::kernels::fft
