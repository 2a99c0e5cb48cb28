#include "gpucore/design/sos.h"

#include <cmath>

#include "gpucore/design/bilinear.h"
#include "gpucore/error.h"

namespace cudadsp {

std::string faultOf(const Biquad& section) {
  const auto [b0, b1, b2, a1, a2] = section;
  for (const double coefficient : {b0, b1, b2, a1, a2}) {
    if (!std::isfinite(coefficient)) return "a coefficient is not finite";
  }
  if (b0 == 0 && b1 == 0 && b2 == 0) return "the numerator is all zero, so nothing would pass";
  // Rounding to binary can move a pole at 1, as in "1 -1.999 0.999", this far inside.
  constexpr double kRounding = 0x1p-51;
  if (std::abs(a2) >= 1 || 1 - std::abs(a1) + a2 <= kRounding) {
    return concat("it is unstable: a1=", a1, " and a2=", a2,
                  " put a pole on or outside the unit circle. Rounding to few digits can do that ",
                  "to a stable filter: save all 17");
  }
  return {};
}

void validateSos(const Sos& sos) {
  if (sos.size() > kMaxSections) {
    throw SettingError("sos: has ", sos.size(), " sections, and the limit is ", kMaxSections);
  }
  for (std::size_t i = 0; i < sos.size(); ++i) {
    const std::string fault = faultOf(sos[i]);
    if (!fault.empty()) throw SettingError("sos: section ", i + 1, ": ", fault);
  }
}

std::string formatSos(const Sos& sos) {
  std::string text;
  for (const auto& [b0, b1, b2, a1, a2] : sos) {
    text += concat(text.empty() ? "" : "; ", b0, " ", b1, " ", b2, " 1 ", a1, " ", a2);
  }
  return text;
}

std::complex<long double> frequencyResponse(const Sos& sos, long double frequency) {
  const long double warped = warp(frequency);
  std::complex<long double> response = 1;
  for (const Biquad& section : sos) response *= toAnalog(section).at(warped);
  return response;
}

}  // namespace cudadsp
