#include "gpucore/design/iir_design.h"

#include <cmath>

#include "gpucore/design/cookbook.h"
#include "gpucore/design/prototypes.h"

namespace cudadsp {
namespace {

using AnalogSections = std::vector<AnalogSection>;

const char* nameOf(FilterType type) { return kFilterTypeNames.at(static_cast<std::size_t>(type)); }

Quadratic conjugatePair(WideComplex root) { return {std::norm(root), -2 * root.real(), 1}; }

// A low-pass or high-pass section.
AnalogSection edgeSection(const Prototype::Stage& stage, Wide edge, bool highpass) {
  const Wide zero = stage.inverseZero * stage.inverseZero;
  const WideComplex pole = highpass ? edge / stage.pole : edge * stage.pole;
  if (!stage.isPair()) return {highpass ? Quadratic{0, 1} : Quadratic{1}, {-pole.real(), 1}};
  return {highpass ? Quadratic{zero * edge * edge, 0, 1} : Quadratic{edge * edge, 0, zero},
          conjugatePair(pole)};
}

// A pair of poles becomes a section below the band's centre and one above it, each with the zeros
// on its own side.
void addBandSections(AnalogSections& sections, const Prototype::Stage& stage, Wide low, Wide high,
                     bool stop) {
  const Wide centre2 = low * high;
  const Wide halfWidth = (high - low) / 2;
  const WideComplex half = stop ? halfWidth / stage.pole : halfWidth * stage.pole;
  if (!stage.isPair()) {
    sections.push_back(
        {stop ? Quadratic{centre2, 0, 1} : Quadratic{0, 1, 0}, {centre2, -2 * half.real(), 1}});
    return;
  }
  // The larger root of s^2 - 2 half s + centre2. The smaller would cancel, so it is divided out.
  const WideComplex upper = half * (1.0L + std::sqrt(1.0L - centre2 / (half * half)));
  // The lower zero's frequency, from the same equation; the upper one is centre2 over it.
  const Wide centre = std::sqrt(centre2);
  const Wide v = stage.inverseZero;
  const Wide zero = stop ? centre2 / (halfWidth * v + std::hypot(halfWidth * v, centre))
                         : centre2 * v / (halfWidth + std::hypot(halfWidth, centre * v));
  sections.push_back({{zero * zero, 0, 1}, conjugatePair(centre2 / upper)});
  sections.push_back({{centre2 * centre2, 0, zero * zero}, conjugatePair(upper)});
}

Sos designFamily(const IirDesign& design, double rate) {
  const Wide low = warp(Wide{design.cutoff} / rate);
  const Wide high = isBand(design.type) ? warp(Wide{design.cutoffHigh} / rate) : low;
  const Prototype prototype = prototypeOf(design);
  AnalogSections sections;
  for (const Prototype::Stage& stage : prototype.stages) {
    if (isBand(design.type)) {
      addBandSections(sections, stage, low, high, design.type == FilterType::Bandstop);
    } else {
      sections.push_back(edgeSection(stage, low, design.type == FilterType::Highpass));
    }
  }

  // Each section has unit gain where the prototype's 0 Hz has gone, so no gain can underflow. A
  // band-stop has two such places, and the one further from its poles is the better defined.
  const bool atNyquist = design.type == FilterType::Highpass ||
                         (design.type == FilterType::Bandstop && low * high < 1);
  const Wide anchor = design.type == FilterType::Bandpass ? std::sqrt(low * high)
                      : atNyquist                         ? warp(0.5L)
                                                          : 0;
  for (AnalogSection& section : sections) {
    section.numerator = section.numerator * (1 / std::abs(section.at(anchor)));
  }
  sections.front().numerator = sections.front().numerator * prototype.dcGain;
  return toDigital(sections, anchor);
}

double qOf(const IirDesign& design) {
  if (design.q > 0) return design.q;
  return design.type == FilterType::Notch ? kNotchQ : kFlatQ;
}

// iirnotch's Q is the centre over the digital bandwidth, and the cookbook's over the analog one.
Biquad designNotch(const IirDesign& design, double rate) {
  const double bandwidth = design.cutoff / qOf(design);
  if (bandwidth >= rate / 2) {
    throw SettingError("the notch's width, cutoff / q, must be below the Nyquist frequency, ",
                       rate / 2, " Hz");
  }
  const Wide omega = warp(Wide{design.cutoff} / rate);
  const Wide q = omega / (1 + omega * omega) / warp(Wide{bandwidth} / rate);
  return designCookbook({CookbookShape::Notch, design.cutoff, 0, static_cast<double>(q)}, rate);
}

Sos designChecked(const IirDesign& design, double rate) {
  if (hasFamily(design.type)) return designFamily(design, rate);
  if (design.type == FilterType::Notch) return {designNotch(design, rate)};
  const CookbookShape shape = design.type == FilterType::Peak       ? CookbookShape::Peak
                              : design.type == FilterType::Lowshelf ? CookbookShape::Lowshelf
                                                                    : CookbookShape::Highshelf;
  return {designCookbook({shape, design.cutoff, design.gain, qOf(design)}, rate)};
}

std::string describe(const IirDesign& design) {
  std::string text = concat("type=", nameOf(design.type), " cutoff=", design.cutoff);
  if (isBand(design.type)) text += concat(" cutoff-high=", design.cutoffHigh);
  if (!hasFamily(design.type)) return concat(text, " q=", qOf(design));
  return concat(text, " design=", kIirFamilyNames.at(static_cast<std::size_t>(design.family)),
                " order=", design.order);
}

void requireBelowNyquist(std::string_view setting, double frequency, double rate) {
  if (frequency < rate / 2) return;
  throw SettingError(setting, "=", frequency, ": must be below the Nyquist frequency, ", rate / 2,
                     " Hz at a rate of ", rate);
}

}  // namespace

void IirDesign::validate() const {
  if (type == FilterType::None) return;
  if (!(cutoff > 0)) {
    throw SettingError("cutoff=", cutoff, ": type=", nameOf(type), " needs one above 0 Hz");
  }
  if (isBand(type) && !(cutoffHigh > cutoff)) {
    throw SettingError("cutoff-high=", cutoffHigh, ": type=", nameOf(type),
                       " needs one above cutoff=", cutoff);
  }
  if (!hasFamily(type)) {
    kQRange.require("q", q);
    if (type != FilterType::Notch) kGainRange.require("gain", gain);
    return;
  }
  kIirOrderRange.require("order", order);
  const bool elliptic = family == IirFamily::Elliptic;
  if (elliptic || family == IirFamily::Chebyshev1) kRippleRange.require("ripple", ripple);
  if (elliptic || family == IirFamily::Chebyshev2) {
    kAttenuationRange.require("attenuation", attenuation);
  }
  if (elliptic && attenuation <= ripple) {
    throw SettingError("attenuation=", attenuation, ": must be above ripple=", ripple);
  }
}

Sos designIir(const IirDesign& design, double rate) {
  design.validate();
  if (design.type == FilterType::None) return {};
  requireBelowNyquist("cutoff", design.cutoff, rate);
  if (isBand(design.type)) requireBelowNyquist("cutoff-high", design.cutoffHigh, rate);
  try {
    return designChecked(design, rate);
  } catch (const SettingError& error) {
    throw SettingError(describe(design), " at a rate of ", rate, ": ", error.what());
  }
}

}  // namespace cudadsp
