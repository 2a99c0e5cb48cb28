// A filter as a cascade of second-order sections.
#pragma once

#include <complex>
#include <string>
#include <vector>

namespace cudadsp {

inline constexpr int kMaxSections = 256;

// (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2). A first-order section has b2 = a2 = 0.
struct Biquad {
  double b0 = 1;
  double b1 = 0;
  double b2 = 0;
  double a1 = 0;
  double a2 = 0;

  bool operator==(const Biquad&) const = default;
};

// No sections pass the signal through.
using Sos = std::vector<Biquad>;

// Why the section cannot run, or nothing if it is finite, stable and not silent.
std::string faultOf(const Biquad& section);

// Throws a SettingError for too many sections, or for the first one with a fault.
void validateSos(const Sos& sos);

// As the `sos` property takes it: "b0 b1 b2 1 a1 a2; ...". It reads back to the same bits.
std::string formatSos(const Sos& sos);

// At `frequency` in cycles a sample, from 0 to 0.5. Accurate also for poles next to +1 or -1.
std::complex<long double> frequencyResponse(const Sos& sos, long double frequency);

}  // namespace cudadsp
