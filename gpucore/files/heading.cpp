#include "gpucore/files/heading.h"

#include <array>
#include <numeric>
#include <utility>

#include "gpucore/files/literal.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

constexpr std::string_view kGaps = " \t,;|\"";
constexpr int kMostLines = 1000;
constexpr int kMostFields = 1024;  // that are looked at in a title

// Calls `visit` with each field that is not empty, for as long as it returns true.
template <class Visit>
bool allFields(std::string_view line, std::string_view gaps, Visit visit) {
  while (takeAll(line, gaps), !line.empty()) {
    if (!visit(takeUntil(line, gaps))) return false;
  }
  return true;
}

// Unlike a damaged or missing number, such as "0.5x", "O.5", "FF00", "#N/A" or "null".
bool isWord(std::string_view field) {
  constexpr std::string_view kFullWidthForms = "\xEF\xBC";  // digits and punctuation, in UTF-8
  if (toNumber(field) || has(field, '#') || field.starts_with(kFullWidthForms) ||
      isOneOf(field, {"na", "n/a", "<na>", "null", "none", "\u2026"})) {
    return false;
  }
  if (field.size() >= 4 && trimmed(field, "0123456789abcdefABCDEF").empty()) return false;
  const auto letters = std::ranges::count_if(field, isLetter);
  const auto digits = std::ranges::count_if(field, isDigit);
  if (letters == 1 && digits > 0) return isLetter(field.front()) && digits < 3 && !has(field, '.');
  return letters > 0 && letters >= digits;
}

bool isRule(std::string_view line) { return line.size() > 2 && trimmed(line, "-=_* ").empty(); }

// How many fields the line has, if they are 0, 1, 2 and so on; else 0.
std::size_t countedColumns(std::string_view line) {
  std::size_t count = 0;
  const auto countsOn = [&count](auto field) { return field == std::to_string(count++); };
  return allFields(line, kGaps, countsOn) ? count : 0;
}

// pandas numbers the columns that have no name. One or two such numbers could be data, unless they
// leave the place above an index column empty.
bool isNumberedHeader(std::string_view line, std::string_view below, bool isMatrix) {
  takeAll(below, "\n");
  const std::size_t columns = countedColumns(line);
  if (columns == 0 || trimmed(below).empty()) return false;
  const std::string_view next = takeLine(below);
  // Whole numbers below it may well be more rows like it.
  const bool isLong = columns > 2 && (!isMatrix || (has(line, ',') && has(next, '.')));
  return isLong || (startsWithOneOf(line, ",;\t") && !next.starts_with(line.front()) &&
                    has(next, line.front()));
}

// As Python prints a float: "0.25", "-1.0" or "1e-05", and never "1", ".5" or "0.50".
bool isSpeltAsPandasWould(std::string_view value) {
  value = trimmed(value, "\"");
  takeWord(value, "-");
  if (takeWhile(value, isDigit).empty()) return false;
  const bool hasPoint = takeWord(value, ".") || takeWord(value, ",");
  const std::string_view fraction = takeWhile(value, isDigit);
  if (hasPoint && (fraction.empty() || (fraction.size() > 1 && fraction.ends_with('0')))) {
    return false;
  }
  if (value.empty()) return hasPoint;
  return value.size() >= 4 && (value.starts_with("e-") || value.starts_with("e+"));
}

// A first line "0" or "0,1" is values or pandas' names, and only the other lines can tell which.
// Programs that write zero as "0" never end a number in ".0".
bool isNumberedColumn(const Document& document, std::string_view line, std::string_view below) {
  const std::size_t columns = countedColumns(line);
  if (columns == 0 || (columns == 1 && line != "0") || !document.isFile() || trimmed(below).empty())
    return false;
  const std::string_view ends = columns == 1 ? "\n" : has(line, ',') ? "\n," : "\n;\t ";
  bool wholeFloat = false;
  while (takeAll(below, "\n"), !below.empty()) {
    const std::string_view value = trimmed(takeUntil(below, ends), "\"");
    take(below, 1);
    if (value.empty()) return true;  // a missing one, which is refused in its place
    if (!isSpeltAsPandasWould(value)) return false;
    wholeFloat |= value.ends_with(".0") || value.ends_with(",0");
  }
  if (wholeFloat) return true;
  document.refuse(line, excerpt(line), " may be the first value or the header that pandas writes: ",
                  "write 0.0 for a value, or remove the header");
}

bool namesValues(std::string_view name) {
  return findWord(name, "coef") == 0 ||
         isOneOf(name, {"h", "b", "w", "taps", "num", "numerator", "window", "gains", "sos"});
}

bool namesSetting(std::string_view name) {
  return isOneOf(name,
                 {"fs",      "fc",   "wn",    "rate",   "samplerate",  "sample_rate", "frequency",
                  "cutoff",  "band", "order", "length", "size",        "n",           "ntaps",
                  "numtaps", "q",    "beta",  "ripple", "attenuation", "gain",        "channel",
                  "version", "date", "dated", "column", "unnamed"});
}

bool isUnit(std::string_view word) {
  return isOneOf(word,
                 {"hz", "khz", "mhz", "db", "ms", "taps", "samples", "points", "bit", "bits"});
}

bool isWhole(std::string_view numeral) { return std::ranges::all_of(numeral, isDigit); }

// Takes the "h =" of "h = 0.25,". In "taps: 64" the number could as well be their count.
bool takeLabel(std::string_view& rest) {
  std::string_view after = rest;
  takeAll(after, " \t\"");
  if (!namesValues(takeWhile(after, isNamePart))) return false;
  const bool assigns = has(takeAll(after, " \t\"=:"), '=');
  if (startsWithOneOf(after, ",;")) take(after, 1);
  const std::string_view line = trimmed(firstLine(after));
  const std::string_view values = trimmed(line, kGaps);
  std::string_view unit = values;
  const bool numbers = startsWithOneOf(takeNumeral(unit), "+-.0123456789") && !isTitle(line) &&
                       !isUnit(trimmed(unit));
  const bool mayBeCount = isWhole(values) && !(assigns && line.ends_with(','));
  if (!(numbers && !mayBeCount) && !values.starts_with("np.")) return false;
  rest = after;
  return true;
}

bool isMonth(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  return word.size() >= 3 &&
         std::ranges::any_of(kMonths, [word](auto month) { return findWord(month, word) == 0; });
}

// How many of a title's numbers nothing explains. A setting's name explains the number that follows
// it, or all in the brackets that follow it. So does a unit behind a number, a date or a time.
std::size_t valuesIn(std::string_view line) {
  constexpr std::string_view kMarks = " \t,;|\"'=:[](){}<>";
  std::size_t values = 0;
  bool inBrackets = false;
  std::string_view name;
  std::string_view previous;
  for (std::string_view gap; gap = takeAll(line, kMarks), !line.empty();) {
    for (const char c : gap) inBrackets = isIn(c, "[(") || (inBrackets && !isIn(c, "])"));
    const std::string_view field = takeUntil(line, kMarks);
    const std::string_view before = std::exchange(previous, field);
    // It may end a sentence, or have the suffix of a float in C.
    if (isLetter(field.front()) ||
        !toNumber(field.substr(0, field.find_last_not_of(".!?fF") + 1))) {
      name = field;
      continue;
    }
    std::string_view after = line;
    takeAll(after, " -");
    const std::string_view next = takeUntil(after, kMarks);
    const bool isSetting = namesSetting(name) && (before == name || inBrackets);
    const bool isDate = isWhole(trimmed(field, ".")) &&
                        (isMonth(next) || (isMonth(name) && (before == name || field.size() == 4)));
    const bool isTime = field.size() <= 2 && isWhole(field) &&
                        ((gap == ":" && !before.empty() && isDigit(before.back())) ||
                         (line.size() > 2 && line[0] == ':' && isWhole(line.substr(1, 2))));
    values += static_cast<std::size_t>(!(isSetting || isUnit(next) || isDate || isTime));
  }
  return values;
}

// "g = 0.003" and "const float gain = 0.003;" above the rows are no titles.
void refuseGainLine(const Document& document, std::string_view line) {
  takeAll(line, kGaps);
  std::string_view name;
  do {
    name = takeUntil(line, " \t,;=:\"");
    takeAll(line, " \t,;=:\"");
  } while (isOneOf(name, {"static", "const", "float", "double", "int"}));
  const std::optional<double> value = toNumber(trimmed(takeNumeral(line), ","));
  if (namesGain(name) && value && *value != 1) refuseGain(document, name);
}

std::vector<std::string_view> namesIn(std::string_view header) {
  const std::string_view delimiters = ";\t,| ";
  const auto* const used = std::ranges::find_if(delimiters, [=](char c) { return has(header, c); });
  std::vector<std::string_view> names;
  allFields(header, {used, used == delimiters.end() ? 0U : 1U}, [&names](auto field) {
    const std::string_view name = trimmed(field, " \t\"'");
    if (!name.empty()) names.push_back(name);
    return std::ssize(names) < kMostFields;
  });
  return names;
}

bool namesIndex(std::string_view name) {
  return isOneOf(name, {"index", "idx", "id", "i", "k", "n", "no", "nr", "row", "bin", "sample",
                        "tap", "section", "stage", "biquad", "unnamed: 0"});
}

// The size that all rows share, or 0.
std::size_t widthOf(const Cells& cells) {
  std::size_t width = 0;
  forEachRow(cells, [&width](std::size_t first, std::size_t size) {
    width = first == 0 || size == width ? size : 0;
  });
  return width;
}

}  // namespace

bool isTitle(std::string_view line) {
  int words = 0;
  int numbers = 0;
  int fields = 0;
  bool opensWithNumber = false;
  allFields(line, kGaps, [&](std::string_view field) {
    const bool number = toNumber(field).has_value();
    opensWithNumber |= number && fields == 0;
    numbers += static_cast<int>(number);
    words += static_cast<int>(isWord(field));
    return ++fields < kMostFields;
  });
  if (words == 0) return isRule(line);
  // "Order 8" and "Cutoff: 0.3" are titles, and "about 0.3" is a value.
  const bool labelled = line.find_first_of(":=,;\t") != std::string_view::npos || !has(line, '.');
  return 2 * numbers < fields || (2 * numbers == fields && labelled && !opensWithNumber);
}

Heading::Heading(const Document& document, std::string_view& rest, std::size_t shortestRow,
                 bool isMatrix)
    : document_(document) {
  const std::string_view whole = rest;
  for (int lines = 0; takeAll(rest, "\n"), !rest.empty(); ++lines) {
    if (lines > kMostLines) document.refuse(rest, "the limit is ", kMostLines, " lines of titles");
    std::string_view below = rest;
    const std::string_view line = takeLine(below);
    // That is how pandas writes a missing value in a single column.
    if (line == R"("")" && !isTitle(firstLine(below))) break;
    if (!trimmed(line, kGaps).empty()) {
      if (findLiteral(line) || takeLabel(rest) ||
          !(isTitle(line) || isNumberedHeader(line, below, isMatrix) ||
            (header_.empty() && isNumberedColumn(document, line, below)))) {
        break;
      }
      refuseGainLine(document, line);
      if (!isRule(line)) header_ = line;
    }
    rest = below;
  }
  names_ = namesIn(header_);
  // Brackets show where the values start.
  if (rest.empty() || findLiteral(firstLine(rest))) return;
  below_ = rest;
  for (std::string_view titles = whole.substr(0, whole.size() - rest.size()); !titles.empty();) {
    const std::string_view line = takeLine(titles);
    if (line.data() == header_.data() && namesEachColumn()) continue;
    if (countedColumns(line) == 0 && valuesIn(line) >= shortestRow) {
      document.refuse(line, excerpt(line), " may be a title or hold a value: ",
                      "put # before a title, or remove the words from a value");
    }
  }
}

// Such as "tap 1,tap 2" above "0.5,0.25". A comma in a row without a point may be a decimal mark.
bool Heading::namesEachColumn() const {
  const std::string_view row = firstLine(below_);
  const auto isName = [](std::string_view name) { return isLetter(name.front()); };
  const auto separates = [&](char c) {
    const auto count = std::ssize(names_) - 1;
    return std::ranges::count(header_, c) == count && (c != ',' || has(row, '.')) &&
           std::ranges::count(trimmed(row, kGaps), c) == count;
  };
  return names_.size() > 1 && std::ranges::all_of(names_, isName) &&
         std::ranges::any_of(std::string_view(",;\t"), separates);
}

// Under "n,tap", a row "0," holds only its index.
void Heading::refuseEmptyColumn() const {
  const std::size_t at = header_.find_first_of(",;\t");
  if (at == std::string_view::npos) return;
  const std::string_view delimiter = header_.substr(at, 1);
  std::string_view row = firstLine(below_);
  const bool closed = trimmed(below_, "\n").ends_with(delimiter) || row.starts_with(delimiter);
  const bool indexed = namesIndex(names_.front());
  for (std::string_view names = header_; !names.empty(); take(names, 1)) {
    const std::string_view name = trimmed(takeUntil(names, delimiter), " \"");
    const bool empty = trimmed(takeUntil(row, delimiter), " \"").empty();
    if (empty && !name.empty() && (closed || (indexed && !has(below_, '.')))) {
      document_.refuse(below_, "the field under ", excerpt(name), " is empty");
    }
    take(row, 1);
  }
}

bool Heading::showsThatCommasSeparate() const {
  return has(header_, ',') && !has(header_, ';') && !names_.empty() &&
         (header_.starts_with(',') || namesIndex(names_.front()));
}

bool Heading::hasIndexColumn(const Cells& cells, std::size_t width) const {
  const std::size_t counted = countedColumns(header_);
  const bool unnamed = counted > 0
                           ? width == counted + 1
                           : width == names_.size() + 1 && startsWithOneOf(header_, ",;\t\"");
  if (unnamed && counted > 0) return true;
  const bool named = width == names_.size() && namesIndex(names_.front());
  // Alone, these two head the values themselves.
  const bool mayBeValues = width < 2 && (cells.size() < 3 || isOneOf(names_[0], {"tap", "sample"}));
  if (mayBeValues || (!unnamed && !named)) return false;
  double expected = toNumber(cells.front().text) == 1 ? 1 : 0;
  return std::ranges::all_of(cells, [&expected](const Cell& cell) {
    return !cell.startsRow || toNumber(cell.text) == expected++;
  });
}

std::vector<std::size_t> Heading::columnsNamed(std::span<const std::string_view> wanted,
                                               std::size_t width) const {
  const auto isWanted = [wanted](std::string_view name) {
    return std::ranges::any_of(wanted, [name](auto other) { return sameWord(name, other); });
  };
  std::vector<std::string_view> names = names_;
  const auto found = static_cast<std::size_t>(std::ranges::count_if(names, isWanted));
  // With just one missing, the caller gets short rows to explain.
  if (found == 0 || found + 1 < wanted.size()) return {};
  if (found == width) std::erase_if(names, [&](auto name) { return !isWanted(name); });
  if (names.size() + 1 == width && !namesGain(names.back()) && startsWithOneOf(header_, kGaps)) {
    names.insert(names.begin(), "");
  }
  if (names.size() != width) return {};

  const auto gain = std::ranges::find_if(names, namesGain);
  if (gain != names.end()) refuseGain(document_, *gain);
  std::vector<std::size_t> columns;
  for (const std::string_view name : wanted) {
    for (std::size_t column = 0; column < width; ++column) {
      if (sameWord(names[column], name)) columns.push_back(column);
    }
  }
  return columns;
}

Cells Heading::dataOf(Cells cells, std::span<const std::string_view> wanted) const {
  const std::size_t width = widthOf(cells);
  if (names_.empty() || width == 0) return cells;
  std::vector<std::size_t> columns = columnsNamed(wanted, width);
  if (columns.empty()) {
    if ((width == 1 || width == cells.size()) && !below_.empty()) refuseEmptyColumn();
    if (!hasIndexColumn(cells, width)) return cells;
    if (width == 1) document_.refuse(header_, "the only column is an index");
    columns.resize(width - 1);
    std::iota(columns.begin(), columns.end(), 1);
  }
  Cells data;
  for (std::size_t first = 0; first < cells.size(); first += width) {
    for (const std::size_t column : columns) {
      data.push_back({cells[first + column].text, column == columns.front()});
    }
  }
  return data;
}

}  // namespace cudadsp::files
