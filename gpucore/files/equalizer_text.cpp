#include "gpucore/files/equalizer_text.h"

#include <array>
#include <cmath>
#include <filesystem>

#include "gpucore/design/iir_design.h"
#include "gpucore/design/transfer_function.h"
#include "gpucore/files/heading.h"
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

constexpr int kMaxIncludeDepth = 8;
constexpr int kMaxIncludes = 64;
constexpr double kDefaultSlope = 0.9;
constexpr double kDecibelsPerSlope = 12;

struct Parameters {
  std::optional<double> frequency, gain, q, octaves, slope;
};

// Reads what follows "Filter:" or "Preamp:".
class Arguments {
 public:
  Arguments(const Document& document, std::string_view text) : document_(document), rest_(text) {}

  double preamp() {
    const double gain = number("dB");
    if (!trimmed(rest_).empty()) refuse(excerpt(trimmed(rest_)), " must not follow the preamp");
    return gain;
  }

  // None for a filter that is off, and several for an IIR filter of a high order.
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

enum class Command : std::uint8_t { Filter, Preamp, Include, Unsupported, AllChannels, FreeText };

// Leaves a command's arguments in `line`.
Command takeCommand(std::string_view& line) {
  std::string_view rest = trimmed(line);
  const std::string_view name = takeWhile(rest, isLetter);
  takeAll(rest, "0123456789 \t");
  if (!takeWord(rest, ":")) return Command::FreeText;
  if (isOneOf(name, {"Filter", "Preamp"})) {
    line = rest;
    return sameWord(name, "Filter") ? Command::Filter : Command::Preamp;
  }
  if (sameWord(name, "Include")) return Command::Include;
  if (isOneOf(name, {"Channel", "Device"}) && sameWord(trimmed(rest), "all")) {
    return Command::AllChannels;
  }
  return isOneOf(name,
                 {"Channel", "GraphicEQ", "Copy", "Delay", "Convolution", "If", "ElseIf", "Else",
                  "EndIf", "Eval", "Device", "Stage", "VSTPlugin", "LoudnessCorrection"})
             ? Command::Unsupported
             : Command::FreeText;
}

// REW's notes may say anything, but a misspelt command or a row of coefficients is not one.
bool mayBeNote(std::string_view line) {
  const auto holds = [line](auto word) { return findWord(line, word) != std::string_view::npos; };
  std::string_view rest = line;
  const bool preamp = (takeWord(rest, "Pre") || takeWord(rest, "Gain")) && holds("dB");
  const bool numbers = !isTitle(line) && std::ranges::count_if(line, isLetter) < 7 &&
                       std::ranges::count_if(line, [](char c) { return isIn(c, " \t,;"); }) >= 4;
  return takeWord(rest, "Notes") || !(preamp || numbers || (holds("ON ") && holds("Fc")));
}

// The file that an "Include:" line names, with every link resolved.
std::string includedPath(const Document& document, std::string_view line) {
  namespace fs = std::filesystem;
  if (!document.isFile()) document.refuse(line, "only a file may include others: use location");
  std::string_view written = document.lineAsWritten(line);  // "#" may be part of a name
  take(written, findWord(written, "Include"));
  take(written, written.find(':') + 1);
  std::string name(trimmed(written, " \t\""));
  std::ranges::replace(name, '\\', '/');
  try {
    const fs::path folder = fs::canonical(fs::absolute(document.name()).parent_path());
    const bool hasDrive = name.size() > 1 && name[1] == ':';
    const fs::path path = hasDrive ? fs::path() : fs::canonical(folder / name);
    if (std::ranges::mismatch(folder, path).in1 != folder.end()) {
      document.refuse(line, excerpt(name), " lies outside this file's folder: move it there");
    }
    return path;
  } catch (const fs::filesystem_error& error) {
    document.refuse(line, excerpt(name), " cannot be read: ", error.code().message());
  }
}

class Reader {
 public:
  Equalizer equalizer;

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxIncludeDepth
  void read(const Document& document, int depth) {
    bool seenFilter = false;
    bool seenCommand = depth > 0 && trimmed(document.contents()).empty();
    // A command line has no easy way to write the end of a line.
    const std::string_view ends = document.isFile() ? "\n" : "\n;";
    for (std::string_view rest = document.contents(); takeAll(rest, ends), !rest.empty();) {
      const std::string_view whole = trimmed(takeUntil(rest, ends));
      std::string_view line = whole;
      const Command command = takeCommand(line);
      seenCommand |= command != Command::FreeText && (depth > 0 || command != Command::AllChannels);
      if (command == Command::Filter) {
        seenFilter = true;
        addFilter(document, whole, line);
      } else if (command == Command::Preamp) {
        equalizer.preamp += Arguments(document, line).preamp();
        if (std::abs(equalizer.preamp) > kGainRange.highest) {
          document.refuse(line, "the preamp lies beyond ", kGainRange.highest, " dB");
        }
      } else if (command == Command::Include) {
        if (depth == kMaxIncludeDepth || ++includes_ > kMaxIncludes) {
          document.refuse(line, "the limit is ", kMaxIncludes, " included files, ",
                          kMaxIncludeDepth, " deep: does a file include itself?");
        }
        read(Document::ofFile(includedPath(document, line), kMaxFilterBytes), depth + 1);
      } else if (command == Command::Unsupported) {
        document.refuse(line, excerpt(line), " would change the result, and is not supported: ",
                        "only Preamp, Filter and Include lines are, for all channels alike");
      } else if (command == Command::FreeText && !line.empty() &&
                 (seenFilter || !mayBeNote(line))) {
        document.refuse(line, excerpt(line), R"( is not a "Filter:" or "Preamp:" line)");
      }
    }
    if (!seenCommand) document.refuse({}, R"(holds no "Filter:" or "Preamp:" line)");
  }

 private:
  void addFilter(const Document& document, std::string_view line, std::string_view arguments) {
    auto bands = Arguments(document, arguments).bands();
    for (Equalizer::Band& band : bands) {
      band.place = concat(document.placeOf(line), ": ", excerpt(line));
      equalizer.bands.push_back(std::move(band));
    }
    if (equalizer.bands.size() > kMaxSections) {
      document.refuse(line, "the limit is ", kMaxSections, " filters");
    }
  }

  int includes_ = 0;
};

// What is left of a band that is not below Nyquist.
std::optional<double> flatGain(const Equalizer::Band& band, double rate) {
  const auto* const filter = std::get_if<CookbookFilter>(&band.filter);
  if (filter == nullptr || filter->frequency < rate / 2) return std::nullopt;
  return gainAtDc(*filter);
}

Biquad sectionOf(const Equalizer::Band& band, double rate) {
  if (const auto* const given = std::get_if<Biquad>(&band.filter)) return *given;
  const double gain = flatGain(band, rate).value_or(0);
  return gain > 0 ? Biquad{.b0 = gain}
                  : designCookbook(std::get<CookbookFilter>(band.filter), rate);
}

}  // namespace

std::string Equalizer::warningAt(double rate) const {
  std::string warning;
  for (const Band& band : bands) {
    const std::optional<double> gain = flatGain(band, rate);
    if (!gain) continue;
    warning += concat(warning.empty() ? "" : "; ", band.place,
                      " is not below the Nyquist frequency, ", rate / 2, " Hz, and ",
                      *gain == 1 ? "has no effect" : concat("becomes a gain of ", *gain));
  }
  return warning;
}

Sos Equalizer::at(double rate) const {
  Sos sos;
  for (const Band& band : bands) {
    try {
      sos.push_back(sectionOf(band, rate));
    } catch (const SettingError& error) {
      throw SettingError(band.place, ": ", error.what());
    }
  }
  if (sos.empty()) sos.emplace_back();
  const double factor = std::pow(10, preamp / 20);
  for (double* b : {&sos.front().b0, &sos.front().b1, &sos.front().b2}) *b *= factor;
  return sos;
}

bool isEqualizer(const Document& document) {
  // "Filter: low-pass" and "Channel: left" may be titles above coefficients.
  bool otherCommand = false;
  bool coefficients = false;
  for (std::string_view rest = document.contents(); !document.isNpy() && !rest.empty();) {
    std::string_view line = trimmed(takeLine(rest));
    coefficients |= startsWithOneOf(line, "0123456789+-.[") || findWord(line, "biquad") == 0;
    const Command command = takeCommand(line);
    if (command == Command::Preamp) return true;
    if (command == Command::Filter && (takeWord(line, "ON") || takeWord(line, "OFF")) &&
        (line.empty() || !isLetter(line.front()))) {
      return true;
    }
    otherCommand |= command == Command::Unsupported || command == Command::Include;
  }
  return otherCommand && !coefficients;
}

Equalizer readEqualizer(const Document& document) {
  Reader reader;
  reader.read(document, 0);
  return std::move(reader.equalizer);
}

}  // namespace cudadsp::files
