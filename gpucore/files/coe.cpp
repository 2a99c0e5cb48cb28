#include "gpucore/files/coe.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <memory>

#include "gpucore/files/cells.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

// All that follows the "=" of a statement.
std::optional<std::string_view> afterKey(std::string_view rest,
                                         std::initializer_list<std::string_view> keys) {
  while (takeAll(rest, kBlanks), !rest.empty()) {
    if (isOneOf(takeWhile(rest, isNamePart), keys) && takeWord(rest, "=")) return rest;
    const bool statement = has(takeUntil(rest, ";\n"), '=');
    takeUntil(rest, statement ? ";\n" : "\n");
    take(rest, 1);
  }
  return std::nullopt;
}

std::optional<std::string_view> dataIn(std::string_view text) {
  return afterKey(text, {"coefdata", "memory_initialization_vector"});
}

Cells cellsOf(const Document& document) {
  std::string_view rest = dataIn(document.contents()).value_or("");
  std::string_view data = takeUntil(rest, ";");
  Cells cells;
  for (std::string_view gap; gap = takeAll(data, " \t\n,"), !data.empty();) {
    if (std::ranges::count(gap, ',') > (cells.empty() ? 0 : 1)) {
      document.refuse(data, "a field is empty");
    }
    addCell(document, cells, takeUntil(data, " \t\n,"), cells.empty());
  }
  if (cells.empty()) document.refuse({}, "is empty: it holds no numbers");
  for (takeLine(rest); !rest.empty();) {
    const std::string_view line = trimmed(takeLine(rest));
    if (!line.empty() && !line.starts_with(';')) {
      document.refuse(line, excerpt(line), " follows the \";\" that ends the coefficients");
    }
  }
  return cells;
}

double unsignedValue(const Document& document, std::string_view digits, int radix) {
  std::uint64_t value = 0;
  const char* end = std::to_address(digits.end());
  const auto [stop, error] = std::from_chars(std::to_address(digits.begin()), end, value, radix);
  if (stop != end || error != std::errc{} || value >> 53 != 0) {
    document.refuse(digits, excerpt(digits), " is not a number of up to 53 bits in radix ", radix);
  }
  return static_cast<double>(value);
}

// 2 to the power of the numbers' width, where only their digits tell it.
double modulusOf(const Document& document, const Cells& cells, const Table& table, int radix) {
  const auto [shortest, longest] =
      std::ranges::minmax(cells, {}, [](const Cell& cell) { return cell.text.size(); });
  const double modulus = std::pow(radix, longest.text.size());
  const double largest = std::ranges::max(table.values);
  // "3FFFE" is -2 in 18 bits, and "1010" among longer numbers may only lack its leading zeros.
  const double span = std::exp2(std::ceil(std::log2(largest + 1)));
  const bool narrower =
      radix == 16 && span >= modulus / 8 && span < modulus / 2 && largest >= span * 15 / 16;
  if (narrower || (span == modulus && shortest.text.size() != longest.text.size())) {
    document.refuse(longest.text, "the numbers do not show which bit is their sign: ",
                    "give it above them, as in \"Coefficient_Width = 18;\"");
  }
  return modulus;
}

}  // namespace

bool isCoe(std::string_view text) {
  return dataIn(text) && afterName(text, {"radix", "memory_initialization_radix"});
}

Table readCoe(const Document& document) {
  auto given = afterKey(document.contents(), {"radix", "memory_initialization_radix"});
  const double radix = given ? document.number(takeNumeral(*given)) : 0;
  if (radix != 2 && radix != 10 && radix != 16) {
    document.refuse(given.value_or(std::string_view()), "the radix must be 2, 10 or 16");
  }
  const auto base = static_cast<int>(radix);
  const Cells cells = cellsOf(document);
  Table table{.values = {}, .rows = {{0, cells.size(), cells.front().text}}};
  for (const Cell& cell : cells) {
    table.values.push_back(base == 10 ? document.number(cell.text)
                                      : unsignedValue(document, cell.text, base));
  }
  if (base == 10) return table;

  auto width = afterKey(document.contents(), {"coefficient_width"});
  const double modulus = width ? std::exp2(std::floor(document.number(takeNumeral(*width))))
                               : modulusOf(document, cells, table, base);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    double& value = table.values[i];
    if (value >= modulus) {
      document.refuse(cells[i].text, excerpt(cells[i].text), " is wider than Coefficient_Width");
    }
    if (value >= modulus / 2) value -= modulus;
  }
  return table;
}

}  // namespace cudadsp::files
