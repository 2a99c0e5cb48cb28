// What the FIR family reads, on both backends: real or complex values, perhaps still to be tuned.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::fir {

// Unlike a NumberPair it moves in one piece, and so cannot lie just anywhere in a caller's memory.
template <class Number>
struct alignas(2 * sizeof(Number)) Complex {
  Number re;
  Number im;
};

template <class Value>
struct ValueTraits {
  using Real = Value;
  static constexpr bool kComplex = false;
};
template <class Number>
struct ValueTraits<Complex<Number>> {
  using Real = Number;
  static constexpr bool kComplex = true;
};
template <class Value>
using RealOf = typename ValueTraits<Value>::Real;
template <class Value>
inline constexpr bool kIsComplex = ValueTraits<Value>::kComplex;

template <class Real>
CUDADSP_HOST_DEVICE Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Real>
CUDADSP_HOST_DEVICE Complex<Real> operator*(Real a, Complex<Real> b) {
  return {a * b.re, a * b.im};
}
template <class Real>
CUDADSP_HOST_DEVICE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class Value>
CUDADSP_HOST_DEVICE bool isFinite(Value value) {
  if constexpr (kIsComplex<Value>) {
    return std::isfinite(value.re) && std::isfinite(value.im);
  } else {
    return std::isfinite(value);
  }
}

// The values that a filter computes with.
struct ValueType {
  Precision precision = Precision::Single;
  bool complex = false;

  [[nodiscard]] constexpr int numbers() const { return complex ? 2 : 1; }
  [[nodiscard]] constexpr int bytes() const { return numbers() * realBytes(precision); }
  [[nodiscard]] constexpr SampleType stored() const { return floatType(precision); }
};

template <class Visit>
auto visitValue(ValueType type, Visit visit) {
  return visitReal(type.precision, [&]<class Real>(Real) {
    return type.complex ? visit(Complex<Real>{}) : visit(Real{});
  });
}

// Multiplies frame n by exp(i angleAt(n)). Phases are in 2^-64 turns, so they wrap by themselves.
struct Mixer {
  std::uint64_t phase = 0;
  std::uint64_t step = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool active() const { return phase != 0 || step != 0; }

  // From -1 to 1, in units of pi.
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE Real angleAt(std::int64_t frame) const {
    const std::uint64_t turns = phase + step * static_cast<std::uint64_t>(frame);
    return static_cast<Real>(static_cast<std::int64_t>(turns)) * static_cast<Real>(0x1p-63);
  }
};

// exp(i pi angle)
inline Complex<double> phasorOnHost(double angle) {
  return {std::cos(M_PI * angle), std::sin(M_PI * angle)};
}

// Frames as they are stored. Before them come `earlierFrames` that are dense values, and tuned;
// everything further out is zero.
struct Signal {
  SampleView samples;
  int channels = 1;
  int earlierFrames = 0;
  std::int64_t frames = 0;
  Mixer mixer;
  Tally* tally = nullptr;  // set if the non-finite samples have yet to be counted
  const void* earlierEnd = nullptr;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool isDense() const {
    return samples.isTimeMajor() && samples.frameStride == channels * samples.lanesPerChannel();
  }
  template <class Sample>
  [[nodiscard]] CUDADSP_HOST_DEVICE const Sample* as() const {
    return reinterpret_cast<const Sample*>(samples.data);
  }
};

// One sample, not yet tuned, for paths that are not hot. It begins at that stored number.
template <class Value>
CUDADSP_HOST_DEVICE Value loadValueAt(const SampleView& samples, std::int64_t number) {
  using Real = RealOf<Value>;
  if constexpr (kIsComplex<Value>) {
    return {loadSample<Real>(samples.data, number, samples.type),
            loadSample<Real>(samples.data, number + 1, samples.type)};
  } else {
    return loadSample<Real>(samples.data, number, samples.type);
  }
}

// Of a dense signal.
template <class Value>
CUDADSP_HOST_DEVICE Value loadValue(const Signal& signal, std::int64_t index) {
  return loadValueAt<Value>(signal.samples, kIsComplex<Value> ? 2 * index : index);
}

// Turns a signal's frames from `first` on into tuned values, and counts from frame `firstCounted`.
struct Intake {
  Signal signal;
  std::int64_t first;
  std::int64_t firstCounted;
  ValueType type;
  void* target;
};

}  // namespace cudadsp::kernels::fir
