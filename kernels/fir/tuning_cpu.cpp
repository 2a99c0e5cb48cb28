// The loops that move a band to 0 Hz: the mixer, and the front of a filter bank.
#include <algorithm>

#include "kernels/fir/cpu_loops.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fir/tuning_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using samples::HWY_NAMESPACE::kLanes;
using samples::HWY_NAMESPACE::Point;

// A frame's phasor is that of its block times that of its place there. Between exact phasors a
// rotation in double drifts by far less than a promise allows.
template <class Real>
void mixAs(const Intake& intake) {
  constexpr std::int64_t kBlock = 64;
  constexpr std::int64_t kFramesPerExactPhasor = 64 * kBlock;
  const Mixer& mixer = intake.signal.mixer;
  const std::int64_t frames = intake.signal.frames - intake.first;
  const int channels = intake.signal.channels;
  const Complex<double> rotation = phasorOnHost(Mixer{0, mixer.step}.angleAt<double>(1));
  Complex<double> blockRotation{1, 0};
  Complex<Real> places[kBlock];
  for (std::int64_t i = 0; i < std::min(kBlock, frames); ++i) {
    places[i] = {static_cast<Real>(blockRotation.re), static_cast<Real>(blockRotation.im)};
    blockRotation = blockRotation * rotation;
  }
  auto* values = static_cast<Complex<Real>*>(intake.target);
  Complex<double> phasor{};
  for (std::int64_t first = 0; first < frames; first += kBlock) {
    phasor = first % kFramesPerExactPhasor == 0
                 ? phasorOnHost(mixer.angleAt<double>(intake.first + first))
                 : phasor * blockRotation;
    const Complex<Real> block{static_cast<Real>(phasor.re), static_cast<Real>(phasor.im)};
    const std::int64_t count = std::min(kBlock, frames - first);
    std::int64_t i = 0;
    for (; channels == 1 && i + kLanes<Real> <= count; i += kLanes<Real>, values += kLanes<Real>) {
      const auto own = Point<Real>::load(&places[i].re) * std::complex<Real>(block.re, block.im);
      (Point<Real>::load(&values->re) * own).store(&values->re);
    }
    for (; i < count; ++i) {
      const Complex<Real> own = places[i] * block;
      for (int channel = 0; channel < channels; ++channel, ++values) *values = *values * own;
    }
  }
}

void mix(const Intake& intake) {
  (intake.type.precision == Precision::Double ? mixAs<double> : mixAs<float>)(intake);
}

// Sums of `terms` products that lie `pitch` apart, for `count` successive numbers.
template <class Real, int Lanes = kLanes<Real>>
void sumColumns(const Real* taps, const Real* samples, std::ptrdiff_t pitch, std::ptrdiff_t terms,
                std::ptrdiff_t count, Real* sums) {
  const hn::CappedTag<Real, Lanes> tag;
  const auto lanes = static_cast<std::ptrdiff_t>(hn::Lanes(tag));
  if constexpr (Lanes > 2) {
    if (count < lanes) return sumColumns<Real, Lanes / 2>(taps, samples, pitch, terms, count, sums);
  }
  std::ptrdiff_t next = 0;
  // Terms that lie a power of two apart push each other out of the cache, so take long runs of
  // each.
  for (; next + 4 * lanes <= count; next += 4 * lanes) {
    auto a = hn::Zero(tag);
    auto b = a;
    auto c = a;
    auto d = a;
    for (std::ptrdiff_t i = next; i < next + terms * pitch; i += pitch) {
      a = hn::MulAdd(hn::LoadU(tag, taps + i), hn::LoadU(tag, samples + i), a);
      b = hn::MulAdd(hn::LoadU(tag, taps + i + lanes), hn::LoadU(tag, samples + i + lanes), b);
      c = hn::MulAdd(hn::LoadU(tag, taps + i + 2 * lanes), hn::LoadU(tag, samples + i + 2 * lanes),
                     c);
      d = hn::MulAdd(hn::LoadU(tag, taps + i + 3 * lanes), hn::LoadU(tag, samples + i + 3 * lanes),
                     d);
    }
    hn::StoreU(a, tag, sums + next);
    hn::StoreU(b, tag, sums + next + lanes);
    hn::StoreU(c, tag, sums + next + 2 * lanes);
    hn::StoreU(d, tag, sums + next + 3 * lanes);
  }
  for (; next < count; next += lanes) {
    const std::ptrdiff_t first = std::min(next, count - lanes);
    auto sum = hn::Zero(tag);
    for (std::ptrdiff_t i = first; i < first + terms * pitch; i += pitch) {
      sum = hn::MulAdd(hn::LoadU(tag, taps + i), hn::LoadU(tag, samples + i), sum);
    }
    hn::StoreU(sum, tag, sums + first);
  }
}

template <class Real>
void foldRowAs(const Fold& fold, std::int64_t row) {
  const std::int64_t channels = fold.channels;
  Real* points = static_cast<Real*>(fold.output) + 2 * row * channels;
  const std::int64_t newest = fold.position + row * fold.hop();
  const std::int64_t oldest = newest - (fold.tapCount - 1);
  const std::int64_t first = std::max<std::int64_t>(oldest, 0);
  const std::int64_t frames = std::min(newest + 1, fold.signal.frames) - first;
  if (frames < channels) std::fill_n(points, 2 * channels, 0);
  const std::int64_t wrap =
      channels -
      fold.pointOf(row, static_cast<int>((channels - (newest - first) % channels) % channels));
  const std::int64_t longer = frames % channels;  // the columns with one more term
  for (std::int64_t column = 0; column < std::min(channels, frames);) {
    const std::int64_t end =
        std::min(column < wrap ? wrap : channels, column < longer ? longer : channels);
    sumColumns(static_cast<const Real*>(fold.taps) + 2 * (first - oldest + column),
               fold.signal.as<Real>() + 2 * (first + column), 2 * channels,
               frames / channels + (column < longer ? 1 : 0), 2 * (end - column),
               points + 2 * (column - wrap + (column < wrap ? channels : 0)));
    column = end;
  }
}

void foldRow(const Fold& fold, std::int64_t row) {
  (fold.type.precision == Precision::Double ? foldRowAs<double> : foldRowAs<float>)(fold, row);
}

}  // namespace
}  // namespace cudadsp::kernels::fir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::fir {

HWY_EXPORT(mix);
HWY_EXPORT(foldRow);

void mixOnCpu(const Intake& intake) { HWY_DYNAMIC_DISPATCH(mix)(intake); }

void foldRowOnCpu(const Fold& fold, std::int64_t row) { HWY_DYNAMIC_DISPATCH(foldRow)(fold, row); }

}  // namespace cudadsp::kernels::fir
#endif
