// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/stft/step_passes.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stft/step_passes_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::stft::HWY_NAMESPACE {
namespace {

// Of term(number, part), for each part. Several sums at once keep the processor's adders busy.
template <int Parts, class Real, class Term>
std::array<double, Parts> sumOf(const Real* numbers, std::ptrdiff_t count, Term term) {
  constexpr int kAtOnce = 16;
  double lanes[kAtOnce] = {};
  std::ptrdiff_t i = 0;
  for (; i + kAtOnce <= count; i += kAtOnce) {
#pragma GCC unroll 16
    for (int k = 0; k < kAtOnce; ++k) lanes[k] += term(numbers[i + k], k % Parts);
  }
  std::array<double, Parts> sums{};
  for (; i < count; ++i) sums[i % Parts] += term(numbers[i], i % Parts);
  for (int k = 0; k < kAtOnce; ++k) sums[k % Parts] += lanes[k];
  return sums;
}

template <int Parts, class Real>
void removeMean(const FrameSteps& steps, std::ptrdiff_t size, Real* row) {
  const Real* span = row + std::ptrdiff_t{steps.spanFirst} * Parts;
  const std::array<double, 2> pivot{span[0], span[Parts - 1]};
  auto mean = sumOf<Parts>(span, std::ptrdiff_t{steps.spanSize} * Parts,
                           [pivot](double x, auto part) { return x - pivot[part]; });
  for (double& sum : mean) sum /= steps.spanSize;
  for (std::ptrdiff_t i = 0; i < size * Parts; i += Parts) {
    for (int part = 0; part < Parts; ++part) {
      row[i + part] = static_cast<Real>((row[i + part] - pivot[part]) - mean[part]);
    }
  }
}

// `spare` is as long as the row. Its first sample is left to the caller.
template <class Real>
void emphasize(const Steps<Real> steps, std::ptrdiff_t size, Real* row, Real* spare) {
  std::copy_n(row, size, spare);
  for (std::ptrdiff_t i = 1; i < size; ++i) row[i] = steps.emphasized(spare[i], spare[i - 1]);
}

template <class Real>
void emphasizeSignal(const WindowRows<Real>& pass, unsigned index, Real* row, Real* spare) {
  const int size = pass.slices.size;
  if (pass.holdsPadding(index)) {
    for (int i = 0; i < size; ++i) row[i] = pass.at(index, i, 0);
    return;
  }
  const Real first = pass.at(index, 0, 0);
  emphasize(pass.steps, size, row, spare);
  row[0] = first;
}

template <int Parts, class Real>
void windowRow(const WindowRows<Real>& pass, unsigned index, std::ptrdiff_t transformSize) {
  const Steps<Real>& steps = pass.steps;
  const std::ptrdiff_t size = pass.slices.size;
  Real* row = pass.samples + index * size * Parts;
  Real* target = pass.target + index * transformSize * Parts;
  if (steps.emphasis == Emphasis::OfSignal) emphasizeSignal(pass, index, row, target);
  if (steps.detrend) removeMean<Parts>(steps, size, row);
  if (steps.energy) {
    pass.sums[std::size_t{index} * pass.shares].squares =
        sumOf<1>(row + steps.spanFirst, steps.spanSize, [](double x, auto) { return x * x; })[0];
  }
  if (steps.emphasis == Emphasis::OfSlice) {
    emphasize(steps, size, row, target);
    row[0] = steps.emphasized(row[0], row[0]);
  }
  const Real* window = pass.window;
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    for (int part = 0; part < Parts; ++part) {
      target[i * Parts + part] = window[i] * row[i * Parts + part];
    }
  }
  std::fill(target + size * Parts, target + transformSize * Parts, 0);
}

template <class Real>
void windowRows(const WindowRows<Real>& pass, unsigned rows, int transformSize) {
  const auto each = pass.slices.signal.parts() == 1 ? windowRow<1, Real> : windowRow<2, Real>;
  for (unsigned row = 0; row < rows; ++row) each(pass, row, transformSize);
}

void windowFloats(const WindowRows<float>& pass, unsigned rows, int transformSize) {
  windowRows(pass, rows, transformSize);
}

void windowDoubles(const WindowRows<double>& pass, unsigned rows, int transformSize) {
  windowRows(pass, rows, transformSize);
}

}  // namespace
}  // namespace cudadsp::kernels::stft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::stft {

HWY_EXPORT(windowFloats);
HWY_EXPORT(windowDoubles);

template <class Real>
void windowRowsOnCpu(const WindowRows<Real>& pass, unsigned rows, int transformSize) {
  if constexpr (std::is_same_v<Real, float>) {
    HWY_DYNAMIC_DISPATCH(windowFloats)(pass, rows, transformSize);
  } else {
    HWY_DYNAMIC_DISPATCH(windowDoubles)(pass, rows, transformSize);
  }
}

template void windowRowsOnCpu(const WindowRows<float>&, unsigned, int);
template void windowRowsOnCpu(const WindowRows<double>&, unsigned, int);

}  // namespace cudadsp::kernels::stft
#endif
