// Cutting text into rows of cells, before any cell is read as a number.
#pragma once

#include <string_view>
#include <vector>

#include "gpucore/files/document.h"

namespace cudadsp::files {

struct Cell {
  std::string_view text;
  bool startsRow;
};
using Cells = std::vector<Cell>;

// Refuses a cell past the limit.
void addCell(const Document& document, Cells& cells, std::string_view text, bool startsRow);

// Calls `visit` with the first cell and the size of each row.
template <class Visit>
void forEachRow(const Cells& cells, Visit visit) {
  for (std::size_t first = 0, end = 1; first < cells.size(); first = end++) {
    while (end < cells.size() && !cells[end].startsRow) ++end;
    visit(first, end - first);
  }
}

// Lines of fields, where the whole text decides what its commas and semicolons mean.
Cells splitDelimited(const Document& document, std::string_view text, bool commasSeparate);

// Whether no word has a point, and each is still one number with its comma.
bool commasAreDecimalMarks(const Cells& words);

// Cuts words at their commas. Refuses an empty field, and a comma that may be a decimal mark.
Cells splitAtCommas(const Document& document, const Cells& words);

// Whether a name in a title, a header or an object announces a factor for the numbers.
bool namesGain(std::string_view name);
[[noreturn]] void refuseGain(const Document& document, std::string_view name);

}  // namespace cudadsp::files
