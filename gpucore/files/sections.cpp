#include "gpucore/files/sections.h"

#include <array>
#include <cmath>
#include <utility>

#include "gpucore/design/sos_set.h"
#include "gpucore/design/transfer_function.h"
#include "gpucore/files/exports.h"
#include "gpucore/files/heading.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

constexpr std::array<std::string_view, 6> kColumns{"b0", "b1", "b2", "a0", "a1", "a2"};
constexpr std::size_t kA0 = 3;

struct Section {
  std::array<double, kColumns.size()> numbers;
  std::string_view place;
  bool startsChannel = false;
};
using Sections = std::vector<Section>;

constexpr std::string_view kConvert = "convert those with tf2sos, in SciPy or MATLAB";

[[noreturn]] void refuseFive(const Document& document, std::string_view place, std::size_t index,
                             std::string_view more = "") {
  document.refuse(place, "section ", index + 1, " has five numbers, which is ambiguous: some ",
                  "vendors store b0 b1 b2 a1 a2 with SciPy's signs (feedback subtracted), others ",
                  "with a1 and a2 negated (feedback added). Write six: b0 b1 b2 1 a1 a2 for the ",
                  "first reading, or b0 b1 b2 1 -a1 -a2 for the second", more);
}

// Cuts one long row or column into rows of six.
void foldIntoRows(const Document& document, Table& table) {
  const std::size_t count = table.values.size();
  bool sixes = count % kColumns.size() == 0;
  if (count % 5 == 0) {
    // Thirty numbers are five sections or six, and only a0 = 1 throughout settles it.
    for (std::size_t i = kA0; i < count; i += kColumns.size()) sixes &= table.values[i] == 1;
    if (!sixes) refuseFive(document, table.rows.front().place, 0);
  }
  if (!sixes) {
    document.refuse(table.rows.back().place, count, count == 1 ? " number" : " numbers",
                    " cannot be cut into sections of six: section ", count / kColumns.size() + 1,
                    " needs b0 b1 b2 a0 a1 a2");
  }
  std::vector<Table::Row> rows;
  for (std::size_t first = 0; first < count; first += kColumns.size()) {
    rows.push_back({first, kColumns.size(), table.rows[first % table.rows.size()].place});
  }
  table.rows = std::move(rows);
}

// Two rows of six are also the b and a of order 5. Then a starts with 1, and is stable or stands
// under the symmetric b of a classical design.
bool mayBeOrderFive(const Table& table) {
  const std::span values(table.values);
  if (table.rows.size() != 2 || table.rows[1].first != 6 || values.size() != 12) return false;
  const auto b = values.first(6);
  const auto a = values.last(6);
  const bool symmetric = std::equal(b.begin(), b.end(), b.rbegin(), [](double x, double y) {
    return std::abs(std::abs(x) - std::abs(y)) <= 1e-6 * std::abs(x);
  });
  if (b[kA0] == 0 || a[kA0] == 0) return false;  // refused as sections in any case
  return a[0] == 1 && (b[kA0] != 1 || a[kA0] != 1) && (isStable(a) || (symmetric && b[kA0] != 1));
}

Sections readRows(const Document& document, std::string_view text) {
  Table table =
      readTable(document, text, {.member = "sos", .columns = kColumns, .takesPlanes = true});
  const bool hasChannels = table.rows.front().startsPlane;
  if (!hasChannels && mayBeOrderFive(table) && contentsOf(document) != Contents::Sections) {
    document.refuse(table.rows[0].place,
                    "the rows may be two sections, or the b and a of order 5: ", kConvert,
                    ", or divide each section by its a0");
  }
  const std::string orPolynomials =
      table.rows.size() == 2 ? concat(". If the two rows are b and a, ", kConvert) : "";
  if (!hasChannels && table.isRowOrColumn()) foldIntoRows(document, table);
  Sections sections;
  for (const Table::Row& row : table.rows) {
    if (hasChannels && row.size != kColumns.size()) {
      document.refuse(row.place, "an array with three axes must be [channel][section][6], with ",
                      "b0 b1 b2 a0 a1 a2 in each row, not ", row.size, " numbers");
    }
    if (row.size == 5) refuseFive(document, row.place, sections.size(), orPolynomials);
    if (row.size != kColumns.size()) {
      document.refuse(row.place, "section ", sections.size() + 1,
                      " must have six numbers, b0 b1 b2 a0 a1 a2, not ", row.size, orPolynomials);
    }
    Section& section =
        sections.emplace_back(Section{{}, row.place, hasChannels && row.startsPlane});
    std::copy_n(&table.values[row.first], row.size, section.numbers.begin());
  }
  return sections;
}

void scale(Section& section, double factor) {
  for (double& b : std::span(section.numbers).first(kA0)) b *= factor;
}

// MATLAB has a scale value before each section, and perhaps one after the last.
void multiplyIn(const Document& document, std::string_view text, Sections& sections) {
  const Table scales = readTable(document, text);
  const std::size_t count = scales.values.size();
  if (!scales.isRowOrColumn() ||
      (count != 1 && count != sections.size() && count != sections.size() + 1)) {
    document.refuse(scales.rows.back().place, count, " scale values do not suit ", sections.size(),
                    " sections");
  }
  for (std::size_t i = 0; i < count; ++i) {
    scale(sections[std::min(i, sections.size() - 1)], scales.values[i]);
  }
}

Sections readMatrix(const Document& document) {
  std::string_view rest = document.contents();
  constexpr std::string_view kScaleLabel = "Scale Values:";
  const std::size_t label = document.isNpy() ? rest.size() : findWord(rest, kScaleLabel);
  Sections sections = readRows(document, take(rest, label));
  if (takeWord(rest, kScaleLabel)) multiplyIn(document, rest, sections);
  return sections;
}

// The array that a C header defines under that name.
Table arrayNamed(const Document& document, std::string_view name) {
  std::string_view rest = afterName(document.contents(), {name}).value_or("");
  takeUntil(rest, "=;");
  if (!takeWord(rest, "=")) document.refuse({}, "defines no array ", name);
  return readTable(document, takeUntil(rest, ";"));
}

// MATLAB's header has a row in NUM and in DEN for each section, and for each gain between them.
Sections readHeader(const Document& document) {
  const Table b = arrayNamed(document, "NUM");
  const Table a = arrayNamed(document, "DEN");
  const auto hasThree = [](const Table::Row& row) { return row.size == 3; };
  if (b.rows.size() != a.rows.size() || !std::ranges::all_of(b.rows, hasThree) ||
      !std::ranges::all_of(a.rows, hasThree)) {
    document.refuse(a.rows[0].place, "NUM and DEN are not rows of three, but b and a: ", kConvert);
  }
  Sections sections;
  double gain = 1;
  for (const auto& [first, size, place, startsPlane] : a.rows) {
    Section section{{}, place};
    std::copy_n(&b.values[first], size, section.numbers.begin());
    std::copy_n(&a.values[first], size, section.numbers.begin() + kA0);
    const auto [b0, b1, b2, a0, a1, a2] = section.numbers;
    if (a0 != 1) document.refuse(place, "the scale of integers is unknown: export floating point");
    if (b1 == 0 && b2 == 0 && a1 == 0 && a2 == 0 && a.rows.size() > 1) {
      gain *= b0;
      continue;
    }
    sections.push_back(section);
    scale(sections.back(), std::exchange(gain, 1));
  }
  if (sections.empty()) document.refuse({}, "holds gains, but no section");
  scale(sections.back(), gain);
  return sections;
}

bool takeBiquadLabel(std::string_view& rest) {
  constexpr std::string_view kLabel = "biquad";
  std::string_view after = rest;
  takeAll(after, " \t\"");
  if (!sameWord(take(after, kLabel.size()), kLabel)) return false;
  takeAll(after, " \t");
  if (takeWhile(after, isDigit).empty()) return false;
  rest = after;
  return true;
}

bool isMiniDsp(const Document& document) {
  std::string_view rest = document.contents();
  while (!document.isNpy() && (take(rest, findWord(rest, "b0")), takeWord(rest, "b0"))) {
    if (takeWord(rest, "=")) return true;
  }
  return false;
}

// The five named numbers after a label.
Section takeMiniDspBiquad(const Document& document, std::string_view& rest) {
  Section section{{0, 0, 0, 1, 0, 0}, rest};
  std::array<bool, kColumns.size()> given{};
  for (std::size_t count = 1; count < kColumns.size(); ++count) {
    takeAll(rest, " \t\n,;:\"");
    const std::string_view name = takeUntil(rest, " \t\n,=");
    std::size_t column = 0;
    while (column < kColumns.size() && !sameWord(name, kColumns.at(column))) ++column;
    if (column == kColumns.size() || column == kA0 || given.at(column) || !takeWord(rest, "=")) {
      document.refuse(name.empty() ? section.place : name,
                      "a miniDSP biquad needs b0=, b1=, b2=, a1= and a2=, once each; found ",
                      name.empty() ? "only some" : excerpt(name));
    }
    given.at(column) = true;
    std::string_view numeral = takeNumeral(rest);
    while (numeral.ends_with(',')) numeral.remove_suffix(1);
    const double value = document.number(numeral);
    section.numbers.at(column) = column > kA0 ? 0 - value : value;
  }
  return section;
}

Sections readMiniDsp(const Document& document) {
  std::string_view rest = document.contents();
  for (std::string_view ahead = rest; !rest.empty() && !takeBiquadLabel(ahead); ahead = rest) {
    const std::string_view line = trimmed(takeLine(rest), " \t,;");
    if (line.empty()) continue;
    if (!isTitle(line) || findWord(line, "b0") != std::string_view::npos) {
      document.refuse(line, "named coefficients need a miniDSP label such as \"biquad1,\" above ",
                      "them, or the sign of a1 and a2 is ambiguous");
    }
  }
  Sections sections;
  while (takeAll(rest, " \t\n,;\""), !rest.empty()) {
    if (!takeBiquadLabel(rest)) {
      const std::string_view line = takeLine(rest);
      document.refuse(line, "expected a label such as \"biquad2,\", not ", excerpt(line));
    }
    sections.push_back(takeMiniDspBiquad(document, rest));
  }
  return sections;
}

Sections readAnyFormat(const Document& document) {
  const Contents contents = contentsOf(document);
  const std::string_view text = document.contents();
  if (isMiniDsp(document)) return readMiniDsp(document);
  if (contents != Contents::Unknown && afterName(text, {"NL"}) && afterName(text, {"DEN"})) {
    return readHeader(document);
  }
  if (contents == Contents::TransferFunction) {
    document.refuse({}, "holds b and a, not sections: ", kConvert);
  }
  // Only rows of sections outweigh a title that speaks of taps.
  if (contents == Contents::Taps && readExportedList(document).isRowOrColumn()) {
    document.refuse({}, "its names show taps, not sections: cudafirfilter runs those");
  }
  return readMatrix(document);
}

}  // namespace

std::vector<Sos> readSections(const Document& document) {
  const Sections sections = readAnyFormat(document);
  const bool several = std::ranges::count(sections, true, &Section::startsChannel) > 1;
  const std::size_t most = several ? kMaxSectionsInSet : kMaxSections;
  if (sections.size() > most) {
    document.refuse({}, "has ", sections.size(), " sections, and the limit is ", most);
  }
  std::vector<Sos> filters;
  for (const auto& [numbers, place, startsChannel] : sections) {
    Sos& sos = startsChannel || filters.empty() ? filters.emplace_back() : filters.back();
    const auto [b0, b1, b2, a0, a1, a2] = numbers;
    std::string fault = a0 == 0 ? "a0 is 0" : "";
    if (sos.size() == kMaxSections) fault = concat("the limit is ", kMaxSections, " for a channel");
    sos.push_back({b0 / a0, b1 / a0, b2 / a0, a1 / a0, a2 / a0});
    if (fault.empty()) fault = faultOf(sos.back());
    if (fault.empty()) continue;
    document.refuse(place, several ? concat("channel ", filters.size() - 1, ", ") : "", "section ",
                    sos.size(), ": ", fault);
  }
  return filters;
}

}  // namespace cudadsp::files
