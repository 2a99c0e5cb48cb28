// What speech front ends and detrending do around a transform, and its arithmetic, for both
// backends. In order: pre-emphasis of the signal, the mean's removal, the energy, pre-emphasis of
// the slice, the window and the transform, the bands, their logarithm, the cepstrum.
#pragma once

#include <cstdint>

#include "kernels/framing/slices.h"
#include "kernels/stft/readout.h"

namespace cudadsp::kernels::stft {

enum class Emphasis : std::uint8_t {
  None,
  OfSignal,  // before the signal is padded; a zero lies before its first sample
  OfSlice,   // the first sample stands for the one before it
};

// Before the window. Pre-emphasis and the energy are for real signals.
struct FrameSteps {
  bool detrend = false;
  bool energy = false;  // its logarithm takes the place of the first cepstral coefficient
  Emphasis emphasis = Emphasis::None;
  // The samples of a slice that count for its mean and its energy: those under the window.
  int spanFirst = 0;
  int spanSize = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool any() const {
    return detrend || energy || emphasis != Emphasis::None;
  }
};

template <class Real>
struct Steps : FrameSteps {
  bool magnitudes = false;  // bands are sums of magnitudes, not of powers
  Real leak = 0;            // 1 less the coefficient of pre-emphasis
  Real energyGain = 1;
  Real powerOffset = 0;  // added to a bin's power before the root is taken
  Real logOffset = 0;    // added to a band before its logarithm is taken

  template <class Other>
  [[nodiscard]] CUDADSP_HOST_DEVICE Steps<Other> as() const {
    return {*this,
            magnitudes,
            static_cast<Other>(leak),
            static_cast<Other>(energyGain),
            static_cast<Other>(powerOffset),
            static_cast<Other>(logOffset)};
  }

  // In this form the coefficient's rounding stays small beside what is left of a low tone.
  [[nodiscard]] CUDADSP_HOST_DEVICE Real emphasized(Real sample, Real before) const {
    return (sample - before) + leak * before;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real magnitudeOfBin(Real power) const {
    return quickSqrt(power + powerOffset);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real levelOfBand(const Readout<Real>& readout, Real sum) const {
    if (readout.form != BinForm::Logarithm) return sum;
    // Kaldi's sums are near 2^36, where a float's log2 alone would use up most of the accuracy.
    sum += logOffset;
    const bool large = sum > Real{0x1p16};
    const Real octaves = quickLog2(large ? sum * Real{0x1p-32} : sum);
    return atLeast(readout.perOctave * octaves + (large ? 32 * readout.perOctave : 0),
                   readout.floor);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real levelOfEnergy(const Readout<Real>& readout,
                                                       Real squares) const {
    return levelOfBand(readout, energyGain * squares);
  }
};

// As SignalView::locate, for the sample that pre-emphasis of the signal takes from that one.
CUDADSP_HOST_DEVICE std::int64_t locateBefore(const framing::SignalView& signal,
                                              std::int64_t position, int lane) {
  const std::int64_t source = signal.sourceOf(position);
  return source <= 0 ? framing::SignalView::kPadding : signal.locate(source - 1, lane);
}

// `basis` is [band][coefficient].
template <class Sum, class Real>
CUDADSP_HOST_DEVICE Real cepstralCoefficient(const Real* levels, int bands, const Real* basis,
                                             int coefficients, int coefficient) {
  Sum sum = 0;
  basis += coefficient;
  for (int band = 0; band < bands; ++band, basis += coefficients) sum += Sum{levels[band]} * *basis;
  return static_cast<Real>(sum);
}

}  // namespace cudadsp::kernels::stft
