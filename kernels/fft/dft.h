#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <kissfft.hh>
#include <vector>

#include "kernels/fft/real_split.h"
#include "kernels/fft/row_spec.h"

namespace cudadsp::kernels::fft {

using Complex = std::complex<double>;

// The forward transform of complex points, in O(n log n) at any length.
class ComplexDft {
 public:
  explicit ComplexDft(std::size_t points);

  [[nodiscard]] std::size_t points() const { return points_; }
  // The room that each of the two arrays needs.
  [[nodiscard]] std::size_t room() const { return length_; }
  // KissFFT keeps scratch inside its object for the prime factors above 5.
  [[nodiscard]] bool isThreadSafe() const;

  // Overwrites `input`.
  void run(Complex* input, Complex* output) const;

 private:
  std::size_t points_;
  std::size_t length_;  // of kiss_: more than points_ under Bluestein's method
  kissfft<double> kiss_;
  std::vector<Complex> chirp_;
  std::vector<Complex> chirpSpectrum_;
};

// The transforms of RowFft. Both precisions are computed in 64 bits, because KissFFT's template
// would compute its twiddles in 32 bits too, and miss the accuracy promise.
class RowDft {
 public:
  using Scratch = Complex;
  explicit RowDft(const RowFftSpec& spec);

  [[nodiscard]] bool isThreadSafe() const { return dft_.isThreadSafe(); }
  [[nodiscard]] std::size_t scratchPoints() const { return 2 * dft_.room(); }

  void run(const void* input, void* output, std::int64_t rows, Complex* scratch) const;

 private:
  template <class Real>
  void load(const Real* row, Complex* points) const;
  template <class Real>
  void store(const Complex* points, Real* row) const;
  [[nodiscard]] Complex split(Complex own, Complex mirror, std::size_t bin) const;

  RowFftSpec spec_;
  bool packed_;  // an even real row is transformed as half as many complex points
  ComplexDft dft_;
  std::vector<Cartesian<double>> splitTwiddles_;
};

}  // namespace cudadsp::kernels::fft
