#include "gpucore/files/equalizer_arguments.h"

#include <array>
#include <cmath>

#include "gpucore/design/iir_design.h"
#include "gpucore/design/transfer_function.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

struct BandType {
  std::string_view name;
  CookbookShape shape;
  double defaultQ = 0;  // 0 where there is none
  bool givesCorner = false;
};

using enum CookbookShape;
constexpr std::array kBandTypes{
    BandType{"PK", Peak},
    BandType{"PEQ", Peak},
    BandType{"Modal", Peak},
    BandType{"LP", Lowpass, kFlatQ},
    BandType{"LPQ", Lowpass, kFlatQ},
    BandType{"HP", Highpass, kFlatQ},
    BandType{"HPQ", Highpass, kFlatQ},
    BandType{"LP1", FirstOrderLowpass, kFlatQ},
    BandType{"HP1", FirstOrderHighpass, kFlatQ},
    BandType{"BP", Bandpass, kFlatQ},
    BandType{"NO", Notch, kNotchQ},
    BandType{"AP", Allpass},
    BandType{"LS", Lowshelf, 0, true},
    BandType{"HS", Highshelf, 0, true},
    BandType{"LSC", Lowshelf},
    BandType{"HSC", Highshelf},
};

constexpr double kDefaultSlope = 0.9;
constexpr double kDecibelsPerSlope = 12;

struct Parameters {
  std::optional<double> frequency, gain, q, octaves, slope;
};

class Arguments {
 public:
  Arguments(const Document& document, std::string_view text) : document_(document), rest_(text) {}

  double preamp() {
    const double gain = number("dB");
    if (!trimmed(rest_).empty()) refuse(excerpt(trimmed(rest_)), " must not follow the preamp");
    return gain;
  }

  Equalizer::Delay delay() {
    const double length = number();
    const std::string_view unit = word();
    if (length < 0) refuse("a delay cannot be negative: delay the other channels instead");
    if (!isOneOf(unit, {"ms", "samples"}) || !trimmed(rest_).empty()) {
      refuse(R"(a delay must be in ms or samples, as in "Delay: 1.5 ms")");
    }
    return {length, sameWord(unit, "ms")};
  }

  ChannelSelection channels() {
    constexpr std::string_view kSeparators = " \t,";
    ChannelSelection selection{.all = false};
    if (trimmed(rest_, kSeparators).empty()) refuse("names no channel");
    while (takeAll(rest_, kSeparators), !rest_.empty()) {
      const std::string_view name = takeUntil(rest_, kSeparators);
      const double number = std::ranges::all_of(name, isDigit) ? toNumber(name).value_or(0) : 0;
      if (sameWord(name, "all")) {
        selection.all = true;
      } else if (number >= 1 && number <= kChannelRange.highest) {
        selection.numbers.push_back(static_cast<int>(number));
      } else if (const Speaker* speaker = speakerNamed(name)) {
        selection.speakers.push_back(speaker);
      } else {
        refuse("the channel ", excerpt(name), " is not one of ", speakerNames(),
               ", all, or a number from 1 to ", kChannelRange.highest);
      }
    }
    return selection;
  }

  std::vector<Equalizer::Band> bands() {
    const std::string_view state = word();
    if (isOneOf(state, {"OFF", "None"})) return {};
    if (!sameWord(state, "ON")) refuse("a filter must be ON or OFF, not ", excerpt(state));
    const std::string_view name = word();
    if (sameWord(name, "None")) return {};
    if (sameWord(name, "IIR")) {
      std::vector<Equalizer::Band> sections;
      for (const Biquad& section : coefficients()) sections.push_back({section, {}});
      return sections;
    }
    const auto* const type = std::ranges::find_if(
        kBandTypes, [name](const BandType& known) { return sameWord(known.name, name); });
    if (type == kBandTypes.end()) {
      std::string known;
      for (const BandType& each : kBandTypes) known += concat(" ", each.name);
      refuse("the filter type ", excerpt(name), " is not one of", known, " IIR");
    }
    return {{filterOf(*type, parameters()), {}}};
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    document_.refuse(rest_, cause...);
  }

  std::string_view word() {
    takeAll(rest_, kBlanks);
    return takeUntil(rest_, kBlanks);
  }

  double number(std::string_view unit = "") {
    const double value = document_.number(takeNumeral(rest_));
    takeWord(rest_, unit);
    return value;
  }

  // In hertz, a mark or a space before exactly three digits groups thousands.
  double frequency() {
    std::string_view numeral = takeNumeral(rest_);
    if (takeWord(rest_, "kHz")) return 1000 * document_.number(numeral);
    if (rest_.size() > 1 && rest_[0] == ' ' && isDigit(rest_[1]) && numeral.size() <= 3) {
      numeral = {numeral.data(), numeral.size() + 1 + takeNumeral(rest_).size()};
    }
    takeWord(rest_, "Hz");
    if (numeral.find_first_of("eE") != std::string_view::npos) return document_.number(numeral);
    std::string digits;
    for (std::string_view rest = numeral; !rest.empty();) {
      const std::string_view mark = take(rest, 1);
      const std::string_view group = takeWhile(rest, isDigit);
      const bool groups =
          !digits.empty() && digits != "0" && isIn(mark.front(), "., ") && group.size() == 3;
      digits += concat(groups ? "" : mark, group);
    }
    const std::optional<double> value = toNumber(digits);
    return value && std::isfinite(*value) ? *value : document_.number(numeral);
  }

  Sos coefficients() {
    const double order = takeWord(rest_, "Order") ? number() : 0;
    if (order < 1 || order > kMaxPolynomialOrder || order != std::floor(order) ||
        !takeWord(rest_, "Coefficients")) {
      refuse("IIR needs an Order from 1 to ", kMaxPolynomialOrder, ", and then Coefficients");
    }
    std::vector<double> numbers;
    while (!trimmed(rest_).empty()) numbers.push_back(document_.number(word()));
    const auto each = static_cast<std::size_t>(order) + 1;
    if (numbers.size() != 2 * each) {
      refuse("Order ", order, " needs ", 2 * each, " coefficients, b and then a, not ",
             numbers.size());
    }
    try {
      return toSections(std::span(numbers).first(each), std::span(numbers).last(each));
    } catch (const SettingError& error) {
      refuse(error.what());
    }
  }

  void set(std::optional<double>& parameter, std::string_view name, double value) const {
    if (parameter) refuse(name, " is given twice");
    parameter = value;
  }

  Parameters parameters() {
    Parameters given;
    if (startsWithOneOf(trimmed(rest_), "0123456789"))
      given.slope = number("dB") / kDecibelsPerSlope;
    while (!trimmed(rest_).empty()) {
      if (takeWord(rest_, "Fc")) {
        set(given.frequency, "Fc", frequency());
      } else if (takeWord(rest_, "Gain")) {
        set(given.gain, "Gain", number("dB"));
      } else if (takeWord(rest_, "Q")) {
        set(given.q, "Q", number());
      } else if (takeWord(rest_, "BW")) {
        if (!takeWord(rest_, "Oct")) refuse("a bandwidth must be in octaves, as in \"BW Oct 0.5\"");
        set(given.octaves, "BW Oct", number());
      } else if (takeWord(rest_, "T60")) {  // REW notes the decay from which it chose the Q
        takeWord(rest_, "target");
        number("ms");
      } else {
        refuse("expected Fc, Gain, Q or BW Oct, not ", excerpt(word()));
      }
    }
    return given;
  }

  [[nodiscard]] CookbookFilter filterOf(const BandType& type, const Parameters& given) const {
    const bool shelf = type.shape == Lowshelf || type.shape == Highshelf;
    if (!(given.frequency > 0)) refuse(type.name, " needs an Fc above 0");
    if (!given.gain && (shelf || type.shape == Peak)) refuse(type.name, " needs a Gain");
    if (given.gain && std::abs(*given.gain) > kGainRange.highest) {
      refuse("Gain ", *given.gain, " dB lies beyond ", kGainRange.highest, " dB");
    }
    if (shelf && given.octaves) refuse("a shelf takes a Q or a slope, not BW Oct");
    if (!shelf && given.slope) refuse("only a shelf takes a slope");
    const std::optional<double> other = shelf ? given.slope : given.octaves;
    if ((given.q || other) && type.name.ends_with('1')) refuse(type.name, " takes no width");
    if (given.q && other) refuse("the width is given twice, once as Q");
    const std::optional<double> width = given.q ? given.q : other;
    if (width && *width <= 0) refuse("the Q, bandwidth or slope must be above 0");
    if (!width && !shelf && type.defaultQ == 0) refuse(type.name, " needs a Q or BW Oct");

    CookbookFilter filter{type.shape, given.frequency.value_or(0), given.gain.value_or(0),
                          given.q.value_or(type.defaultQ), given.octaves.value_or(0)};
    if (!shelf) return filter;
    const double slope =
        given.q ? shelfSlope(*given.q, filter.gain) : given.slope.value_or(kDefaultSlope);
    if (!given.q) filter.q = shelfQ(slope, filter.gain);
    if (!std::isfinite(filter.q))
      refuse("the slope is too steep for a Gain of ", filter.gain, " dB");
    if (type.givesCorner && width) {
      const double exponent = std::abs(filter.gain) / (80 * slope);
      filter.frequency *= std::pow(10, type.shape == Lowshelf ? exponent : -exponent);
    }
    return filter;
  }

  const Document& document_;
  std::string_view rest_;
};

}  // namespace

std::vector<Equalizer::Band> readBands(const Document& document, std::string_view text) {
  return Arguments(document, text).bands();
}

double readPreamp(const Document& document, std::string_view text) {
  return Arguments(document, text).preamp();
}

Equalizer::Delay readDelay(const Document& document, std::string_view text) {
  return Arguments(document, text).delay();
}

ChannelSelection readChannels(const Document& document, std::string_view text) {
  return Arguments(document, text).channels();
}

}  // namespace cudadsp::files
