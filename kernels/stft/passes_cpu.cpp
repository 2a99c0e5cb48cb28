// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include "kernels/stft/launches.h"

#include <algorithm>
#include <array>
#include <limits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stft/passes_cpu.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::stft::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// As Readout::logarithm, with `more` added above the floor.
template <class Tag, class Vector, class Real>
HWY_INLINE Vector logarithm(Tag tag, const Readout<Real>& readout, Vector power, Vector more) {
  const Vector positive = hn::Max(power, hn::Set(tag, std::numeric_limits<Real>::min()));
  const Vector level = hn::MulAdd(hn::Set(tag, readout.perOctave), hn::Log2(tag, positive), more);
  return hn::IfThenElse(hn::IsFinite(power), hn::Max(level, hn::Set(tag, readout.floor)), power);
}

// As magnitudeOf.
template <class Tag, class Vector>
HWY_INLINE Vector magnitude(Tag tag, Vector real, Vector imaginary) {
  using Real = hn::TFromD<Tag>;
  constexpr auto kUp = static_cast<Real>(std::is_same_v<Real, float> ? 0x1p62 : 0x1p510);
  const Vector up = hn::Set(tag, kUp);
  const Vector down = hn::Set(tag, 1 / kUp);
  const auto large = hn::Gt(hn::Add(hn::Abs(real), hn::Abs(imaginary)), hn::Set(tag, 2));
  const Vector x = hn::Mul(real, hn::IfThenElse(large, down, up));
  const Vector y = hn::Mul(imaginary, hn::IfThenElse(large, down, up));
  return hn::Mul(hn::Sqrt(hn::MulAdd(x, x, hn::Mul(y, y))), hn::IfThenElse(large, up, down));
}

// The columns from `first` to `end`, whose bins are successive from `bin`. Takes no care of edge
// bins.
template <class Real>
void readRun(const BinPass& pass, std::int64_t row, int first, int end, int bin) {
  const hn::ScalableTag<Real> tag;
  const auto lanes = static_cast<std::ptrdiff_t>(hn::Lanes(tag));
  const std::ptrdiff_t count = end - first;
  const Readout<Real> readout = pass.readout.as<Real>();
  const Real* source = static_cast<const Real*>(pass.spectra) + 2 * (row * pass.bins + bin);
  const std::int64_t item = row * pass.columns + first;
  Real* output = static_cast<Real*>(pass.output);
  if (readout.form == BinForm::Complex) {
    std::copy_n(source, 2 * count, output + 2 * item);
    return;
  }
  for (int column = first; count < lanes && column < end; ++column) pass.read<Real>(row, column);
  for (std::ptrdiff_t next = 0; count >= lanes && next < count; next += lanes) {
    const std::ptrdiff_t i = std::min(next, count - lanes);
    auto real = hn::Zero(tag);
    auto imaginary = real;
    hn::LoadInterleaved2(tag, source + 2 * i, real, imaginary);
    auto value = readout.form == BinForm::Magnitude
                     ? magnitude(tag, real, imaginary)
                     : hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
    if (readout.form == BinForm::Logarithm) value = logarithm(tag, readout, value, hn::Zero(tag));
    hn::StoreU(value, tag, output + item + i);
  }
}

// As BinPass::bandSum.
template <class Real>
HWY_INLINE Real sumBand(const Real* bins, const Real* weights, std::ptrdiff_t count,
                        const Steps<Real>& steps) {
  constexpr std::ptrdiff_t kBinsInAShortSum = 256;
  const hn::CappedTag<Real, kBandOverread> tag;
  double total = 0;
  for (std::ptrdiff_t i = 0; i < count;) {
    auto sums = hn::Zero(tag);
    for (const std::ptrdiff_t end = std::min(i + kBinsInAShortSum, count); i < end;
         i += static_cast<std::ptrdiff_t>(hn::Lanes(tag))) {
      auto real = hn::Zero(tag);
      auto imaginary = real;
      hn::LoadInterleaved2(tag, bins + 2 * i, real, imaginary);
      auto value = hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
      if (steps.magnitudes) value = hn::Sqrt(hn::Add(value, hn::Set(tag, steps.powerOffset)));
      const auto weighted = hn::Mul(value, hn::LoadU(tag, weights + i));
      sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(tag, end - i), weighted));
    }
    total += hn::GetLane(hn::SumOfLanes(tag, sums));
  }
  return static_cast<Real>(total);
}

template <class Real>
void readBands(const BinPass& pass, std::int64_t row) {
  const Steps<Real> steps = pass.steps.as<Real>();
  const Readout<Real> readout = pass.readout.as<Real>();
  const Real* spectrum = static_cast<const Real*>(pass.spectra) + 2 * row * pass.bins;
  const auto* weights = static_cast<const Real*>(pass.weights);
  Real* target = static_cast<Real*>(pass.output) + row * pass.columns;
  for (int column = 0; column < pass.columns; ++column) {
    const BandRange& band = pass.bands[column];
    target[column] = sumBand(spectrum + 2 * std::ptrdiff_t{band.firstBin},
                             weights + band.firstWeight, band.bins, steps);
  }
  if (readout.form != BinForm::Logarithm) return;

  // As Steps::levelOfBand.
  const hn::ScalableTag<Real> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  int column = 0;
  for (; column + lanes <= pass.columns; column += lanes) {
    const auto sum = hn::Add(hn::LoadU(tag, target + column), hn::Set(tag, steps.logOffset));
    const auto large = hn::Gt(sum, hn::Set(tag, 0x1p16));
    const auto scaled = hn::IfThenElse(large, hn::Mul(sum, hn::Set(tag, 0x1p-32)), sum);
    const auto more = hn::IfThenElseZero(large, hn::Set(tag, 32 * readout.perOctave));
    hn::StoreU(logarithm(tag, readout, scaled, more), tag, target + column);
  }
  for (; column < pass.columns; ++column) {
    target[column] = steps.levelOfBand(readout, target[column]);
  }
}

template <class Real>
void readRowsAs(const BinPass pass) {
  const int wrap = pass.columns - pass.firstBin;
  for (std::int64_t row = 0; row < pass.rows; ++row) {
    if (pass.bands != nullptr) {
      readBands<Real>(pass, row);
      continue;
    }
    readRun<Real>(pass, row, 0, wrap, pass.firstBin);
    readRun<Real>(pass, row, wrap, pass.columns, 0);
    if (pass.edgeGain == 1) continue;
    pass.read<Real>(row, 0);
    pass.read<Real>(row, pass.columns - 1);
  }
}

void readRows(const BinPass& pass) {
  (pass.precision == Precision::Double ? readRowsAs<double> : readRowsAs<float>)(pass);
}

// As AveragePass::part without bundles, for many columns at once.
template <class Real>
void averageAs(const AveragePass pass, std::int64_t first, std::int64_t end) {
  std::array<double, 512> results{};
  while (first < end) {
    const std::int64_t group = first / pass.columns;
    const std::int64_t column = first % pass.columns;
    const auto count = std::min<std::int64_t>({end - first, pass.columns - column, results.size()});
    const std::int64_t start = group * pass.groupFrames - pass.heldFrames;
    std::fill_n(results.begin(), count, 0);
    for (std::int64_t frame = std::max<std::int64_t>(start, 0);
         frame < std::min(start + pass.groupFrames, pass.frames); ++frame) {
      const Real* powers = static_cast<const Real*>(pass.powers) + frame * pass.columns + column;
      if (pass.maximum) {
        for (std::int64_t i = 0; i < count; ++i) results[i] = pass.combine(results[i], powers[i]);
      } else {
        for (std::int64_t i = 0; i < count; ++i) results[i] += powers[i];
      }
    }
    for (std::int64_t i = 0; i < count; ++i) pass.finish<Real>(group, column + i, results[i]);
    first += count;
  }
}

void average(const AveragePass& pass, std::int64_t first, std::int64_t end) {
  (pass.precision == Precision::Double ? averageAs<double> : averageAs<float>)(pass, first, end);
}

}  // namespace
}  // namespace cudadsp::kernels::stft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::stft {

HWY_EXPORT(readRows);
HWY_EXPORT(average);

void readBinsOnCpu(const BinPass& pass) { HWY_DYNAMIC_DISPATCH(readRows)(pass); }

void averageOnCpu(const AveragePass& pass, std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(average)(pass, first, end);
}

}  // namespace cudadsp::kernels::stft
#endif
