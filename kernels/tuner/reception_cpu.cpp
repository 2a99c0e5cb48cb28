#include "kernels/tuner/reception.h"

#include <algorithm>

#include "kernels/tuner/spoiling.h"

namespace cudadsp::kernels::tuner {

void spreadOnCpu(const Reception& reception, int segment, int receiver, void* bins) {
  const Receiver& settings = reception.receivers[receiver];
  visitReal(reception.precision, [&]<class Real>(Real) {
    auto* own = static_cast<Complex<Real>*>(bins);
    const Real* weights = reception.responseOf<Real>(receiver);
    std::fill_n(own, kPoints, Complex<Real>{});
    const auto take = [&](int offset, int count) {
      const int first = offset < 0 ? offset + kPoints : offset;
      convolution::readBinsOnCpu(reception.spectrumOf<Real>(segment), reception.schedule.size,
                                 reception.precision, settings.bin + offset, count, own + first);
      for (int i = first; i < first + count; ++i) own[i] = weights[i] * own[i];
    };
    take(0, settings.halfWidth + 1);
    take(-settings.halfWidth, settings.halfWidth);
  });
}

void interpolateOnCpu(const Reception& reception, int segment, int receiver, const void* points) {
  const Schedule& schedule = reception.schedule;
  const Receiver& settings = reception.receivers[receiver];
  const int first = schedule.firstOutputOf(segment);
  const int end = schedule.firstOutputOf(segment + 1);
  if (first == end) return;
  visitReal(reception.precision, [&]<class Real>(Real) {
    const auto* stencils = static_cast<const Stencil<Real>*>(reception.stencils);
    auto* values = static_cast<NumberPair<Real>*>(reception.output) + settings.channel;
    const Complex<double> rotation =
        fir::phasorOnHost(-2 * settings.residue * schedule.step / schedule.size);
    Complex<double> phasor = fir::phasorOnHost(reception.angleAt<double>(segment, settings) -
                                               2 * settings.residue * stencils[first].time);
    for (std::int64_t output = first; output < end; ++output, phasor = phasor * rotation) {
      const Stencil<Real>& stencil = stencils[output];
      const auto* own = static_cast<const Complex<Real>*>(points);
      Complex<Real> sum{};
#pragma GCC unroll 10
      for (int i = 0; i < Stencil<Real>::kWidth; ++i) {
        sum = sum + stencil.weights[i] * own[stencil.firstPoints[i % 2] + i];
      }
      sum = sum * Complex<Real>{static_cast<Real>(phasor.re), static_cast<Real>(phasor.im)};
      values[output * reception.channels] = {sum.re, sum.im};
    }
  });
}

std::uint64_t runOnCpu(const Spoiling& spoiling) { return spoil(spoiling, 0, 1); }

}  // namespace cudadsp::kernels::tuner
