// Lists of numbers as people write and save them: windows, taps, gains and filter sections.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cudadsp {

// The finite numbers in a property's text. A SettingError names `setting` and the place.
std::vector<double> parseNumberList(std::string_view setting, std::string_view text);

// The one row or column of finite numbers in a text or .npy file. A FileError names the place.
std::vector<double> readNumberList(const std::string& path);

// Rows of equal length. A list is one row or one column, as it was written.
struct Matrix {
  std::vector<double> values;     // [row][column]
  std::vector<double> imaginary;  // none, or one for each value
  std::size_t columns = 1;
  std::size_t planes = 1;  // an array with three axes is that many matrices, one below the other

  [[nodiscard]] std::size_t rows() const { return values.size() / columns; }
};

// As the two above, for real or complex numbers with up to three axes. A caller that knows how
// many `columns` it needs settles whether "0,5" is one number or two.
Matrix parseMatrix(std::string_view setting, std::string_view text, std::size_t columns = 0);
Matrix readMatrix(const std::string& path, std::size_t columns = 0);

}  // namespace cudadsp
