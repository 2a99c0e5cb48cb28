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
};

constexpr std::array kNpyTypes{NpyType{"f8", 8, load<double>}, NpyType{"f4", 4, load<float>},
                               NpyType{"i8", 8, load<std::int64_t>},
                               NpyType{"i4", 4, load<std::int32_t>}};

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

// Rows and columns.
std::array<std::size_t, 2> shapeOf(const Document& document, std::string_view header) {
  std::string_view rest = valueOf(document, header, "shape");
  const std::string_view shape = take(rest, rest.find(')') + 1);
  std::array<double, 2> sizes{1, 1};
  rest = trimmed(shape, "(), ");
  for (int axis = 0; !rest.empty(); ++axis) {
    const std::optional<double> size = toNumber(takeWhile(rest, isDigit));
    if (!size || axis == 2)
      document.refuse({}, "the shape ", excerpt(shape), " must have 1 or 2 axes");
    sizes = {sizes[1], *size};
    takeAll(rest, "L, ");
  }
  const double cells = sizes[0] * sizes[1];
  if (std::isnan(cells) || cells < 1 || cells > kMaxTableCells) {
    document.refuse({}, "the shape ", excerpt(shape), " must hold 1 to ", kMaxTableCells,
                    " numbers");
  }
  return {static_cast<std::size_t>(sizes[0]), static_cast<std::size_t>(sizes[1])};
}

}  // namespace

Table readNpy(const Document& document) {
  std::string_view data = document.contents();
  const std::string_view header = takeHeader(document, data);
  std::string_view rest = valueOf(document, header, "descr");
  const std::string_view descr = takeUntil(rest, "'\"");
  const auto* const type = std::ranges::find_if(kNpyTypes, [descr](const NpyType& known) {
    return startsWithOneOf(descr, "<>") && descr.substr(1) == known.name;
  });
  if (type == kNpyTypes.end()) {
    document.refuse({}, "the dtype ", excerpt(descr), " is not float64, float32, int64 or int32");
  }
  const bool byColumn = valueOf(document, header, "fortran_order").starts_with("True");
  const auto [rows, columns] = shapeOf(document, header);
  if (data.size() != rows * columns * type->bytes) {
    document.refuse({}, "has ", data.size(), " bytes of data where its shape needs ",
                    rows * columns * type->bytes);
  }

  Table table;
  for (std::size_t row = 0; row < rows; ++row) {
    table.rows.push_back({table.values.size(), columns, {}});
    for (std::size_t column = 0; column < columns; ++column) {
      const std::size_t index = byColumn ? column * rows + row : row * columns + column;
      const double value = type->load(data.substr(index * type->bytes), descr.front() == '>');
      if (!std::isfinite(value)) {
        document.refuse({}, "row ", row + 1, ", column ", column + 1, " is not a finite number");
      }
      table.values.push_back(value);
    }
  }
  return table;
}

}  // namespace cudadsp::files
