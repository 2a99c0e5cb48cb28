#include "plugins/elements/sos/properties.h"

#include <algorithm>
#include <array>
#include <string>

namespace cudadsp::gst {
namespace {

using enum Change;
constexpr IirDesign kDefault;

constexpr ChoiceProperty<FilterType> kType{
    "type", "The kind of filter to design", "SosFilterType", kFilterTypeNames, kDefault.type, Live};
constexpr ChoiceProperty<IirFamily> kDesign{
    "design",        "The family of a low-pass, high-pass, band-pass or band-stop filter",
    "IirFamily",     kIirFamilyNames,
    kDefault.family, Live};
constexpr IntProperty kOrder{"order",        "Of the design; a band has twice as many poles",
                             "poles",        kIirOrderRange,
                             kDefault.order, Live};
constexpr RealProperty kCutoff{"cutoff",
                               "The edge, the lower edge of a band, or the centre",
                               "Hz",
                               kCutoffRange,
                               kDefault.cutoff,
                               Live};
constexpr RealProperty kCutoffHigh{"cutoff-high", "The upper edge of a band", "Hz",
                                   kCutoffRange,  kDefault.cutoffHigh,        Live};
constexpr RealProperty kRipple{
    "ripple", "In the passband of chebyshev1 and elliptic", "dB", kRippleRange, kDefault.ripple,
    Live};
constexpr RealProperty kAttenuation{"attenuation",
                                    "In the stopband of chebyshev2 and elliptic",
                                    "dB",
                                    kAttenuationRange,
                                    kDefault.attenuation,
                                    Live};
constexpr RealProperty kQ{
    "q",        "Of a notch, peak or shelf; 0 means 30 for a notch, and otherwise 0.7071",
    "ratio",    kQRange,
    kDefault.q, Live};
constexpr RealProperty kGain{"gain", "Of a peak or shelf", "dB", kGainRange, kDefault.gain, Live};

constexpr TextProperty kSos{"sos", "Sections as SciPy has them: \"b0 b1 b2 a0 a1 a2; ...\"", Live};
constexpr TextProperty kLocation{"location", "A file of sections or of Equalizer APO text", Live};
constexpr TextProperty kEq{"eq", "Lines of Equalizer APO text", Live};

constexpr std::array kDesignNames{kType.name,        kDesign.name,     kOrder.name,
                                  kCutoff.name,      kCutoffHigh.name, kRipple.name,
                                  kAttenuation.name, kQ.name,          kGain.name};
constexpr std::array kTextNames{kSos.name, kLocation.name, kEq.name};

std::uint64_t lastChangeOf(std::span<const char* const> names, const Settings& settings) {
  std::uint64_t last = 0;
  for (const char* name : names) last = std::max(last, settings.setOrder(name));
  return last;
}

std::vector<Source> givenSources(const Settings& settings) {
  std::vector<Source> given;
  if (settings[kType] != FilterType::None) {
    given.push_back({kType.name, lastChangeOf(kDesignNames, settings)});
  }
  for (const TextProperty& text : {kSos, kLocation, kEq}) {
    if (!settings[text].empty()) given.push_back(settings.source(text));
  }
  return given;
}

}  // namespace

std::vector<Property> coefficientProperties() {
  return {kType,        kDesign, kOrder, kCutoff, kCutoffHigh, kRipple,
          kAttenuation, kQ,      kGain,  kSos,    kLocation,   kEq};
}

bool isCoefficientProperty(std::string_view name) {
  return std::find(kDesignNames.begin(), kDesignNames.end(), name) != kDesignNames.end() ||
         std::find(kTextNames.begin(), kTextNames.end(), name) != kTextNames.end();
}

std::uint64_t lastCoefficientChange(const Settings& settings) {
  return std::max(lastChangeOf(kDesignNames, settings), lastChangeOf(kTextNames, settings));
}

void requireOneSource(const Settings& settings, std::uint64_t since) {
  std::vector<Source> given = givenSources(settings);
  std::erase_if(given, [&](const Source& source) { return source.setOrder <= since; });
  if (given.size() < 2) return;
  throw SettingError(
      given[0].name, " and ", given[1].name,
      " are both set: the coefficients must come from only one source of type, sos, ",
      "location and eq");
}

IdleRules coefficientRules(const Settings& settings) {
  using enum FilterType;
  using enum IirFamily;
  const FilterType type = settings[kType];
  const IirFamily family = settings[kDesign];
  const std::string withType = concat("with type=", nameIn(kFilterTypeNames, type));
  const std::vector<Property> all{kDesign, kOrder,       kCutoff, kCutoffHigh,
                                  kRipple, kAttenuation, kQ,      kGain};
  return {{all, givenSources(settings).empty(), "with type=none: the signal passes unfiltered"},
          {all, type == None, "on the sections of sos, location or eq"},
          {{kDesign, kOrder, kRipple, kAttenuation}, !hasFamily(type), withType},
          {{kCutoffHigh}, !isBand(type), withType},
          {{kQ}, hasFamily(type), withType},
          {{kGain}, hasFamily(type) || type == Notch, withType},
          {{kRipple},
           family != Chebyshev1 && family != Elliptic,
           "without design=chebyshev1 or elliptic"},
          {{kAttenuation},
           family != Chebyshev2 && family != Elliptic,
           "without design=chebyshev2 or elliptic"}};
}

SosSource latestSource(const Settings& settings) {
  const std::string_view name = lastSet(givenSources(settings));
  if (name.empty()) return {};
  if (name == kSos.name) return SosSource::fromSosText(settings[kSos]);
  if (name == kLocation.name) return SosSource::fromFile(settings[kLocation]);
  if (name == kEq.name) return SosSource::fromEqText(settings[kEq]);
  return SosSource::fromDesign({.type = settings[kType],
                                .family = settings[kDesign],
                                .order = settings[kOrder],
                                .cutoff = settings[kCutoff],
                                .cutoffHigh = settings[kCutoffHigh],
                                .ripple = settings[kRipple],
                                .attenuation = settings[kAttenuation],
                                .q = settings[kQ],
                                .gain = settings[kGain]});
}

}  // namespace cudadsp::gst
