#include "gpucore/design/mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cudadsp {
namespace {

// Slaney's scale is linear up to a knee, and logarithmic above it.
constexpr double kKneeHz = 1000;
constexpr double kKneeMel = 15;
const double kLogStep = std::log(6.4) / 27;

constexpr double kHtkCornerHz = 700;
constexpr double kHtkMelsPerDecade = 2595;

// Band b rises from edge b, peaks at the next and ends at the one after.
std::vector<double> bandEdges(const MelAxis& axis, int bands, double nyquist) {
  const double highest = axis.maxFrequency == 0 ? nyquist : axis.maxFrequency;
  if (!(highest > 0 && highest <= nyquist)) {
    throw SettingError("max-frequency=", highest, ": must be from 0 to ", nyquist,
                       " Hz, half the rate");
  }
  if (!(axis.minFrequency >= 0 && axis.minFrequency < highest)) {
    throw SettingError("min-frequency=", axis.minFrequency, ": must be from 0 to below ", highest,
                       " Hz, the max-frequency");
  }
  const double low = hzToMel(axis.minFrequency, axis.scale);
  const double step = (hzToMel(highest, axis.scale) - low) / (bands + 1);
  std::vector<double> edges{axis.minFrequency};
  for (int i = 1; i <= bands; ++i) edges.push_back(melToHz(low + i * step, axis.scale));
  edges.push_back(highest);
  return edges;
}

}  // namespace

double hzToMel(double hz, MelScale scale) {
  if (scale != MelScale::Slaney) return kHtkMelsPerDecade * std::log10(1 + hz / kHtkCornerHz);
  return hz < kKneeHz ? hz * kKneeMel / kKneeHz : kKneeMel + std::log(hz / kKneeHz) / kLogStep;
}

double melToHz(double mel, MelScale scale) {
  if (scale != MelScale::Slaney) return kHtkCornerHz * (std::pow(10, mel / kHtkMelsPerDecade) - 1);
  return mel < kKneeMel ? mel * kKneeHz / kKneeMel
                        : kKneeHz * std::exp((mel - kKneeMel) * kLogStep);
}

std::vector<MelBand> makeMelBank(const MelAxis& axis, int bands, int fftSize, double rate) {
  kMelBandRange.require("bands", bands);
  const std::vector<double> edges = bandEdges(axis, bands, rate / 2);
  const double binWidth = rate / fftSize;
  const auto share = [&axis](double hz, double from, double to) {
    const auto place = [&](double f) {
      return axis.scale == MelScale::Kaldi ? hzToMel(f, axis.scale) : f;
    };
    return (place(hz) - place(from)) / (place(to) - place(from));
  };
  std::vector<MelBand> bank(bands);
  for (int b = 0; b < bands; ++b) {
    const double low = edges[b];
    const double peak = edges[b + 1];
    const double high = edges[b + 2];
    const double height = axis.norm == MelNorm::Slaney ? 2 / (high - low) : 1;
    bank[b].firstBin = std::min(static_cast<int>(low / binWidth) + 1, fftSize / 2);
    for (int bin = bank[b].firstBin; bin <= fftSize / 2; ++bin) {
      const double hz = bin * binWidth;
      if (hz >= high) break;
      const double slope = share(hz, hz < peak ? low : high, peak);
      bank[b].weights.push_back(hz > low ? height * slope : 0);
    }
  }
  return bank;
}

std::vector<double> makeCepstralBasis(int bands, int coefficients, double lifter) {
  using std::numbers::pi;
  std::vector<double> basis(static_cast<std::size_t>(bands) * coefficients);
  for (int k = 0; k < coefficients; ++k) {
    const double lift = lifter > 0 ? 1 + lifter / 2 * std::sin(pi * k / lifter) : 1;
    const double gain = lift * std::sqrt((k == 0 ? 1.0 : 2.0) / bands);
    for (std::int64_t band = 0; band < bands; ++band) {
      const auto quarterSteps = static_cast<double>((2 * band + 1) * k % (std::int64_t{4} * bands));
      basis[band * coefficients + k] = gain * std::cos(pi * quarterSteps / (2 * bands));
    }
  }
  return basis;
}

}  // namespace cudadsp
