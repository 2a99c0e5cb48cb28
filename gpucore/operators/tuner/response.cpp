#include "gpucore/operators/tuner/response.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/tuner/reception.h"

namespace cudadsp::tuner {
namespace {

using kernels::tuner::kMostHalfWidth;
using kernels::tuner::kPoints;

// In bandwidths. They lose 0.07 dB at 0.4 from the centre, and 86 dB at 0.6.
constexpr double kCutoff = 0.476;
constexpr double kSpread = 0.0317;

}  // namespace

std::vector<double> equalizerFor(Precision precision, int size) {
  const int width = kernels::tuner::stencilWidth(realBytes(precision));
  const double beta = kernels::tuner::stencilBeta(width);
  std::vector<double> gains(kMostHalfWidth + 1);
  for (int bin = 0; bin <= kMostHalfWidth; ++bin) {
    const double angle = std::numbers::pi * width * bin / kPoints;
    const double root = std::sqrt(beta * beta - angle * angle);
    gains[bin] = root / (std::sinh(root) * width * size);
  }
  return gains;
}

int weighBins(double bandwidth, double residue, Precision precision,
              std::span<const double> equalizer, std::span<double> weights) {
  // Beyond so many spreads from the cutoff, the gain is 0 or 1 to that precision's promise.
  const double spreads = precision == Precision::Double ? 6.7 : 5.5;
  const int halfWidth =
      std::min(static_cast<int>((kCutoff + spreads * kSpread) * bandwidth) + 1, kMostHalfWidth);
  for (int bin = -halfWidth; bin <= halfWidth; ++bin) {
    const double beyond = (std::abs(bin - residue) / bandwidth - kCutoff) / kSpread;
    const double gain = beyond < -spreads ? 1 : std::erfc(beyond / std::numbers::sqrt2) / 2;
    weights[bin < 0 ? bin + kPoints : bin] = gain * equalizer[std::abs(bin)];
  }
  return halfWidth;
}

}  // namespace cudadsp::tuner
