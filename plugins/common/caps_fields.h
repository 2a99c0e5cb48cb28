#pragma once

#include <gst/gst.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpucore/error.h"

namespace cudadsp::gst {

// Reads the fields of fixed caps. One of the wrong type is a FormatError, never a silent default.
class CapsFields {
 public:
  explicit CapsFields(const GstStructure* structure) : structure_(structure) {}

  [[nodiscard]] bool has(const char* field) const;
  // Without a fallback, the field must be there.
  [[nodiscard]] int integer(const char* field, std::optional<int> fallback = {}) const;
  // Given as an int or a double.
  [[nodiscard]] double number(const char* field, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const char* field, bool fallback) const;
  [[nodiscard]] std::optional<guint64> bitmask(const char* field) const;
  // Whole numbers with a separator between them, such as "128x1024". Empty if absent.
  [[nodiscard]] std::vector<int> integers(const char* field, char separator) const;
  // An array of ints or doubles, such as <1, 2.5>. Empty if absent.
  [[nodiscard]] std::vector<double> numbers(const char* field) const;
  // A buffer of doubles. Empty if absent.
  [[nodiscard]] std::vector<double> doubles(const char* field) const;

  [[nodiscard]] std::size_t indexAmong(const char* field, std::span<const char* const> names) const;
  template <class Enum>
  [[nodiscard]] Enum choice(const char* field, std::span<const char* const> names,
                            Enum fallback) const {
    return has(field) ? static_cast<Enum>(indexAmong(field, names)) : fallback;
  }

  [[nodiscard]] FormatError error(const char* field, const std::string& rule) const;

 private:
  [[nodiscard]] const GValue* required(const char* field) const;

  [[nodiscard]] double numberIn(const GValue* value, const char* field) const;

  const GstStructure* structure_;
};

// Writes what CapsFields::numbers reads.
void setNumbers(GstStructure* structure, const char* field, std::span<const double> numbers);

}  // namespace cudadsp::gst
