#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gpucore/files/complex_numerals.h"
#include "gpucore/text.h"

namespace cudadsp::files {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// What a file or a property holds, and the way to refuse it. Readers pass views into `contents()`
// around, and a view's address tells its line.
class Document {
 public:
  // A refusal is a FileError.
  static Document ofFile(const std::string& path, std::size_t maxBytes);
  // A refusal is a SettingError.
  static Document ofSetting(std::string_view setting, std::string_view text, std::size_t maxBytes);

  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  // A file's path.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool isFile() const { return isFile_; }
  [[nodiscard]] bool isNpy() const { return isNpy_; }
  // Text comes without comments, with "\n" ending its lines, and with ASCII blanks and minus signs.
  [[nodiscard]] std::string_view contents() const { return contents_; }
  // With its comments, and no character respelt.
  [[nodiscard]] std::string_view asWritten() const { return written_; }
  [[nodiscard]] std::string_view lineAsWritten(std::string_view part) const;

  // Such as "eq.txt: line 3". A default view stands for the whole.
  [[nodiscard]] std::string placeOf(std::string_view part) const;

  template <class... Parts>
  [[noreturn]] void refuse(std::string_view part, const Parts&... cause) const {
    raise(concat(placeOf(part), ": ", cause...));
  }

  // Refuses what is not a finite number.
  [[nodiscard]] double number(std::string_view numeral) const;

  // From now on the contents hold only the real parts of complex numbers.
  void splitComplexNumbers() {
    if (!isNpy_) imaginary_ = takeImaginaryParts(*this, contents_);
  }
  [[nodiscard]] bool hasImaginaryParts() const { return !imaginary_.empty(); }
  [[nodiscard]] double imaginaryPartOf(std::string_view numeral) const;

 private:
  Document(std::string name, bool isFile, std::string bytes);
  [[nodiscard]] std::ptrdiff_t linesAbove(std::string_view part) const;
  [[noreturn]] void raise(const std::string& message) const;

  std::string name_;
  bool isFile_;
  bool isNpy_;
  std::string written_;
  std::string contents_;
  ImaginaryParts imaginary_;
};

}  // namespace cudadsp::files
