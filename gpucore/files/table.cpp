#include "gpucore/files/table.h"

#include "gpucore/files/heading.h"
#include "gpucore/files/literal.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

// A list has no fixed length by which a lost field would show. Only a whole column may be empty.
void refuseLostField(const Document& document, std::string_view rest) {
  std::optional<std::ptrdiff_t> margin;
  const bool oneRow = !has(trimmed(rest, " \t\n,;"), '\n');
  while (!rest.empty()) {
    const std::string_view line = takeLine(rest);
    std::string_view fields = line;
    const auto empties =
        std::ranges::count_if(takeAll(fields, " \t,;\""), [](char c) { return isIn(c, ",;"); });
    if (fields.empty()) continue;
    if (!margin) margin = oneRow ? 0 : empties;
    fields = trimmed(fields);
    const bool lostTab = oneRow && has(fields, '\t') &&
                         (line.starts_with('\t') || fields.find("\t\t") != std::string_view::npos);
    if (empties != margin || lostTab) document.refuse(line, "a field is empty");
  }
}

double valueOf(const Document& document, std::string_view cell) {
  if (cell.size() > 3 && cell.starts_with('0') && std::ranges::all_of(cell, isDigit)) {
    document.refuse(cell, excerpt(cell), " may be hexadecimal or binary: write decimal numbers, ",
                    "without leading zeros");
  }
  return document.number(cell);
}

// Counted back from the end of `gap`, so that those of a declaration or an object do not count.
std::ptrdiff_t bracketsIn(std::string_view gap) {
  gap.remove_prefix(gap.find_last_of("]}=:") + 1);
  return std::ranges::count_if(gap, [](char c) { return isIn(c, "[{"); });
}

// In a property, "1,0;0,1" is two rows. But "0,5;0,25" may as well have decimal commas.
bool isTypedInPairs(const Document& document, std::string_view text, bool wantsPairs) {
  // In a file, a semicolon separates columns.
  const bool hasRows =
      document.isFile() ? wantsPairs && !has(text, ';') : wantsPairs || has(text, ';');
  if (!hasRows || has(text, '.')) return false;
  bool onlyBits = true;
  for (std::string_view rest = text; takeAll(rest, " \t\r\n;"), !rest.empty();) {
    const std::string_view pair = trimmed(takeUntil(rest, wantsPairs ? "\r\n;" : " \t\n;"));
    if (!has(pair, ',') || !toNumber(pair)) return false;
    onlyBits &= isOneOf(trimmed(pair, "-"), {"0,0", "0,1", "1,0", "1,1"});
  }
  if (onlyBits || wantsPairs) return true;
  document.refuse({}, "its commas may be decimal marks or separate columns: write decimal points, ",
                  "or a blank after each comma");
}

}  // namespace

Table readTable(const Document& document, std::string_view text, const TableNames& names) {
  if (document.isNpy()) return readNpy(document, names);

  const bool isList = names.columns.empty();
  const Heading heading(document, text, isList ? 1 : names.columns.size() - 1, names.isMatrix);
  const std::optional<std::size_t> literal = findLiteral(firstLine(text));
  if (isList && !literal) refuseLostField(document, text);
  const bool commasSeparate =
      heading.showsThatCommasSeparate() ||
      (names.isMatrix && !literal && isTypedInPairs(document, text, names.wantsPairs));
  const Cells cells =
      heading.dataOf(literal ? splitLiteral(document, text.substr(*literal), names.member)
                             : splitDelimited(document, text, commasSeparate),
                     names.columns);
  if (cells.empty()) {
    const std::string_view header = heading.header();
    if (header.empty() || literal) document.refuse({}, "is empty: it holds no numbers");
    document.refuse(header, excerpt(header), " is not a row of numbers, and none follows");
  }

  Table table;
  table.values.reserve(cells.size());
  for (const Cell& cell : cells) table.values.push_back(valueOf(document, cell.text));
  if (document.hasImaginaryParts()) {
    for (const Cell& cell : cells) table.imaginary.push_back(document.imaginaryPartOf(cell.text));
  }
  const char* lastEnd = text.data();
  forEachRow(cells, [&](std::size_t first, std::size_t size) {
    const std::string_view place = cells[first].text;
    const bool startsPlane =
        literal && bracketsIn({lastEnd, place.begin()}) >= (first == 0 ? 3 : 2);
    table.rows.push_back({first, size, place, startsPlane});
    lastEnd = cells[first + size - 1].text.data();
  });
  return table;
}

}  // namespace cudadsp::files
