#include "gpucore/files/table.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

template <class Stored>
double load(std::string_view bytes, bool bigEndian) {
  std::array<char, sizeof(Stored)> ordered{};
  std::ranges::copy(bytes.substr(0, sizeof(Stored)), ordered.begin());
  if (bigEndian != (std::endian::native == std::endian::big)) std::ranges::reverse(ordered);
  return static_cast<double>(std::bit_cast<Stored>(ordered));
}

struct NpyType {
  std::string_view name;
  std::size_t bytes;
  double (*load)(std::string_view bytes, bool bigEndian);
  bool complex = false;
};

constexpr std::array kNpyTypes{
    NpyType{"f8", 8, load<double>},         NpyType{"f4", 4, load<float>},
    NpyType{"i8", 8, load<std::int64_t>},   NpyType{"i4", 4, load<std::int32_t>},
    NpyType{"c16", 16, load<double>, true}, NpyType{"c8", 8, load<float>, true}};

// Leaves the array's data in `rest`.
std::string_view takeHeader(const Document& document, std::string_view& rest) {
  constexpr std::size_t kMagicBytes = 6;
  take(rest, kMagicBytes);
  const bool firstVersion = take(rest, 2).starts_with('\1');
  const std::string_view length = take(rest, firstVersion ? 2 : 4);
  const auto bytes = static_cast<std::size_t>(load<std::uint32_t>(length, false));
  if (rest.empty() || bytes > rest.size()) document.refuse({}, "the .npy header is cut short");
  return take(rest, bytes);
}

// The header from the key's value on.
std::string_view valueOf(const Document& document, std::string_view header, std::string_view key) {
  take(header, header.find(key));
  if (take(header, key.size()).empty()) document.refuse({}, "the .npy header has no ", key);
  takeAll(header, "'\": ");
  return header;
}

struct Shape {
  std::size_t planes;
  std::size_t rows;
  std::size_t columns;
  int axes;
};

Shape shapeOf(const Document& document, std::string_view header, const TableNames& names) {
  std::string_view rest = valueOf(document, header, "shape");
  const std::string_view shape = take(rest, rest.find(')') + 1);
  std::array<double, 3> sizes{1, 1, 1};
  rest = trimmed(shape, "(), ");
  int axes = 0;
  for (; !rest.empty(); ++axes) {
    const std::optional<double> size = toNumber(takeWhile(rest, isDigit));
    if (!size || axes == (names.takesPlanes ? 3 : 2)) {
      document.refuse({}, "the shape ", excerpt(shape), " must have 1 ",
                      names.takesPlanes ? "to 3" : "or 2", " axes");
    }
    sizes = {sizes[1], sizes[2], *size};
    takeAll(rest, "L, ");
  }
  const double cells = sizes[0] * sizes[1] * sizes[2];
  const std::size_t most =
      names.isMatrix && sizes[2] > 1 && axes > 1 ? kMaxArrayCells : kMaxTableCells;
  if (std::isnan(cells) || cells < 1 || cells > static_cast<double>(most)) {
    document.refuse({}, "the shape ", excerpt(shape), " must hold 1 to ", most, " numbers");
  }
  return {static_cast<std::size_t>(sizes[0]), static_cast<std::size_t>(sizes[1]),
          static_cast<std::size_t>(sizes[2]), axes};
}

}  // namespace

Table readNpy(const Document& document, const TableNames& names) {
  std::string_view data = document.contents();
  const std::string_view header = takeHeader(document, data);
  std::string_view rest = valueOf(document, header, "descr");
  const std::string_view descr = takeUntil(rest, "'\"");
  const auto* const type = std::ranges::find_if(kNpyTypes, [descr](const NpyType& known) {
    return startsWithOneOf(descr, "<>") && descr.substr(1) == known.name;
  });
  if (type == kNpyTypes.end() || (type->complex && !names.isMatrix)) {
    document.refuse({}, "the dtype ", excerpt(descr), " is not ",
                    names.isMatrix ? "complex128, complex64, " : "",
                    "float64, float32, int64 or int32");
  }
  const bool byColumn = valueOf(document, header, "fortran_order").starts_with("True");
  const auto [planes, height, columns, axes] = shapeOf(document, header, names);
  const std::size_t rows = planes * height;
  if (data.size() != rows * columns * type->bytes) {
    document.refuse({}, "has ", data.size(), " bytes of data where its shape needs ",
                    rows * columns * type->bytes);
  }

  Table table;
  table.values.reserve(rows * columns);
  for (std::size_t row = 0; row < rows; ++row) {
    table.rows.push_back({table.values.size(), columns, {}, axes == 3 && row % height == 0});
    const std::size_t first = byColumn ? row % height * planes + row / height : row * columns;
    for (std::size_t column = 0; column < columns; ++column) {
      const std::size_t at = (first + column * (byColumn ? rows : 1)) * type->bytes;
      const auto numberAt = [&](std::size_t offset) {
        return type->load(data.substr(at + offset), descr.front() == '>');
      };
      table.values.push_back(numberAt(0));
      if (type->complex) table.imaginary.push_back(numberAt(type->bytes / 2));
      if (!std::isfinite(table.values.back()) ||
          (type->complex && !std::isfinite(table.imaginary.back()))) {
        document.refuse({}, "row ", row + 1, ", column ", column + 1, " is not a finite number");
      }
    }
  }
  return table;
}

}  // namespace cudadsp::files
