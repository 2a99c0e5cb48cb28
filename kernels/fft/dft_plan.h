// The tables of a transform on the CPU. Its one routine transforms as many sequences at once as a
// vector has lanes. Those are short rows, or else the columns and then the lines of one long row
// that is read as a matrix.
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/fft/row_spec.h"

namespace cudadsp::kernels::fft {

// A length with a larger prime factor is quicker by Bluestein's method.
inline constexpr int kLargestRadix = 61;

template <class Real>
struct LanePasses {
  std::ptrdiff_t points = 1;
  std::vector<int> radices;
  std::vector<std::complex<Real>> roots;  // exp(-2 pi i k / points)
};

template <class Real>
struct DftPlan {
  RowFftSpec spec;
  std::ptrdiff_t lanes = 0;
  std::ptrdiff_t points = 0;  // an even real row is packed into half as many complex ones
  LanePasses<Real> column;
  LanePasses<Real> line;       // of one point, unless a row is a matrix
  std::vector<Real> twiddles;  // between the two: [group of columns][line][part][lane]
  std::vector<std::complex<Real>> splitTwiddles;  // of a packed row
  std::vector<std::complex<Real>> chirp;          // of Bluestein's method
  std::vector<std::complex<Real>> chirpSpectrum;
  void (*run)(const DftPlan&, const Real* input, Real* output, std::int64_t rows,
              Real* scratch) = nullptr;

  [[nodiscard]] bool isBackward() const {
    return spec.kind == FftKind::Backward || spec.kind == FftKind::RealBackward;
  }
  [[nodiscard]] bool isMatrix() const { return line.points > 1; }
  // More than `points` under Bluestein's method.
  [[nodiscard]] std::ptrdiff_t length() const { return column.points * line.points; }
  [[nodiscard]] std::ptrdiff_t rowsAtOnce() const { return isMatrix() ? 1 : lanes; }
  [[nodiscard]] std::ptrdiff_t vectorsFor(std::ptrdiff_t count) const {
    return (count + lanes - 1) / lanes;
  }

  // The parts of the scratch memory, in numbers and in their order.
  [[nodiscard]] std::ptrdiff_t passNumbers() const {
    return 4 * lanes * std::max(column.points, line.points);
  }
  [[nodiscard]] std::ptrdiff_t matrixNumbers() const {
    return isMatrix() ? 2 * lanes * vectorsFor(column.points) * line.points : 0;
  }
  [[nodiscard]] std::ptrdiff_t paddedNumbers() const {
    return chirp.empty() ? 0 : 2 * rowsAtOnce() * length();
  }
  [[nodiscard]] std::ptrdiff_t complexRowNumbers() const {
    return spec.isReal() ? 2 * rowsAtOnce() * points : 0;
  }
};

// Sets `lanes` and `run`, for this processor.
void chooseVectors(DftPlan<float>& plan);
void chooseVectors(DftPlan<double>& plan);

}  // namespace cudadsp::kernels::fft
