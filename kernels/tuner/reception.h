// Receivers that share the spectra of overlapping segments, on both backends. Each weights the bins
// around its frequency, and transforms them back to a few points that span the whole segment. Its
// outputs are then interpolated between those points, so they may come at any rate.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/convolution/pass.h"

namespace cudadsp::kernels::tuner {

using convolution::Marks;
using fir::Complex;

// The points that a receiver makes of a segment.
inline constexpr int kPoints = 1024;
// The most bandwidth, over the rate of those points, at which the interpolation keeps its accuracy.
inline constexpr double kMostOccupancy = 0.45;
// The most bins on either side of its frequency to which a receiver then gives weight.
inline constexpr int kMostHalfWidth = 319;

// The interpolator is a Kaiser window of so many points. The bins' weights undo its droop.
constexpr int stencilWidth(int realBytes) { return realBytes == 4 ? 6 : 10; }
constexpr double stencilBeta(int width) { return 0.75 * std::numbers::pi * width; }

// How one output frame is made of its segment's points. In some stencils neighbouring weights
// change places, so that successive outputs always read different banks of shared memory.
template <class Real>
struct alignas(16) Stencil {
  static constexpr int kWidth = stencilWidth(sizeof(Real));
  Real weights[kWidth];
  Real time;                    // as a share of the segment
  std::int16_t firstPoints[2];  // weight i is that of point firstPoints[i % 2] + i
};

struct Receiver {
  fir::Mixer mixer;  // moves its frequency to 0, for frames counted from the start of the run
  double residue;    // how many bins its frequency lies above `bin`
  int bin;
  int halfWidth;  // bins further away have no weight
  int channel;    // of the output
};

// Where outputs and segments lie, in input frames. Segment s begins at s hop - reach, and makes the
// outputs of its first `hop` frames after the reach.
struct Schedule {
  double firstPosition = 0;  // from 0 to 1
  double step = 1;
  int outputs = 0;
  int hop = 0;
  int reach = 0;
  int size = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE double positionOf(int output) const {
    return firstPosition + output * step;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int firstOutputOf(int segment) const {
    const double first = std::ceil((1.0 * segment * hop - firstPosition) / step);
    return segment == 0 ? 0 : first < outputs ? static_cast<int>(first) : outputs;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int segmentOf(int output) const {
    const auto guess = static_cast<int>(positionOf(output) / hop);
    return guess + (output >= firstOutputOf(guess + 1)) - (output < firstOutputOf(guess));
  }
};

struct Reception {
  static constexpr const char* kAction = "run the receivers";
  Schedule schedule;
  Precision precision = Precision::Single;
  int segments = 0;
  std::int64_t start = 0;  // of segment 0, in its run
  const void* spectra =
      nullptr;  // [segment][bin]: in order on a card, and on the CPU as a Pass keeps them
  const Receiver* receivers = nullptr;
  const void* responses = nullptr;  // [receiver][point], in the order of FFT bins
  const void* stencils = nullptr;   // [output]
  void* output = nullptr;           // [output][channel], aligned to one number
  int receiverCount = 0;
  int channels = 0;

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE const Complex<Real>* spectrumOf(int segment) const {
    return static_cast<const Complex<Real>*>(spectra) + std::int64_t{segment} * schedule.size;
  }
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE const Real* responseOf(int receiver) const {
    return static_cast<const Real*>(responses) + std::int64_t{receiver} * kPoints;
  }

  // The angle by which an output is turned, in units of pi, is this less 2 residue Stencil::time.
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE Real angleAt(int segment, const Receiver& receiver) const {
    return receiver.mixer.angleAt<Real>(start + std::int64_t{segment} * schedule.hop);
  }
};

// The sum over k of x^k / k!^2, from term K on and over that term.
template <int K, int Terms, class Real>
CUDADSP_HOST_DEVICE Real besselSeries(Real x) {
  if constexpr (K == Terms) {
    return 1;
  } else {
    return 1 + x * static_cast<Real>(1.0 / ((K + 1) * (K + 1))) * besselSeries<K + 1, Terms>(x);
  }
}

template <class Real>
struct MakeStencil {
  static constexpr const char* kAction = "place the outputs";
  Schedule schedule;
  Stencil<Real>* stencils;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    constexpr int kWidth = Stencil<Real>::kWidth;
    constexpr auto kScale = static_cast<Real>(stencilBeta(kWidth) / kWidth);
    const auto output = static_cast<int>(index);
    const double time = (schedule.positionOf(output) + schedule.reach -
                         1.0 * schedule.segmentOf(output) * schedule.hop) /
                        schedule.size;
    const auto before = static_cast<int>(time * kPoints);
    const auto fraction = static_cast<Real>(time * kPoints - before);
    const int first = before + 1 - kWidth / 2;
    const int swap = (first + output) % 2;
    Stencil<Real> stencil{
        {},
        static_cast<Real>(time),
        {static_cast<std::int16_t>(first + swap), static_cast<std::int16_t>(first - swap)}};
    for (int i = 0; i < kWidth; ++i) {
      const auto fromEdge = static_cast<Real>((i ^ swap) + 1) - fraction;
      const Real toEdges = fromEdge * (kWidth - fromEdge);
      stencil.weights[i] = besselSeries<0, 7 * kWidth / 2>(kScale * kScale * toEdges);
    }
    stencils[index] = stencil;
  }
};

// Lays the segments of one IQ channel end to end, for a transform that takes only dense rows.
template <class Real>
struct GatherSegments {
  static constexpr const char* kAction = "cut the signal into segments";
  convolution::Source source;
  Marks marks;
  int sizeBits;
  Complex<Real>* segments;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, Tally& /*counts*/) const {
    const fir::Signal& signal = source.signal;
    const std::int64_t frame =
        source.start + (index >> sizeBits) * source.hop + (index & (source.length - 1));
    Complex<Real> value{};
    if (frame >= 0 && frame < signal.frames) {
      value = fir::loadValue<Complex<Real>>(signal, frame);
    } else if (frame < 0 && frame >= -signal.earlierFrames) {
      value = static_cast<const Complex<Real>*>(signal.earlierEnd)[frame];
    }
    if (!isFinite(value)) {
      value = {};
      marks.mark(frame, 0, 1);
    }
    segments[index] = value;
  }
};

// Makes NaN of the outputs within reach of a marked frame, and counts the non-finite samples among
// the first `countedFrames` of a signal.
struct Spoiling {
  static constexpr const char* kAction = "pass non-finite samples on";
  Reception reception;
  fir::Signal signal;
  Marks marks;
  std::int64_t anchor = 0;  // the frame of the signal that the schedule counts from
  std::int64_t countedFrames = 0;
};

// On the CPU a receiver's small spectrum goes through a RowFft between these two.
void spreadOnCpu(const Reception& reception, int segment, int receiver, void* bins);
void interpolateOnCpu(const Reception& reception, int segment, int receiver, const void* points);
std::uint64_t runOnCpu(const Spoiling& spoiling);

#if CUDADSP_WITH_CUDA
cudaError_t launchReception(const Stream& stream, const Reception& reception);
cudaError_t launchPass(const Stream& stream, const Spoiling& spoiling);
#endif

}  // namespace cudadsp::kernels::tuner
