// Brings rows into the lanes of vectors and back, as a DftPlan says.
#include <algorithm>

#include "kernels/fft/dft_plan.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/lane_dft.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/fft/lane_passes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fft::HWY_NAMESPACE {
namespace {

using namespace samples::HWY_NAMESPACE;

template <class Real>
HWY_INLINE const Real* numbersOf(const std::vector<std::complex<Real>>& table) {
  return reinterpret_cast<const Real*>(table.data());
}

template <class Real>
void transformShortRows(const DftPlan<Real>& plan, bool backward, const Real* input, Real* output,
                        std::ptrdiff_t rows, Point<Real>* work) {
  const std::ptrdiff_t points = plan.column.points;
  if (rows < kLanes<Real>) std::fill_n(work, points, Point<Real>{});
  transpose(input, 2 * points, reinterpret_cast<Real*>(work), kLanes<Real>, rows, 2 * points);
  Point<Real>* bins = transformLanes(plan.column, work, work + points);
  // The backward transform is the forward one, read the other way round the circle.
  if (backward) std::reverse(bins + 1, bins + points);
  transpose(reinterpret_cast<Real*>(bins), kLanes<Real>, output, 2 * points, 2 * points, rows);
}

// Here the backward transform is the forward one between two conjugations.
template <class Real>
void transformMatrix(const DftPlan<Real>& plan, bool backward, const Real* input, Real* output,
                     Point<Real>* work) {
  constexpr std::ptrdiff_t kStep = kLanes<Real>;
  const Real sign = backward ? -1 : 1;
  const std::ptrdiff_t height = plan.column.points;
  const std::ptrdiff_t width = plan.line.points;
  Point<Real>* lines = work + plan.passNumbers() / (2 * kStep);
  const Real* twiddle = plan.twiddles.data();
  for (std::ptrdiff_t group = 0; group < width; group += kStep) {
    const std::ptrdiff_t column = within<Real>(width, group);
    for (std::ptrdiff_t n = 0; n < height; ++n) {
      work[n] = Point<Real>::load(input + 2 * (n * width + column)).withSign(sign);
    }
    Point<Real>* bins = transformLanes(plan.column, work, work + height);
    for (std::ptrdiff_t k = 0; k < height; ++k, twiddle += 2 * kStep) {
      bins[k] = bins[k] * Point<Real>::loadPlanes(twiddle);
    }
    for (std::ptrdiff_t k = 0; k < height; k += kStep) {
      const auto* from = reinterpret_cast<Real*>(bins + within<Real>(height, k));
      auto* to = reinterpret_cast<Real*>(lines + k / kStep * width + column);
      transposeTile(from, 2 * kStep, to, 2 * kStep);
      transposeTile(from + kStep, 2 * kStep, to + kStep, 2 * kStep);
    }
  }
  for (std::ptrdiff_t group = 0; group < height; group += kStep, lines += width) {
    const Point<Real>* bins = transformLanes(plan.line, lines, work);
    Real* place = output + 2 * within<Real>(height, group);
    for (std::ptrdiff_t k = 0; k < width; ++k) bins[k].withSign(sign).store(place + 2 * k * height);
  }
}

// Of dense complex rows of the plan's length.
template <class Real>
void transformByPasses(const DftPlan<Real>& plan, bool backward, const Real* input, Real* output,
                       std::ptrdiff_t rows, Real* scratch) {
  auto* work = reinterpret_cast<Point<Real>*>(scratch);
  if (plan.isMatrix()) return transformMatrix(plan, backward, input, output, work);
  transformShortRows(plan, backward, input, output, rows, work);
}

// In place only if the table fills its last vector.
template <class Real>
void multiply(const Real* row, const std::vector<std::complex<Real>>& table, Real* product) {
  const std::ptrdiff_t count = std::ssize(table);
  const Real* factors = numbersOf(table);
  for (std::ptrdiff_t first = 0; first < count; first += kLanes<Real>) {
    const std::ptrdiff_t i = 2 * within<Real>(count, first);
    (Point<Real>::load(row + i) * Point<Real>::load(factors + i)).store(product + i);
  }
}

// Of dense complex rows of the plan's points.
template <class Real>
void transformComplex(const DftPlan<Real>& plan, const Real* input, Real* output,
                      std::ptrdiff_t rows, Real* scratch) {
  if (plan.chirp.empty()) {
    return transformByPasses(plan, plan.isBackward(), input, output, rows, scratch);
  }
  Real* padded = scratch + plan.passNumbers() + plan.matrixNumbers();
  const std::ptrdiff_t numbers = 2 * plan.points;
  const std::ptrdiff_t pitch = 2 * plan.length();
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    multiply(input + row * numbers, plan.chirp, padded + row * pitch);
    std::fill_n(padded + row * pitch + numbers, pitch - numbers, 0);
  }
  transformByPasses(plan, false, padded, padded, rows, scratch);
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    multiply(padded + row * pitch, plan.chirpSpectrum, padded + row * pitch);
  }
  transformByPasses(plan, true, padded, padded, rows, scratch);
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    multiply(padded + row * pitch, plan.chirp, output + row * numbers);
  }
}

// From the transform of a packed real row to its bins, or back.
template <class Real, int Lanes = kLanes<Real>>
void splitOrMerge(const DftPlan<Real>& plan, const Real* from, Real* to) {
  using Points = Point<Real, Lanes>;
  const std::ptrdiff_t points = plan.points;
  if constexpr (Lanes > 1) {
    if (points <= Lanes) return splitOrMerge<Real, std::max(Lanes / 4, 1)>(plan, from, to);
  }
  const bool merges = plan.isBackward();
  const Real sign = merges ? -1 : 1;
  const Real scale = merges ? 1 : 0.5;
  const Real* twiddles = numbersOf(plan.splitTwiddles);
  for (std::ptrdiff_t k = 1; 2 * k <= points; k += Lanes) {
    const std::ptrdiff_t image = points - k - (Lanes - 1);
    const Points own = Points::load(from + 2 * k) * scale;
    const Points mirror = (Points::template load<true>(from + 2 * image) * scale).withSign(-1);
    const Points odd = (own - mirror) * Points::load(twiddles + 2 * k).withSign(sign);
    (own + mirror + odd).store(to + 2 * k);
    (own + mirror - odd).withSign(-1).template store<true>(to + 2 * image);
  }
  const Real other = merges ? from[2 * points] : from[1];
  to[0] = from[0] + other;
  to[merges ? 1 : 2 * points] = from[0] - other;
  if (!merges) to[1] = to[2 * points + 1] = 0;
}

// An odd real row, or its bins, as a whole complex row.
template <class Real>
void widen(const DftPlan<Real>& plan, const Real* from, Real* to) {
  const std::ptrdiff_t points = plan.points;
  if (plan.isBackward()) {
    std::copy_n(from, points + 1, to);
    for (std::ptrdiff_t k = 1; 2 * k < points; ++k) {
      to[2 * (points - k)] = from[2 * k];
      to[2 * (points - k) + 1] = -from[2 * k + 1];
    }
    return;
  }
  std::ptrdiff_t n = 0;
  for (; n + kLanes<Real> <= points; n += kLanes<Real>) {
    Point<Real> point{};
    __builtin_memcpy(&point.x, from + n, sizeof point.x);
    point.store(to + 2 * n);
  }
  for (; n < points; ++n) {
    to[2 * n] = from[n];
    to[2 * n + 1] = 0;
  }
}

template <class Real>
void narrow(const DftPlan<Real>& plan, const Real* from, Real* to) {
  if (plan.isBackward()) {
    for (std::ptrdiff_t n = 0; n < plan.points; ++n) to[n] = from[2 * n];
    return;
  }
  std::copy_n(from, plan.points + 1, to);
  to[1] = 0;
}

template <class Real>
void transformRows(const DftPlan<Real>& plan, const Real* input, Real* output, std::int64_t count,
                   Real* scratch) {
  const std::ptrdiff_t inputPitch = plan.spec.inputNumbers();
  const std::ptrdiff_t outputPitch = plan.spec.outputNumbers();
  const std::ptrdiff_t pitch = 2 * plan.points;
  Real* between = scratch + plan.passNumbers() + plan.matrixNumbers() + plan.paddedNumbers();
  constexpr std::size_t kPrefetchedBytes = 32 << 10;
  constexpr std::size_t kLineBytes = 64;
  const bool odd = plan.spec.isReal() && plan.spec.size % 2 != 0;
  const bool before = odd || plan.spec.kind == FftKind::RealBackward;
  const bool after = odd || plan.spec.kind == FftKind::RealForward;
  for (std::int64_t first = 0; first < count; first += plan.rowsAtOnce()) {
    const std::ptrdiff_t rows = std::min<std::int64_t>(plan.rowsAtOnce(), count - first);
    const Real* from = input + first * inputPitch;
    Real* to = output + first * outputPitch;
    // Rows are written out of order, which the processor does not foresee.
    const auto cached =
        std::min<std::ptrdiff_t>(rows * outputPitch, kPrefetchedBytes / sizeof(Real));
    for (std::ptrdiff_t i = 0; i < cached; i += kLineBytes / sizeof(Real))
      __builtin_prefetch(to + i, 1, 2);
    for (std::ptrdiff_t row = 0; before && row < rows; ++row) {
      (odd ? widen<Real> : splitOrMerge<Real>)(plan, from + row * inputPitch,
                                               between + row * pitch);
    }
    transformComplex(plan, before ? between : from, after ? between : to, rows, scratch);
    for (std::ptrdiff_t row = 0; after && row < rows; ++row) {
      (odd ? narrow<Real> : splitOrMerge<Real>)(plan, between + row * pitch,
                                                to + row * outputPitch);
    }
  }
}

template <class Real>
void choose(DftPlan<Real>& plan) {
  plan.lanes = kLanes<Real>;
  plan.run = transformRows<Real>;
}

void chooseForFloats(DftPlan<float>& plan) { choose(plan); }
void chooseForDoubles(DftPlan<double>& plan) { choose(plan); }

}  // namespace
}  // namespace cudadsp::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::fft {

HWY_EXPORT(chooseForFloats);
HWY_EXPORT(chooseForDoubles);

void chooseVectors(DftPlan<float>& plan) { HWY_DYNAMIC_DISPATCH(chooseForFloats)(plan); }
void chooseVectors(DftPlan<double>& plan) { HWY_DYNAMIC_DISPATCH(chooseForDoubles)(plan); }

}  // namespace cudadsp::kernels::fft
#endif
