#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "gpucore/runtime/queue.h"

namespace cudadsp {

enum class FftKind : std::uint8_t {
  Forward,       // complex to complex
  Backward,      // complex to complex
  RealForward,   // size reals to size / 2 + 1 bins
  RealBackward,  // the reverse; imaginary parts at DC and Nyquist must be zero
};

struct RowFftSpec {
  FftKind kind = FftKind::Forward;
  SampleType type = SampleType::F32;  // or F64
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

// Unscaled transforms of dense rows, of any length: what other operators build on. All planning is
// done when it is made, whatever row counts follow.
class RowFft {
 public:
  virtual ~RowFft() = default;

  // Both pointers are aligned as complex numbers, and are equal (complex kinds only) or apart.
  // RealBackward overwrites its input; the other kinds leave it alone.
  virtual void run(const void* input, void* output, std::int64_t rows) = 0;
};

// Null only for blocks that the backend does not transform whole.
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);

namespace cpu {
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);
}
namespace cuda {
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);
}

}  // namespace cudadsp
