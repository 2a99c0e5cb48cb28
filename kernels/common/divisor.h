#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels {

// Divides by a multiplication. It is exact while the dividend times the divisor stays under 2^32.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(int value) : value_(value), reciprocal_(UINT32_MAX / value) {}

  [[nodiscard]] CUDADSP_HOST_DEVICE int value() const { return value_; }
  [[nodiscard]] CUDADSP_HOST_DEVICE int quotient(int dividend) const {
#ifdef __CUDA_ARCH__
    return static_cast<int>(__umulhi(dividend + 1, reciprocal_));
#else
    return static_cast<int>(std::uint64_t{static_cast<unsigned>(dividend) + 1} * reciprocal_ >> 32);
#endif
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int remainder(int dividend) const {
    return dividend - quotient(dividend) * value_;
  }

 private:
  int value_ = 1;
  unsigned reciprocal_ = UINT32_MAX;
};

}  // namespace cudadsp::kernels
