// KissFFT takes half as long again if GCC makes a vector of each complex number, and checks each
// product for NaN.
#pragma GCC optimize("no-tree-vectorize", "cx-limited-range")

#include "kernels/fft/dft.h"

#include <algorithm>
#include <numbers>

namespace cudadsp::kernels::fft {
namespace {

// KissFFT spends p operations a point on each prime factor p above 5. Past this sum, the two longer
// transforms of Bluestein's method cost less.
constexpr std::size_t kMostSlowFactors = 40;

std::size_t sumOfSlowFactors(std::size_t number) {
  std::size_t sum = 0;
  for (std::size_t factor = 2; factor * factor <= number; ++factor) {
    for (; number % factor == 0; number /= factor) sum += factor > 5 ? factor : 0;
  }
  return sum + (number > 5 ? number : 0);
}

// The smallest product of twos, threes and fives that is `least` or more.
std::size_t fastLengthFrom(std::size_t least) {
  std::size_t best = 2 * least;
  for (std::size_t fives = 1; fives < best; fives *= 5) {
    for (std::size_t odd = fives; odd < best; odd *= 3) {
      std::size_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// exp(-2 pi i k / n)
Complex twiddle(std::size_t k, std::size_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

template <class Real>
Complex pairAt(const Real* numbers, std::size_t index) {
  return {numbers[2 * index], numbers[2 * index + 1]};
}

template <class Real>
void setPair(Real* numbers, std::size_t index, Complex value) {
  numbers[2 * index] = static_cast<Real>(value.real());
  numbers[2 * index + 1] = static_cast<Real>(value.imag());
}

}  // namespace

ComplexDft::ComplexDft(std::size_t points)
    : points_(points),
      length_(sumOfSlowFactors(points) > kMostSlowFactors ? fastLengthFrom(2 * points - 1)
                                                          : points),
      kiss_(length_, false) {
  if (length_ == points_) return;
  // With nk = (n^2 + k^2 - (k - n)^2) / 2, the transform is a convolution with a chirp. The phase
  // is reduced in integers, where that is exact.
  chirp_.resize(points_);
  std::vector<Complex> kernel(length_);
  for (std::size_t n = 0; n < points_; ++n) {
    chirp_[n] = twiddle(n * n % (2 * points_), 2 * points_);
    kernel[n] = kernel[(length_ - n) % length_] =
        std::conj(chirp_[n]) / static_cast<double>(length_);
  }
  chirpSpectrum_.resize(length_);
  kiss_.transform(kernel.data(), chirpSpectrum_.data());
}

bool ComplexDft::isThreadSafe() const { return length_ > 1 && sumOfSlowFactors(length_) == 0; }

void ComplexDft::run(Complex* input, Complex* output) const {
  if (chirp_.empty()) {
    kiss_.transform(input, output);
    return;
  }
  for (std::size_t n = 0; n < points_; ++n) input[n] *= chirp_[n];
  std::fill(input + points_, input + length_, Complex{});
  kiss_.transform(input, output);
  for (std::size_t k = 0; k < length_; ++k) input[k] = std::conj(output[k] * chirpSpectrum_[k]);
  kiss_.transform(input, output);
  for (std::size_t k = 0; k < points_; ++k) output[k] = std::conj(output[k]) * chirp_[k];
}

RowDft::RowDft(const RowFftSpec& spec)
    : spec_(spec),
      packed_(spec.isReal() && spec.size % 2 == 0),
      dft_(packed_ ? spec.size / 2 : spec.size) {
  if (!packed_) return;
  splitTwiddles_.resize(dft_.points() + 1);
  for (std::size_t k = 0; k < splitTwiddles_.size(); ++k) {
    const Complex w = twiddle(k, spec.size);
    splitTwiddles_[k] = {w.imag(), -w.real()};
  }
}

void RowDft::run(const void* input, void* output, std::int64_t rows, Complex* scratch) const {
  Complex* transformed = scratch + dft_.room();
  visitReal(spec_.precision, [&]<class Real>(Real) {
    for (std::int64_t row = 0; row < rows; ++row) {
      load(static_cast<const Real*>(input) + row * spec_.inputNumbers(), scratch);
      dft_.run(scratch, transformed);
      store(transformed, static_cast<Real*>(output) + row * spec_.outputNumbers());
    }
  });
}

// Twice a bin of the real row, from the packed row's spectrum.
inline Complex RowDft::split(Complex own, Complex mirror, std::size_t bin) const {
  Cartesian<double> point{own.real(), own.imag()};
  Cartesian<double> image{mirror.real(), mirror.imag()};
  splitReal(point, image, splitTwiddles_[bin]);
  return {point.x, point.y};
}

// A backward transform is the forward one between two conjugations.
template <class Real>
void RowDft::load(const Real* row, Complex* points) const {
  const std::size_t count = dft_.points();
  const auto fill = [&](auto point) {
    for (std::size_t n = 0; n < count; ++n) points[n] = point(n);
  };
  if (spec_.kind == FftKind::Backward) {
    fill([&](std::size_t k) { return std::conj(pairAt(row, k)); });
  } else if (spec_.kind == FftKind::RealBackward && packed_) {
    fill([&](std::size_t k) {
      return split(std::conj(pairAt(row, k)), std::conj(pairAt(row, count - k)), k);
    });
  } else if (spec_.kind == FftKind::RealBackward) {
    fill([&](std::size_t k) {
      return 2 * k < count ? std::conj(pairAt(row, k)) : pairAt(row, count - k);
    });
  } else if (spec_.kind == FftKind::RealForward && !packed_) {
    fill([&](std::size_t n) { return Complex{row[n]}; });
  } else {
    fill([&](std::size_t n) { return pairAt(row, n); });
  }
}

template <class Real>
void RowDft::store(const Complex* points, Real* row) const {
  const std::size_t count = dft_.points();
  if (spec_.kind == FftKind::Forward) {
    for (std::size_t k = 0; k < count; ++k) setPair(row, k, points[k]);
  } else if (spec_.kind == FftKind::RealForward && packed_) {
    setPair(row, 0, points[0].real() + points[0].imag());
    for (std::size_t k = 1; k < count; ++k) {
      setPair(row, k, 0.5 * split(points[k], points[count - k], k));
    }
    setPair(row, count, points[0].real() - points[0].imag());
  } else if (spec_.kind == FftKind::RealForward) {
    setPair(row, 0, points[0].real());
    for (std::size_t k = 1; 2 * k < count; ++k) setPair(row, k, points[k]);
  } else if (spec_.kind == FftKind::RealBackward && !packed_) {
    for (std::size_t n = 0; n < count; ++n) row[n] = static_cast<Real>(points[n].real());
  } else {
    for (std::size_t n = 0; n < count; ++n) setPair(row, n, std::conj(points[n]));
  }
}

}  // namespace cudadsp::kernels::fft
