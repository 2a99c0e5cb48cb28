// A receiver's filter: a sinc under a Gaussian window. Its response is a step with erfc's edges, so
// it dies away equally fast in time and in frequency, and is known in closed form in both.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/sample.h"

namespace cudadsp::tuner {

// How far the filter reaches to either side above that precision's rounding, in 1 / bandwidth.
constexpr double reachOf(Precision precision) { return precision == Precision::Double ? 30 : 22; }

// For each bin of a receiver's small spectrum, what undoes the gains of the interpolator and of a
// forward transform of that size.
std::vector<double> equalizerFor(Precision precision, int size);

// Writes the weights of those bins, for a frequency that lies `residue` above bin 0. The bandwidth
// is in bins too. Returns how many bins to either side have a weight.
int weighBins(double bandwidth, double residue, Precision precision,
              std::span<const double> equalizer, std::span<double> weights);

}  // namespace cudadsp::tuner
