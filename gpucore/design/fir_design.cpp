#include "gpucore/design/fir_design.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gpucore/design/window.h"

namespace cudadsp {
namespace {

using std::numbers::pi;

// In cycles a sample.
struct Passband {
  double low;
  double high;
};

double kaiserBeta(double attenuation) {
  if (attenuation > 50) return 0.1102 * (attenuation - 8.7);
  const double excess = std::max(attenuation - 21, 0.0);
  return 0.5842 * std::pow(excess, 0.4) + 0.07886 * excess;
}

double idealLowpass(double edge, double time) {
  return time == 0 ? 2 * edge : std::sin(2 * pi * edge * time) / (pi * time);
}

// Scaled to a gain of 1 in the first band: at 0 Hz or Nyquist if it holds one, else in its middle.
std::vector<double> windowedSinc(const std::vector<Passband>& bands, int length, double beta) {
  const Passband first = bands.front();
  double reference = (first.low + first.high) / 2;
  if (first.high == 0.5) reference = 0.5;
  if (first.low == 0) reference = 0;

  std::vector<double> taps = symmetricKaiserWindow(length, beta);
  double gain = 0;
  for (int i = 0; i < length; ++i) {
    const double time = i - (length - 1) / 2.0;
    double ideal = 0;
    for (const Passband& band : bands) {
      ideal += idealLowpass(band.high, time) - idealLowpass(band.low, time);
    }
    taps[i] *= ideal;
    gain += taps[i] * std::cos(2 * pi * reference * time);
  }
  for (double& tap : taps) tap /= gain;
  return taps;
}

std::vector<Passband> passbandsOf(const FirDesign& design, double rate, double top) {
  const double low = design.cutoff / rate;
  const double high = design.cutoffHigh / rate;
  if (design.type == FilterType::Lowpass) return {{0, low}};
  if (design.type == FilterType::Highpass) return {{low, top / rate}};
  if (design.type == FilterType::Bandpass) return {{low, high}};
  return {{0, low}, {high, top / rate}};
}

int lengthFor(double attenuation, double transition, double rate) {
  const double length = std::ceil((attenuation - 7.95) / 2.285 / (2 * pi * transition / rate) + 1);
  if (length >= kMaxTaps) {
    throw SettingError("transition=", transition, ": for ", attenuation, " dB at ", rate,
                       " Hz it needs ", length, " taps; the limit is ", kMaxTaps);
  }
  return static_cast<int>(length) | 1;
}

}  // namespace

void FirDesign::validate() const {
  kCutoffRange.require("transition", transition);
  if (attenuation) kFirAttenuationRange.require("attenuation", *attenuation);
  if (type == FilterType::None) return;
  const char* name = kFilterTypeNames.at(static_cast<std::size_t>(type));
  if (type > FilterType::Bandstop) {
    throw SettingError("type=", name, ": must be lowpass, highpass, bandpass or bandstop");
  }
  kCutoffRange.require("cutoff", cutoff);
  if (cutoff == 0) throw SettingError("cutoff=0: must be above 0 for type=", name);
  if (!isBand(type)) return;
  kCutoffRange.require("cutoff-high", cutoffHigh);
  if (cutoffHigh <= cutoff) {
    throw SettingError("cutoff-high=", cutoffHigh, ": must be above cutoff=", cutoff,
                       " for type=", name);
  }
}

DesignedFir designFir(const FirDesign& design, double rate, double bandLimit) {
  design.validate();
  const bool band = isBand(design.type);
  const double lastEdge = band ? design.cutoffHigh : design.cutoff;
  const std::string lastSetting = concat(band ? "cutoff-high=" : "cutoff=", lastEdge);
  const double nyquist = rate / 2;
  if (lastEdge >= nyquist) {
    throw SettingError(lastSetting, ": must be below the Nyquist frequency, ", nyquist, " Hz");
  }
  const double narrowest = band ? std::min(design.cutoff, lastEdge - design.cutoff) : design.cutoff;
  const double transition =
      design.transition > 0 ? design.transition : std::min(narrowest / 5, nyquist - lastEdge);
  const double attenuation = design.attenuation.value_or(kDefaultFirAttenuation);
  const int length = lengthFor(attenuation, transition, rate);

  const std::vector<Passband> bands =
      passbandsOf(design, rate, lastEdge < bandLimit ? bandLimit : nyquist);
  DesignedFir result{windowedSinc(bands, length, kaiserBeta(attenuation))};
  if (bands.back().high > bandLimit / rate) {
    result.warnings.push_back(concat(lastSetting, " passes frequencies above ", bandLimit,
                                     " Hz, half the lower rate: they alias, or are images"));
  }
  if (transition > 2 * design.cutoff || (band && transition > lastEdge - design.cutoff)) {
    result.warnings.push_back(concat("transition=", transition,
                                     " is too wide for the narrowest band to reach its level"));
  }
  return result;
}

std::vector<double> designResamplingFilter(int factor) {
  constexpr int kLobesEachSide = 10;
  constexpr double kBeta = 5;
  return windowedSinc({{0, 0.5 / factor}}, 2 * kLobesEachSide * factor + 1, kBeta);
}

DesignedFir designAntiAliasingFilter(const FirDesign& design, double rate, double bandLimit) {
  design.validate();
  const double transition =
      design.transition > 0 ? std::min(design.transition, bandLimit) : bandLimit / 10;
  // Kaiser's estimates fall short at the stopband's edge, and more so the deeper it is.
  const double attenuation =
      1.06 * std::max(design.attenuation.value_or(kDefaultFirAttenuation), 30.0) + 3;
  DesignedFir result{windowedSinc({{0, (bandLimit - transition / 2) / rate}},
                                  lengthFor(attenuation, transition, rate),
                                  kaiserBeta(attenuation))};
  if (design.transition > bandLimit) {
    result.warnings.push_back(concat("transition=", design.transition, " is cut to ", bandLimit,
                                     " Hz, half the lower rate"));
  }
  return result;
}

std::vector<double> designBankPrototype(int channels, int tapsPerChannel, int width) {
  constexpr double kAttenuation = 80;
  const std::int64_t length = std::int64_t{channels} * tapsPerChannel;
  if (length > kMaxTaps) {
    throw SettingError("taps-per-channel=", tapsPerChannel, ": with channels=", channels,
                       " that makes ", length, " taps; the limit is ", kMaxTaps);
  }
  return windowedSinc({{0, 0.5 * width / channels}}, static_cast<int>(length),
                      kaiserBeta(kAttenuation));
}

}  // namespace cudadsp
