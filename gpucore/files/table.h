// Rows of numbers, from delimited text, a bracketed literal or a .npy file.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "gpucore/files/document.h"

namespace cudadsp::files {

inline constexpr std::size_t kMaxTableCells = std::size_t{1} << 22;
// Of a matrix in a binary file.
inline constexpr std::size_t kMaxArrayCells = std::size_t{1} << 29;

struct Table {
  struct Row {
    std::size_t first;  // in `values`
    std::size_t size;
    std::string_view place;
    bool startsPlane = false;  // of an array with three axes
  };

  std::vector<double> values;     // finite
  std::vector<Row> rows;          // at least one, and none empty
  std::vector<double> imaginary;  // none, or one for each value

  [[nodiscard]] bool isRowOrColumn() const {
    return rows.size() == 1 || rows.size() == values.size();
  }
};

// What the caller looks for, where the text has names.
struct TableNames {
  std::string_view member;                    // of a JSON object that holds several arrays
  std::span<const std::string_view> columns;  // they come out in this order
  bool takesPlanes = false;                   // a .npy file may have three axes
  bool isMatrix = false;    // it may be complex, and a first row 0 1 2 may be values
  bool wantsPairs = false;  // two columns are needed, so a row "0,5" is two numbers
};

// `text` is a part of the document's contents, or all of them.
Table readTable(const Document& document, std::string_view text, const TableNames& names = {});

// An array as numpy.save writes it.
Table readNpy(const Document& document, const TableNames& names = {});

}  // namespace cudadsp::files
