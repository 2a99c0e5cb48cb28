#include "gpucore/design/window.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numbers>

namespace cudadsp {
namespace {

// a0 - a1 cos(x) + a2 cos(2x) - ..., where x goes once round as `position` goes from 0 to 1.
double cosineSum(std::initializer_list<double> terms, double position) {
  double sum = 0;
  int harmonic = 0;
  for (const double term : terms) {
    const double sign = harmonic % 2 == 0 ? 1 : -1;
    sum += sign * term * std::cos(2 * std::numbers::pi * harmonic * position);
    ++harmonic;
  }
  return sum;
}

// The modified Bessel function of the first kind and order 0, by its power series.
double besselI0(double x) {
  double sum = 1;
  double term = 1;
  for (double k = 1; term > sum * 1e-17; ++k) {
    term *= x * x / (4 * k * k);
    sum += term;
  }
  return sum;
}

double cosineWindowAt(WindowKind kind, double position) {
  switch (kind) {
    case WindowKind::Hann:
      return cosineSum({0.5, 0.5}, position);
    case WindowKind::Hamming:
      return cosineSum({0.54, 0.46}, position);
    case WindowKind::Blackman:
      return cosineSum({0.42, 0.5, 0.08}, position);
    case WindowKind::BlackmanHarris:
      return cosineSum({0.35875, 0.48829, 0.14128, 0.01168}, position);
    case WindowKind::Flattop:
      return cosineSum({0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}, position);
    case WindowKind::Povey:
      return std::pow(std::sin(std::numbers::pi * position), 2 * 0.85);
    case WindowKind::SqrtHann:
      return std::sin(std::numbers::pi * position);
    case WindowKind::Kaiser:
    case WindowKind::Rectangular:
      break;
  }
  return 1;
}

std::vector<double> symmetricWindow(const WindowSpec& spec, int length) {
  if (spec.kind == WindowKind::Kaiser) return symmetricKaiserWindow(length, spec.kaiserBeta);
  std::vector<double> window(length);
  for (int i = 0; 2 * i < length; ++i) {
    window[i] = cosineWindowAt(spec.kind, static_cast<double>(i) / (length - 1));
    window[length - 1 - i] = window[i];
  }
  return window;
}

// A periodic window is the next longer symmetric one, without its last value.
std::vector<double> namedWindow(const WindowSpec& spec, int length) {
  if (length == 1) return {1};
  std::vector<double> window = symmetricWindow(spec, spec.symmetric ? length : length + 1);
  window.resize(length);
  return window;
}

}  // namespace

std::vector<double> symmetricKaiserWindow(int length, double beta) {
  kKaiserBetaRange.require("kaiser-beta", beta);
  if (length == 1) return {1};
  const double peak = besselI0(beta);
  std::vector<double> window(length);
  for (int i = 0; 2 * i < length; ++i) {
    const double radius = 2 * std::sqrt(static_cast<double>(i) * (length - 1 - i)) / (length - 1);
    window[i] = window[length - 1 - i] = besselI0(beta * radius) / peak;
  }
  return window;
}

void validateWindowFit(const WindowSpec& spec, int size) {
  if (std::ssize(spec.values) > size) {
    throw SettingError("window-location: its ", spec.values.size(),
                       " values must be no more than fft-size=", size);
  }
  if (spec.length < 0 || spec.length > size) {
    throw SettingError("window-length=", spec.length, ": must be from 0 to fft-size=", size);
  }
}

int windowLength(const WindowSpec& spec, int size) {
  if (!spec.values.empty()) return static_cast<int>(spec.values.size());
  return spec.length == 0 ? size : spec.length;
}

std::vector<double> makeWindow(const WindowSpec& spec, int size) {
  validateWindowFit(spec, size);
  const std::vector<double> values =
      spec.values.empty() ? namedWindow(spec, windowLength(spec, size)) : spec.values;
  std::vector<double> window(size);
  std::ranges::copy(values, window.begin() + (size - std::ssize(values)) / 2);
  return window;
}

}  // namespace cudadsp
