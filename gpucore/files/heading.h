// The titles and the header row above a table's numbers.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "gpucore/files/cells.h"

namespace cudadsp::files {

// Whether the line is prose or names. A row of numbers with a slip in it is not.
bool isTitle(std::string_view line);

class Heading {
 public:
  // Takes all that stands before the numbers from `rest`. Refuses a title that could hold as many
  // values as the shortest row has.
  Heading(const Document& document, std::string_view& rest, std::size_t shortestRow,
          bool isMatrix = false);

  // The last of those lines, if any.
  [[nodiscard]] std::string_view header() const { return header_; }
  [[nodiscard]] bool showsThatCommasSeparate() const;

  // Leaves out an index column, or takes the `wanted` columns where the header names them.
  [[nodiscard]] Cells dataOf(Cells cells, std::span<const std::string_view> wanted) const;

 private:
  [[nodiscard]] bool namesEachColumn() const;
  void refuseEmptyColumn() const;
  [[nodiscard]] bool hasIndexColumn(const Cells& cells, std::size_t width) const;
  [[nodiscard]] std::vector<std::size_t> columnsNamed(std::span<const std::string_view> wanted,
                                                      std::size_t width) const;

  const Document& document_;
  std::string_view header_;
  std::string_view below_;
  std::vector<std::string_view> names_;
};

}  // namespace cudadsp::files
