#include "kernels/fir/launches.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace cudadsp::kernels::fir {
namespace {

// Between exact phasors a rotation in double drifts by far less than a promise allows.
template <class Real>
void mix(const Mixer& mixer, std::int64_t first, std::int64_t end, int channels,
         Complex<Real>* values) {
  constexpr int kFramesPerExactPhasor = 256;
  const Complex<double> rotation = phasorOnHost(Mixer{0, mixer.step}.angleAt<double>(1));
  Complex<double> phasor{};
  for (std::int64_t frame = first; frame < end; ++frame) {
    phasor = (frame - first) % kFramesPerExactPhasor == 0
                 ? phasorOnHost(mixer.angleAt<double>(frame))
                 : phasor * rotation;
    const Complex<Real> rounded{static_cast<Real>(phasor.re), static_cast<Real>(phasor.im)};
    for (int channel = 0; channel < channels; ++channel, ++values) *values = *values * rounded;
  }
}

// In independent lanes, which the compiler makes vectors of. Short partial sums keep the rounding
// error of a long filter small.
template <class Real>
Real dot(const Real* a, const Real* b, std::int64_t count) {
  constexpr int kLanes = 8;
  constexpr std::int64_t kPartialTerms = std::int64_t{kLanes} * kLongestFloatSum;
  double total = 0;
  std::int64_t i = 0;
  while (i + kLanes <= count) {
    std::array<Real, kLanes> sums{};
    for (const auto end = std::min(count, i + kPartialTerms); i + kLanes <= end; i += kLanes) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
    }
    total += std::reduce(sums.begin(), sums.end());
  }
  for (; i < count; ++i) total += a[i] * b[i];
  return static_cast<Real>(total);
}

template <class Real>
void filterLine(const DirectSum& sum, int tapRow, const Real* line, auto emit) {
  const int wholeStep = sum.down / sum.up;
  const int phaseStep = sum.down % sum.up;
  const int longPhases = (sum.tapCount - 1) % sum.up + 1;
  const std::int64_t longest = tapsInPhase(sum.tapCount, sum.up, 0);
  const auto* taps = static_cast<const Real*>(sum.taps) + tapRow * longest * sum.up;
  std::int64_t end = sum.position / sum.up + 1;
  std::int64_t phase = sum.position % sum.up;
  for (std::int64_t m = 0; m < sum.outputs; ++m) {
    const std::int64_t count = phase < longPhases ? longest : longest - 1;
    const std::int64_t first = std::max<std::int64_t>(end - count, 0);
    const std::int64_t present = std::min(end, sum.signal.frames) - first;
    emit(m, present > 0 ? dot(&taps[(phase + 1) * longest - (end - first)], &line[first], present)
                        : 0);
    phase += phaseStep;
    end += wholeStep + (phase >= sum.up ? 1 : 0);
    if (phase >= sum.up) phase -= sum.up;
  }
}

template <class Real>
Complex<Real> foldPoint(const Fold& fold, std::int64_t position, int point) {
  const int channels = fold.down;
  const FoldColumn column = foldColumn(fold.tapCount, channels, point);
  const auto* samples = fold.signal.as<Complex<Real>>();
  const Real* taps = static_cast<const Real*>(fold.taps) + point;
  const std::int64_t oldest = position - column.lag - std::int64_t{column.count - 1} * channels;
  const std::int64_t end = std::min(position + 1, fold.signal.frames);
  Complex<Real> sum{};
  const std::int64_t first = oldest >= 0 ? oldest : (oldest % channels + channels) % channels;
  for (std::int64_t frame = first; frame < end; frame += channels) {
    sum = sum + taps[frame - oldest] * samples[frame];
  }
  return sum;
}

}  // namespace

void mixOnCpu(const Intake& intake) {
  const Signal& signal = intake.signal;
  visitReal(intake.type.precision, [&]<class Real>(Real) {
    mix(signal.mixer, intake.first, signal.frames, signal.channels,
        static_cast<Complex<Real>*>(intake.target));
  });
}

// Each stored number of a frame is a signal of its own, and each part of a tap a filter.
void sumDirectlyOnCpu(const DirectSum& sum, void* line) {
  const int numbers = sum.signal.channels * sum.type.numbers();
  visitReal(sum.type.precision, [&]<class Real>(Real) {
    const auto* frames = sum.signal.as<Real>();
    auto* own = static_cast<Real*>(line);
    for (int number = 0; number < numbers; ++number) {
      for (std::int64_t i = 0; i < sum.signal.frames; ++i) own[i] = frames[i * numbers + number];
      const int set = sum.tapsForEachChannel ? number / sum.type.numbers() : 0;
      Real* output = static_cast<Real*>(sum.output) + number;
      if (!sum.complexTaps) {
        filterLine(sum, set, own, [&](std::int64_t m, Real y) { output[m * numbers] = y; });
      } else if (number % 2 == 0) {
        filterLine(sum, 2 * set, own, [&](std::int64_t m, Real y) { output[m * numbers] = y; });
        filterLine(sum, 2 * set + 1, own,
                   [&](std::int64_t m, Real y) { output[m * numbers + 1] = y; });
      } else {
        filterLine(sum, 2 * set, own, [&](std::int64_t m, Real y) { output[m * numbers] += y; });
        filterLine(sum, 2 * set + 1, own,
                   [&](std::int64_t m, Real y) { output[m * numbers - 1] -= y; });
      }
    }
  });
}

void foldRowOnCpu(const Fold& fold, std::int64_t row) {
  visitReal(fold.type.precision, [&]<class Real>(Real) {
    auto* points = static_cast<Complex<Real>*>(fold.output) + row * fold.down;
    for (int point = 0; point < fold.down; ++point) {
      points[point] = foldPoint<Real>(fold, fold.position + row * fold.down, point);
    }
  });
}

}  // namespace cudadsp::kernels::fir
