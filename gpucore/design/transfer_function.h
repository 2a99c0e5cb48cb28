// A filter as one ratio of polynomials in 1/z: SciPy's b and a.
#pragma once

#include <span>

#include "gpucore/design/sos.h"

namespace cudadsp {

inline constexpr int kMaxPolynomialOrder = 32;

// Whether every root lies inside the unit circle. a[0] is not 0.
bool isStable(std::span<const double> a);

// The same filter as sections. `b` and `a` are equally long. Throws a SettingError, which names no
// setting, if the filter cannot run or the sections would give another response.
Sos toSections(std::span<const double> b, std::span<const double> a);

}  // namespace cudadsp
