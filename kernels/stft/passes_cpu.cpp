#include "kernels/stft/launches.h"

#include <algorithm>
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

// As Readout::logarithm.
template <class Tag, class Vector, class Real>
HWY_INLINE Vector logarithm(Tag tag, const Readout<Real>& readout, Vector power) {
  const Vector positive = hn::Max(power, hn::Set(tag, std::numeric_limits<Real>::min()));
  const Vector level = hn::Mul(hn::Set(tag, readout.perOctave), hn::Log2(tag, positive));
  return hn::IfThenElse(hn::IsFinite(power), hn::Max(level, hn::Set(tag, readout.floor)), power);
}

// The columns up to `end`, whose bins are successive from `bin`. Takes no care of edge bins.
template <class Real>
void readRun(const BinPass& pass, std::int64_t row, int column, int end, int bin) {
  const hn::ScalableTag<Real> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  const Readout<Real> readout = pass.readout.as<Real>();
  const Real* source = static_cast<const Real*>(pass.spectra) + 2 * (row * pass.bins + bin);
  Real* target = static_cast<Real*>(pass.output) + row * pass.columns;
  const bool ofPowers = readout.form == BinForm::Power || readout.form == BinForm::Logarithm;
  for (; ofPowers && pass.bands == nullptr && column + lanes <= end; column += lanes) {
    auto real = hn::Zero(tag);
    auto imaginary = real;
    hn::LoadInterleaved2(tag, source, real, imaginary);
    source += 2 * hn::Lanes(tag);
    const auto power = hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
    const bool plain = readout.form == BinForm::Power;
    hn::StoreU(plain ? power : logarithm(tag, readout, power), tag, target + column);
  }
  for (; column < end; ++column) pass.read<Real>(row, column);
}

template <class Real>
void readRowsAs(const BinPass pass) {
  const int wrap = pass.columns - pass.firstBin;
  for (std::int64_t row = 0; row < pass.rows; ++row) {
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

}  // namespace
}  // namespace cudadsp::kernels::stft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::stft {

HWY_EXPORT(readRows);

void readBinsOnCpu(const BinPass& pass) { HWY_DYNAMIC_DISPATCH(readRows)(pass); }

void averageOnCpu(const AveragePass& pass, std::int64_t first, std::int64_t end) {
  visitReal(pass.precision, [pass, first, end]<class Real>(Real) {
    for (std::int64_t group = first / pass.columns; group * pass.columns < end; ++group) {
      const std::int64_t start = group * pass.columns;
      const std::int64_t last = std::min(end - start, pass.columns);
      for (auto column = std::max<std::int64_t>(first - start, 0); column < last; ++column) {
        pass.finish<Real>(group, column, pass.part<Real>(group, column, 0, 1));
      }
    }
  });
}

}  // namespace cudadsp::kernels::stft
#endif
