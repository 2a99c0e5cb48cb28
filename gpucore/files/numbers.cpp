#include "gpucore/files/numbers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpucore/files/exports.h"
#include "gpucore/files/file.h"
#include "gpucore/files/scan.h"

namespace cudadsp {
namespace {

constexpr std::size_t kMaxListBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxArrayBytes = std::size_t{4097} << 20;

files::Table tableIn(const files::Document& document, const files::TableNames& names = {}) {
  const files::Contents contents = files::contentsOf(document);
  if (contents == files::Contents::Sections || contents == files::Contents::TransferFunction) {
    document.refuse({}, "its names show a recursive filter, not a list: cudasosfilter runs those");
  }
  return files::readExportedList(document, names);
}

std::vector<double> listIn(const files::Document& document) {
  files::Table table = tableIn(document);
  if (!table.isRowOrColumn()) {
    const auto wide =
        std::ranges::find_if(table.rows, [](const auto& row) { return row.size > 1; });
    document.refuse(wide->place, "one of ", table.rows.size(), " rows has ", wide->size,
                    " numbers: a list must be one row or one column");
  }
  return std::move(table.values);
}

// Without a header, only its even steps show that a column is an index or a time.
void refuseIndexColumn(const files::Document& document, const files::Table& table) {
  constexpr std::size_t kFewestTellingRows = 4;
  if (!document.isFile() || document.isNpy() || table.isRowOrColumn() ||
      table.rows.size() < kFewestTellingRows) {
    return;
  }
  const double start = table.values.front();
  const double step =
      (table.values[table.rows.back().first] - start) / static_cast<double>(table.rows.size() - 1);
  if (step <= 0 || (start != 0 && !(start == 1 && step == 1))) return;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    // Printed times are rounded.
    const double steps = (table.values[table.rows[row].first] - start) / step;
    if (std::abs(steps - static_cast<double>(row)) > 0.1) return;
  }
  document.refuse(table.rows.front().place,
                  "the first column counts the rows, or their time: ", "remove it");
}

std::size_t planesOf(const files::Document& document, const files::Table& table) {
  const auto planes = static_cast<std::size_t>(std::max<std::ptrdiff_t>(
      std::ranges::count_if(table.rows, &files::Table::Row::startsPlane), 1));
  for (std::size_t row = 1; row < table.rows.size(); ++row) {
    if (table.rows[row].startsPlane != (row * planes % table.rows.size() == 0)) {
      document.refuse(table.rows[row].place, "its matrices must have equally many rows");
    }
  }
  return planes;
}

Matrix matrixIn(files::Document&& document, std::size_t wantedColumns) {
  document.splitComplexNumbers();
  files::Table table =
      tableIn(document, {.takesPlanes = true, .isMatrix = true, .wantsPairs = wantedColumns == 2});
  std::size_t columns = table.rows.front().size;
  for (const auto& row : table.rows) {
    if (row.size == columns) continue;
    document.refuse(row.place, "one of ", table.rows.size(), " rows has ", row.size,
                    " numbers, where the first has ", columns);
  }
  refuseIndexColumn(document, table);
  const std::size_t planes = planesOf(document, table);
  // A spreadsheet's semicolons separate columns, but typed ones end rows: "1;1" is a column.
  const auto semicolons = std::ranges::count(files::trimmed(document.contents(), " \t\n;"), ';');
  if (!document.isFile() && table.rows.size() == 1 && std::cmp_equal(semicolons + 1, columns)) {
    columns = 1;
  }
  return {std::move(table.values), std::move(table.imaginary), columns, planes};
}

}  // namespace

std::vector<double> parseNumberList(std::string_view setting, std::string_view text) {
  return listIn(files::Document::ofSetting(setting, text, kMaxListBytes));
}

std::vector<double> readNumberList(const std::string& path) {
  return listIn(files::Document::ofFile(path, kMaxListBytes));
}

Matrix parseMatrix(std::string_view setting, std::string_view text, std::size_t columns) {
  return matrixIn(files::Document::ofSetting(setting, text, kMaxListBytes), columns);
}

Matrix readMatrix(const std::string& path, std::size_t columns) {
  const bool isNpy = readStartOfFile(path, files::kNpyMagic.size()) == files::kNpyMagic;
  return matrixIn(files::Document::ofFile(path, isNpy ? kMaxArrayBytes : kMaxListBytes), columns);
}

}  // namespace cudadsp
