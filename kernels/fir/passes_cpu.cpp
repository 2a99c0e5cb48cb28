#include "kernels/fir/cpu_loops.h"

#include <algorithm>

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

template <class Real>
void foldRow(const Fold& fold, std::int64_t row) {
  auto* points = static_cast<Complex<Real>*>(fold.output) + row * fold.channels;
  std::fill_n(points, fold.channels, Complex<Real>{});
  const std::int64_t newest = fold.position + row * fold.hop();
  const std::int64_t oldest = newest - (fold.tapCount - 1);
  const std::int64_t end = std::min(newest + 1, fold.signal.frames);
  std::int64_t frame = std::max<std::int64_t>(oldest, 0);
  int point = fold.pointOf(row, (fold.channels - (newest - frame) % fold.channels) % fold.channels);
  for (; frame < end; point = 0) {
    const std::int64_t count = std::min<std::int64_t>(end - frame, fold.channels - point);
    const Real* taps = static_cast<const Real*>(fold.taps) + (frame - oldest);
    const auto* samples = fold.signal.as<Complex<Real>>() + frame;
    for (int i = 0; i < count; ++i) points[point + i] = points[point + i] + taps[i] * samples[i];
    frame += count;
  }
}

// In blocks whose reads and writes both stay in the cache.
template <class Real>
void fillLines(const Signal& signal, const Lines& lines, std::int64_t first, std::int64_t end) {
  constexpr std::int64_t kBlockFrames = 128;
  const int lanes = signal.channels * signal.samples.lanesPerChannel();
  for (; first < end; first += kBlockFrames) {
    const std::int64_t stop = std::min(first + kBlockFrames, end);
    const std::int64_t from = std::clamp<std::int64_t>(0, first, stop);
    const std::int64_t to = std::clamp(signal.frames, from, stop);
    for (int lane = 0; lane < lanes; ++lane) {
      Real* line = lines.at<Real>(lane, first);
      line = std::fill_n(line, from - first, 0);
      const Real* source = signal.as<Real>() + from * lanes + lane;
      if (lanes == 1) {
        line = std::copy_n(source, to - from, line);
      } else {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < to - from; ++i) *line++ = source[i * lanes];
      }
      std::fill_n(line, stop - to, 0);
    }
  }
}

}  // namespace

void mixOnCpu(const Intake& intake) {
  const Signal& signal = intake.signal;
  visitReal(intake.type.precision, [&]<class Real>(Real) {
    mix(signal.mixer, intake.first, signal.frames, signal.channels,
        static_cast<Complex<Real>*>(intake.target));
  });
}

void takeInStridedOnCpu(const Intake& intake) {
  const Signal& signal = intake.signal;
  const int lanes = intake.type.numbers();
  visitValue(intake.type, [&]<class Value>(Value) {
    auto* target = static_cast<Value*>(intake.target);
    for (std::int64_t frame = intake.first; frame < signal.frames; ++frame) {
      for (int channel = 0; channel < signal.channels; ++channel, ++target) {
        *target =
            loadValueAt<Value>(signal.samples, signal.samples.indexOf(frame, channel * lanes));
        signal.tally->nonFinite += frame >= intake.firstCounted && !isFinite(*target) ? 1 : 0;
      }
    }
  });
}

void fillLinesOnCpu(const DirectSum& sum, const Lines& lines, std::int64_t first,
                    std::int64_t end) {
  visitReal(sum.type.precision,
            [&]<class Real>(Real) { fillLines<Real>(sum.signal, lines, first, end); });
}

void foldRowOnCpu(const Fold& fold, std::int64_t row) {
  visitReal(fold.type.precision, [&]<class Real>(Real) { foldRow<Real>(fold, row); });
}

}  // namespace cudadsp::kernels::fir
