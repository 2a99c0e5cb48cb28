#pragma once

#include <array>
#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::fft {

enum class FftKind : std::uint8_t {
  Forward,       // complex to complex
  Backward,      // complex to complex
  RealForward,   // size reals to size / 2 + 1 bins
  RealBackward,  // the reverse; imaginary parts at DC and Nyquist must be zero
};

struct RowFftSpec {
  FftKind kind = FftKind::Forward;
  Precision precision = Precision::Single;
  int size = 0;
  // Makes each row a row-major block, outer[0] x outer[1] x size, to transform along every axis.
  std::array<int, 2> outer{1, 1};

  bool operator==(const RowFftSpec&) const = default;

  [[nodiscard]] bool isReal() const {
    return kind == FftKind::RealForward || kind == FftKind::RealBackward;
  }
  [[nodiscard]] std::int64_t lines() const { return std::int64_t{outer[0]} * outer[1]; }
  [[nodiscard]] std::int64_t points() const { return lines() * size; }
  // Stored numbers in one row.
  [[nodiscard]] std::int64_t inputNumbers() const {
    return numbers(FftKind::RealForward, FftKind::RealBackward);
  }
  [[nodiscard]] std::int64_t outputNumbers() const {
    return numbers(FftKind::RealBackward, FftKind::RealForward);
  }

 private:
  [[nodiscard]] std::int64_t numbers(FftKind real, FftKind onesided) const {
    if (kind == real) return points();
    return 2 * lines() * (kind == onesided ? size / 2 + 1 : size);
  }
};

}  // namespace cudadsp::kernels::fft
