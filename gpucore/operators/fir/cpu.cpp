#include <algorithm>
#include <array>
#include <numeric>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/engine.h"
#include "gpucore/operators/samples/samples.h"

namespace cudadsp::cpu {
namespace {

using fir::Complex;

// Between exact phasors a rotation in double drifts by far less than a promise allows.
template <class Real>
void mix(const fir::Mixer& mixer, std::int64_t first, std::int64_t end, int channels,
         Complex<Real>* values) {
  constexpr int kFramesPerExactPhasor = 256;
  const Complex<double> rotation = fir::phasorOnHost(fir::Mixer{0, mixer.step}.angleAt<double>(1));
  Complex<double> phasor{};
  for (std::int64_t frame = first; frame < end; ++frame) {
    phasor = (frame - first) % kFramesPerExactPhasor == 0
                 ? fir::phasorOnHost(mixer.angleAt<double>(frame))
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
  constexpr std::int64_t kPartialTerms = std::int64_t{kLanes} * fir::kLongestFloatSum;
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

// The taps are real, so each stored number of a frame is a signal of its own.
template <class Real>
class DirectEngine final : public fir::Engine {
 public:
  explicit DirectEngine(const fir::Filter& filter)
      : tapCount_(filter.tapCount()),
        up_(filter.up),
        down_(filter.down),
        numbers_(filter.channels * filter.type.numbers()),
        longest_(filter.longestPhase()),
        phases_(up_ * longest_) {
    for (int tap = 0; tap < tapCount_; ++tap) {
      phases_[(tap % up_ + 1) * longest_ - 1 - tap / up_] = static_cast<Real>(filter.taps[tap]);
    }
  }

  [[nodiscard]] std::int64_t historyFrames() const override { return longest_; }

  void run(const fir::Step& step) override {
    if (step.outputs == 0) return;
    const auto* frames = static_cast<const Real*>(step.signal.data);
    line_.resize(step.signal.frames);
    for (int number = 0; number < numbers_; ++number) {
      for (std::size_t i = 0; i < line_.size(); ++i) line_[i] = frames[i * numbers_ + number];
      filterLine(step, static_cast<Real*>(step.output) + number);
    }
  }

 private:
  void filterLine(const fir::Step& step, Real* output) const {
    const int wholeStep = down_ / up_;
    const int phaseStep = down_ % up_;
    const int longPhases = (tapCount_ - 1) % up_ + 1;
    std::int64_t end = step.position / up_ + 1;
    std::int64_t phase = step.position % up_;
    for (std::int64_t m = 0; m < step.outputs; ++m) {
      const std::int64_t count = phase < longPhases ? longest_ : longest_ - 1;
      const std::int64_t first = std::max<std::int64_t>(end - count, 0);
      const std::int64_t present = std::min(end, std::ssize(line_)) - first;
      output[m * numbers_] = present > 0 ? dot(&phases_[(phase + 1) * longest_ - (end - first)],
                                               &line_[first], present)
                                         : 0;
      phase += phaseStep;
      end += wholeStep + (phase >= up_ ? 1 : 0);
      if (phase >= up_) phase -= up_;
    }
  }

  int tapCount_;
  int up_;
  int down_;
  int numbers_;
  std::int64_t longest_;
  std::vector<Real> phases_;  // [phase][i], oldest sample first; a short phase starts at 1
  std::vector<Real> line_;
};

template <class Real>
class BankEngine final : public fir::Engine {
 public:
  BankEngine(Queue& queue, const fir::Filter& filter)
      : tapCount_(filter.tapCount()),
        channels_(filter.down),
        taps_(fir::uploadAs(queue, fir::foldTaps(filter), filter.type.real)),
        fft_(cpu::makeRowFft(queue,
                             {FftKind::Forward, precisionFor(filter.type.real), channels_})) {}

  [[nodiscard]] std::int64_t historyFrames() const override { return tapCount_; }

  void run(const fir::Step& step) override {
    auto* row = static_cast<Complex<Real>*>(step.output);
    for (std::int64_t m = 0; m < step.outputs; ++m, row += channels_) {
      for (int point = 0; point < channels_; ++point) {
        row[point] = fold(step.signal, step.position + m * channels_, point);
      }
      fft_->run(row, row, 1);
    }
  }

 private:
  [[nodiscard]] Complex<Real> fold(const fir::Signal& signal, std::int64_t position,
                                   int point) const {
    const fir::FoldColumn column = fir::foldColumn(tapCount_, channels_, point);
    const auto* samples = static_cast<const Complex<Real>*>(signal.data);
    const Real* taps = taps_.as<Real>() + point;
    const std::int64_t oldest = position - column.lag - std::int64_t{column.count - 1} * channels_;
    const std::int64_t end = std::min(position + 1, signal.frames);
    Complex<Real> sum{};
    const std::int64_t first = oldest >= 0 ? oldest : (oldest % channels_ + channels_) % channels_;
    for (std::int64_t frame = first; frame < end; frame += channels_) {
      sum = sum + taps[frame - oldest] * samples[frame];
    }
    return sum;
  }

  int tapCount_;
  int channels_;
  DeviceMemory taps_;
  std::unique_ptr<RowFft> fft_;
};

}  // namespace

void takeIn(Queue& queue, const fir::Intake& intake) {
  const fir::Signal& signal = intake.signal;
  const std::int64_t numbers = std::int64_t{signal.channels} * intake.type.numbers();
  const auto frameAt = [&](std::int64_t frame) {
    return static_cast<const std::byte*>(signal.data) + frame * numbers * sampleBytes(signal.type);
  };
  cudadsp::countNonFinite(queue, {frameAt(intake.firstCounted), signal.type, intake.type.complex,
                                  (signal.frames - intake.firstCounted) * signal.channels});
  convertSamples(queue, {frameAt(intake.first), signal.type, intake.target, intake.type.real,
                         (signal.frames - intake.first) * numbers});
  if (!signal.mixer.active()) return;
  visitFloat(intake.type.real, [&]<class Real>(Real) {
    mix(signal.mixer, intake.first, signal.frames, signal.channels,
        static_cast<Complex<Real>*>(intake.target));
  });
}

void convolve(Queue& /*queue*/, const fir::Convolution& convolution, fir::ConvolutionPass pass) {
  constexpr int kBinsInCacheLine = 8;
  const auto raise = [](unsigned long long& mark, unsigned long long value) {
    mark = std::max(mark, value);
  };
  fir::visitValue(convolution.type, [&]<class Value>(Value) {
    for (int row = 0; row < convolution.rows(pass); ++row) {
      fir::convolveRow<Value, kBinsInCacheLine>(convolution, pass, row, 0, 1, raise);
    }
  });
}

std::unique_ptr<fir::Engine> makeDirectEngine(Queue& /*queue*/, const fir::Filter& filter) {
  return visitFloat(filter.type.real, [&]<class Real>(Real) -> std::unique_ptr<fir::Engine> {
    return std::make_unique<DirectEngine<Real>>(filter);
  });
}

std::unique_ptr<fir::Engine> makeBankEngine(Queue& queue, const fir::Filter& filter) {
  return visitFloat(filter.type.real, [&]<class Real>(Real) -> std::unique_ptr<fir::Engine> {
    return std::make_unique<BankEngine<Real>>(queue, filter);
  });
}

}  // namespace cudadsp::cpu
