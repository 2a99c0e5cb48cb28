#include "gpucore/design/cookbook.h"

#include <cmath>

#include "gpucore/design/bilinear.h"
#include "gpucore/error.h"

namespace cudadsp {
namespace {

double shelfSpread(double gain) { return std::pow(10, gain / 40) + std::pow(10, -gain / 40); }

// With its frequency at s = j. `width` is 1 / Q.
AnalogSection prototypeOf(CookbookShape shape, Wide width, Wide gain) {
  const Wide a = std::pow(10.0L, gain / 40);
  const Quadratic resonance{1, width, 1};
  const Quadratic early{1, std::sqrt(a) * width, a};
  const Quadratic late{a, std::sqrt(a) * width, 1};
  switch (shape) {
    case CookbookShape::Lowpass:
      return {{1, 0, 0}, resonance};
    case CookbookShape::Highpass:
      return {{0, 0, 1}, resonance};
    case CookbookShape::Bandpass:
      return {{0, width, 0}, resonance};
    case CookbookShape::Notch:
      return {{1, 0, 1}, resonance};
    case CookbookShape::Allpass:
      return {{1, -width, 1}, resonance};
    case CookbookShape::Peak:
      return {{1, width * a, 1}, {1, width / a, 1}};
    case CookbookShape::Lowshelf:
      return {late * a, early};
    case CookbookShape::FirstOrderLowpass:
      return {{1, 0, 0}, {1, 1, 0}};
    case CookbookShape::FirstOrderHighpass:
      return {{0, 1, 0}, {1, 1, 0}};
    case CookbookShape::Highshelf:
      break;
  }
  return {early * a, late};
}

}  // namespace

double shelfQ(double slope, double gain) {
  return 1 / std::sqrt(shelfSpread(gain) * (1 / slope - 1) + 2);
}

double shelfSlope(double q, double gain) { return 1 / ((1 / (q * q) - 2) / shelfSpread(gain) + 1); }

double gainAtDc(const CookbookFilter& filter) {
  const AnalogSection prototype = prototypeOf(filter.shape, 1, filter.gain);
  return static_cast<double>(prototype.numerator.c0 / prototype.denominator.c0);
}

Biquad designCookbook(const CookbookFilter& filter, double rate) {
  if (!(filter.frequency < rate / 2)) {
    throw SettingError(filter.frequency, " Hz must be below the Nyquist frequency, ", rate / 2,
                       " Hz");
  }
  const Wide frequency = Wide{filter.frequency} / rate;
  const Wide angle = 2 * std::numbers::pi_v<Wide> * frequency;
  const Wide width =
      filter.octaves > 0
          ? 2 * std::sinh(std::numbers::ln2_v<Wide> / 2 * filter.octaves * angle / std::sin(angle))
          : 1 / Wide{filter.q};
  AnalogSection section = prototypeOf(filter.shape, width, filter.gain);
  const Wide omega = warp(frequency);
  for (Quadratic* q : {&section.numerator, &section.denominator}) {
    *q = {q->c0 * omega * omega, q->c1 * omega, q->c2};
  }
  // All but a low-pass are anchored at the end that lies further from their poles.
  const bool atDc = filter.shape == CookbookShape::Lowpass || omega > 1;
  return toDigital({section}, atDc ? 0 : warp(0.5L)).front();
}

}  // namespace cudadsp
