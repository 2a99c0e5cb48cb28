// The passes that follow a transform where it is not fused, and their arithmetic, for both
// backends. A frame here is one of the output stream: a spectrum for each channel.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/sample.h"
#include "kernels/stft/steps.h"

namespace cudadsp::kernels::stft {

struct BandRange {
  int firstBin;
  int bins;
  int firstWeight;
};

// Turns rows of complex bins into rows of output.
struct BinPass {
  const void* spectra;
  void* output;
  Precision precision;
  std::int64_t rows;  // so few that rows x columns fits in 32 bits
  int bins;
  int columns;      // as many as bins, or as bands
  int firstBin;     // the one in column 0; the others follow in a circle
  int nyquistBin;   // or -1
  double edgeGain;  // on the amplitude of bin 0 and nyquistBin
  Readout<double> readout;
  Steps<double> steps;
  const BandRange* bands;  // or null
  const void* weights;

  template <class Real>
  CUDADSP_HOST_DEVICE void read(std::int64_t row, int column) const {
    const Real* spectrum = static_cast<const Real*>(spectra) + 2 * row * bins;
    Real* target = static_cast<Real*>(output);
    const std::int64_t item = row * columns + column;
    if (bands != nullptr) {
      target[item] =
          steps.as<Real>().levelOfBand(readout.as<Real>(), bandSum(spectrum, bands[column]));
      return;
    }
    const std::int64_t bin = column + firstBin - (column + firstBin < bins ? 0 : bins);
    const Real gain = bin == 0 || bin == nyquistBin ? static_cast<Real>(edgeGain) : 1;
    const Real real = spectrum[2 * bin] * gain;
    const Real imaginary = spectrum[2 * bin + 1] * gain;
    if (readout.form == BinForm::Complex) {
      target[2 * item] = real;
      target[2 * item + 1] = imaginary;
    } else if (readout.form == BinForm::Magnitude) {
      target[item] = magnitudeOf(real, imaginary);
    } else {
      target[item] = readout.as<Real>().ofPower(powerOf(real, imaginary));
    }
  }

 private:
  // In double, because a band of a long transform has too many bins for a sum in float.
  template <class Real>
  CUDADSP_HOST_DEVICE Real bandSum(const Real* spectrum, const BandRange& band) const {
    const Real* weight = static_cast<const Real*>(weights) + band.firstWeight;
    const Real* bin = spectrum + 2 * std::int64_t{band.firstBin};
    const Steps<Real> own = steps.as<Real>();
    double sum = 0;
    for (std::int64_t i = 0; i < band.bins; ++i) {
      const Real power = powerOf(bin[2 * i], bin[2 * i + 1]);
      sum += weight[i] * (own.magnitudes ? own.magnitudeOfBin(power) : power);
    }
    return static_cast<Real>(sum);
  }
};

template <class Real>
struct ReadBins : BinPass {
  static constexpr const char* kAction = "read out bins";

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& /*counts*/) const {
    const auto index = static_cast<unsigned>(item);
    read<Real>(index / columns, static_cast<int>(index % columns));
  }
};

// Makes one frame of each group of `groupFrames` frames of powers. The first group may have begun
// in an earlier pass, and the last may end in a later one.
struct AveragePass {
  static constexpr const char* kAction = "average frames";
  const void* powers;  // a frame for each bundle
  void* output;
  Precision precision;
  std::int64_t frames;
  std::int64_t columns;
  std::int64_t groupFrames;
  std::int64_t heldFrames;  // those in `held`
  int bundleFrames;         // whose powers come combined; it divides the two counts above
  bool maximum;
  bool closes;  // the run ends here, so a partial group is written too
  const double* held;
  double* nextHeld;
  Readout<double> readout;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t groups() const {
    return (heldFrames + frames + groupFrames - 1) / groupFrames;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE double combine(double a, double b) const {
    if (!maximum) return a + b;
    return b > a || std::isnan(b) ? b : a;
  }

  // Combines every `step`th of the group's bundles, from the one numbered `offset`.
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE double part(std::int64_t group, std::int64_t column, int offset,
                                                int step) const {
    const std::int64_t first = group == 0 ? 0 : (group * groupFrames - heldFrames) / bundleFrames;
    const std::int64_t end = (endOf(group) + bundleFrames - 1) / bundleFrames;
    double result = 0;
#pragma unroll 8
    for (std::int64_t frame = first + offset; frame < end; frame += step) {
      result = combine(result, static_cast<const Real*>(powers)[frame * columns + column]);
    }
    return result;
  }

  template <class Real>
  CUDADSP_HOST_DEVICE void finish(std::int64_t group, std::int64_t column, double result) const {
    if (group == 0 && heldFrames > 0) result = combine(held[column], result);
    const std::int64_t count = endOf(group) + heldFrames - group * groupFrames;
    if (count < groupFrames && !closes) {
      nextHeld[column] = result;
      return;
    }
    const auto power = static_cast<Real>(maximum ? result : result / static_cast<double>(count));
    static_cast<Real*>(output)[group * columns + column] = readout.as<Real>().ofPower(power);
  }

 private:
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t endOf(std::int64_t group) const {
    const std::int64_t end = (group + 1) * groupFrames - heldFrames;
    return end < frames ? end : frames;
  }
};

struct LevelSums {
  double power;
  double phase;
};

// Adds frames of complex bins to a meter's sums.
template <class Real>
struct AddLevels {
  static constexpr const char* kAction = "measure levels";

  const Real* spectra;
  std::int64_t frames;
  std::int64_t columns;  // of `sums`
  int mixed;             // a frame is this many rows of `columns`, and their mean is measured
  bool phases;
  bool begins;  // the sums start from zero
  LevelSums* sums;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t column, Tally& /*counts*/) const {
    const Real* bin = spectra + 2 * column;
    LevelSums sum = begins ? LevelSums{} : sums[column];
    for (std::int64_t frame = 0; frame < frames; ++frame) {
      double real = 0;
      double imaginary = 0;
      for (int row = 0; row < mixed; ++row, bin += 2 * columns) {
        real += bin[0];
        imaginary += bin[1];
      }
      sum.power += powerOf(real, imaginary) / (static_cast<double>(mixed) * mixed);
      if (phases) sum.phase += std::atan2(static_cast<Real>(imaginary), static_cast<Real>(real));
    }
    sums[column] = sum;
  }
};

}  // namespace cudadsp::kernels::stft
