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

}  // namespace

Table readTable(const Document& document, std::string_view text, const TableNames& names) {
  if (document.isNpy()) return readNpy(document);

  const bool isList = names.columns.empty();
  const Heading heading(document, text, isList ? 1 : names.columns.size() - 1);
  const std::optional<std::size_t> literal = findLiteral(firstLine(text));
  if (isList && !literal) refuseLostField(document, text);
  const Cells cells =
      heading.dataOf(literal ? splitLiteral(document, text.substr(*literal), names.member)
                             : splitDelimited(document, text, heading.showsThatCommasSeparate()),
                     names.columns);
  if (cells.empty()) {
    const std::string_view header = heading.header();
    if (header.empty() || literal) document.refuse({}, "is empty: it holds no numbers");
    document.refuse(header, excerpt(header), " is not a row of numbers, and none follows");
  }

  Table table;
  table.values.reserve(cells.size());
  for (const Cell& cell : cells) table.values.push_back(valueOf(document, cell.text));
  forEachRow(cells, [&](std::size_t first, std::size_t size) {
    table.rows.push_back({first, size, cells[first].text});
  });
  return table;
}

}  // namespace cudadsp::files
