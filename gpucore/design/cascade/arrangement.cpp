#include "gpucore/design/cascade/arrangement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>

namespace cudadsp {
namespace {

// Adds `sign` times the binary logarithm of |a z^2 + b z + c| at each point. Logarithms cannot
// overflow as the gain of many sections can.
void addLogGains(std::vector<double>& sums, double sign,
                 const std::array<long double, 3>& polynomial, const FrequencyGrid& grid) {
  const auto [a, b, c] = polynomial;
  const long double scale = std::max({std::abs(a), std::abs(b), std::abs(c)});
  const auto logScale = static_cast<double>(std::log2(scale));
  for (std::size_t i = 0; i < grid.size(); ++i) {
    // About +1 or -1, whichever is nearer, so that roots close to those cost no digits.
    const double origin = grid[i].z.real() < 0 ? -1 : 1;
    const std::complex<double> offset = grid[i].z - origin;
    const auto value = static_cast<double>((a + b * origin + c) / scale);
    const auto slope = static_cast<double>((2 * a * origin + b) / scale);
    const auto sum = value + offset * (slope + offset * static_cast<double>(a / scale));
    sums[i] += sign * (logScale + std::log2(std::norm(sum) + 1e-60) / 2);
  }
}

}  // namespace

Sos withPolesSpread(const Sos& sos) {
  std::multimap<double, Biquad> byFrequency;
  for (const Biquad& biquad : sos) byFrequency.emplace(biquad.a1 / (1 + biquad.a2), biquad);
  // Multiples of the golden ratio fill the gaps between each other most evenly.
  std::multimap<double, Biquad> byPlace;
  for (double rank = 0; const auto& [frequency, biquad] : byFrequency) {
    byPlace.emplace(std::fmod(std::numbers::phi * rank++, 1), biquad);
  }
  Sos spread;
  for (const auto& [place, biquad] : byPlace) spread.push_back(biquad);
  return spread;
}

Sos withSlowestFirst(Sos sos) {
  std::multimap<double, Biquad, std::greater<>> byRadius;
  for (const Biquad& section : sos) {
    const double half = std::abs(section.a1) / 2;
    const double discriminant = half * half - section.a2;
    byRadius.emplace(discriminant > 0 ? half + std::sqrt(discriminant) : std::sqrt(section.a2),
                     section);
  }
  std::ranges::transform(byRadius, sos.begin(), [](const auto& entry) { return entry.second; });
  return sos;
}

Sos withRandomSwap(Sos sos, std::minstd_rand& random) {
  Biquad& first = sos[random() % sos.size()];
  Biquad& second = sos[random() % sos.size()];
  std::swap(first, second);
  if (random() % 3 == 0) {
    std::swap(first.a1, second.a1);
    std::swap(first.a2, second.a2);
  }
  return sos;
}

Sos withLevelGains(Sos sos, const FrequencyGrid& grid) {
  std::vector<double> logGains(grid.size());
  int removed = 0;
  for (Biquad& biquad : sos) {
    addLogGains(logGains, 1, {biquad.b0, biquad.b1, biquad.b2}, grid);
    addLogGains(logGains, -1, {1, biquad.a1, biquad.a2}, grid);
    const double peak = *std::max_element(logGains.begin(), logGains.end());
    const int toRemove = &biquad == &sos.back() ? 0 : static_cast<int>(std::lround(peak));
    for (double* b : {&biquad.b0, &biquad.b1, &biquad.b2}) *b = std::ldexp(*b, removed - toRemove);
    removed = toRemove;
  }
  return sos;
}

}  // namespace cudadsp
