#include "gpucore/operators/waterfall/levels.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace cudadsp::waterfall {
namespace {

constexpr double kStepDb = 5;
constexpr double kNarrowestDb = 30;   // keeps bare noise dark
constexpr double kWidestDb = 100;     // keeps rounding errors dark
constexpr double kFloorShare = 0.05;  // of the cells lie below the noise floor

// The magnitude that a complex full-scale tone has in its bin.
double toneMagnitude(const SpectrumFormat& spectrum) {
  double samples = spectrum.fftSize;
  if (!spectrum.axes.empty() && !spectrum.shape.empty()) {
    samples = 1;
    for (const int axis : spectrum.axes) samples *= spectrum.shape[axis];
  }
  double sum = samples;
  if (spectrum.shape.empty()) {
    const std::vector<double> window = makeWindow(spectrum.window, spectrum.fftSize);
    sum = std::abs(std::accumulate(window.begin(), window.end(), 0.0));
  }
  if (spectrum.norm == FftNorm::Ortho) return sum / std::sqrt(samples);
  return spectrum.norm == FftNorm::Forward ? sum / samples : sum;
}

DbScale fullScaleOf(const SpectrumFormat& spectrum, const FrequencyAxis& axis, float factor) {
  const double magnitude = toneMagnitude(spectrum);
  const double offset = magnitude > 0 ? -20 * std::log10(magnitude) : 0;
  const double mirrorImage = axis.isTwoSided() ? 0 : 20 * std::log10(2);
  return {.factor = factor, .offset = offset + mirrorImage, .unpairedOffset = offset};
}

// The whole decibel below which that share of the cells lie.
double percentile(std::span<const unsigned> histogram, double share) {
  const double wanted = share * std::accumulate(histogram.begin(), histogram.end(), 0.0);
  int index = 0;
  for (unsigned below = histogram[0]; below < wanted; below += histogram[index]) ++index;
  return kLowestDb + index;
}

}  // namespace

LevelUnit levelUnitOf(const StreamFormat& format, const FrequencyAxis& axis) {
  const SpectrumFormat& spectrum = format.spectrum;
  float factor = 10;
  switch (spectrum.output) {
    case SpectrumOutput::Dbfs:
      return {"dBFS", {.logarithmic = true, .factor = 1}, format.silence()};
    case SpectrumOutput::Db:
      return {"dB", {.logarithmic = true, .factor = 1}, format.silence()};
    case SpectrumOutput::Log10:
      return {"dB", {.logarithmic = true, .factor = 10}, 10 * format.silence()};
    case SpectrumOutput::Ln:
      factor /= std::numbers::ln10_v<float>;
      return {"dB", {.logarithmic = true, .factor = factor}, factor * format.silence()};
    case SpectrumOutput::Psd:
      return {"dB/Hz", {}, kLowestDb};
    case SpectrumOutput::Magnitude:
      factor = 20;
      break;
    case SpectrumOutput::Complex:
    case SpectrumOutput::Power:
    case SpectrumOutput::Mfcc:
      break;
  }
  if (spectrum.mel) return {"dB", {.factor = factor}, kLowestDb};
  return {"dBFS", fullScaleOf(spectrum, axis, factor), kLowestDb};
}

void DbLimits::validate() const {
  if (lowest) kDbRange.require("min-db", *lowest);
  if (highest) kDbRange.require("max-db", *highest);
  if (lowest && highest && *lowest >= *highest) {
    throw SettingError("min-db=", *lowest, ": must be below max-db=", *highest);
  }
}

DbSpan chooseLevels(std::span<const unsigned> histogram, double silenceDb, const DbLimits& limits,
                    const std::optional<DbSpan>& shown) {
  const double peak = percentile(histogram, 1);
  double top = std::ceil(peak / kStepDb) * kStepDb;
  double bottom = std::floor(percentile(histogram, kFloorShare) / kStepDb) * kStepDb;
  if (peak <= silenceDb) {
    top = 0;
    bottom = -kWidestDb;
  }

  if (shown && top <= shown->highest && top >= shown->highest - kStepDb) top = shown->highest;
  top = limits.highest.value_or(top);
  bottom = std::max({bottom, top - kWidestDb, silenceDb});
  if (shown && std::abs(bottom - shown->lowest) <= kStepDb) bottom = shown->lowest;

  if (limits.highest) return {limits.lowest.value_or(std::min(bottom, top - kNarrowestDb)), top};
  bottom = limits.lowest.value_or(bottom);
  return {bottom, std::max(top, bottom + kNarrowestDb)};
}

DbSpan traceLevelsFor(DbSpan colours, const DbLimits& limits) {
  return {limits.lowest.value_or(colours.lowest - 2 * kStepDb),
          limits.highest.value_or(colours.highest + kStepDb)};
}

}  // namespace cudadsp::waterfall
