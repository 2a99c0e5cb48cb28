// JSON within limits, and its members with errors that name them.
#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "gpucore/error.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {

using Json = nlohmann::json;

// A JSON object whose members are read by type. A member that is null counts as missing.
class Fields {
 public:
  Fields(const Json& object, std::string name) : object_(object), name_(std::move(name)) {
    if (!object.is_object()) throw FormatError(name_, " must be an object");
  }

  [[nodiscard]] const Json* find(const char* key) const {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  [[noreturn]] void refuse(const char* key, std::string_view rule) const {
    const Json* value = find(key);
    if (value == nullptr) throw FormatError(name_, " has no ", key, ": ", rule);
    const std::string shown = value->is_string() ? excerpt(value->get_ref<const std::string&>())
                              : value->is_structured() ? concat("an ", value->type_name())
                                                       : value->dump();
    throw FormatError(key, " in ", name_, " is ", shown, ": ", rule);
  }

  [[nodiscard]] std::optional<double> number(const char* key) const {
    const Json* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_number()) refuse(key, "it must be a number");
    return value->get<double>();
  }

  // Either none, or that many.
  [[nodiscard]] std::vector<double> numbers(const char* key, int count) const {
    const Json* array = find(key);
    if (array == nullptr) return {};
    if (!array->is_array() || std::ssize(*array) != count ||
        !std::all_of(array->begin(), array->end(),
                     [](const Json& each) { return each.is_number(); })) {
      refuse(key, concat("it must be an array of ", count, " numbers"));
    }
    return array->get<std::vector<double>>();
  }

  [[nodiscard]] std::optional<std::int64_t> count(const char* key) const {
    const std::optional<double> value = number(key);
    if (!value) return std::nullopt;
    if (*value < 0 || *value >= kLargestCount || *value != std::floor(*value)) {
      refuse(key, "it must be a whole number, from 0 and below 2^53");
    }
    return static_cast<std::int64_t>(*value);
  }

  // A receiver may count its samples from 1970, which needs all 64 bits.
  [[nodiscard]] std::optional<std::uint64_t> index(const char* key) const {
    const Json* value = find(key);
    if (value != nullptr && value->is_number_unsigned()) return value->get<std::uint64_t>();
    return count(key);
  }

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_string()) refuse(key, "it must be a string");
    return value == nullptr ? "" : value->get<std::string>();
  }

  [[nodiscard]] bool is(const char* key, bool truth) const {
    const Json* value = find(key);
    return value != nullptr && *value == truth;
  }

  [[nodiscard]] std::vector<Fields> objects(const char* key) const {
    std::vector<Fields> objects;
    const Json* array = find(key);
    if (array == nullptr) return objects;
    if (!array->is_array()) refuse(key, "it must be an array");
    for (const Json& each : *array)
      objects.emplace_back(each, concat(key, "[", objects.size(), "]"));
    return objects;
  }

 private:
  // Counts stay exact in a double, and their sums cannot overflow.
  static constexpr std::int64_t kLargestCount = std::int64_t{1} << 53;

  const Json& object_;
  std::string name_;
};

inline Json parseJson(std::string_view text) {
  constexpr int kMaxNesting = 64;
  // A value takes far more memory than its text.
  constexpr int kMaxValues = 1 << 21;
  int depth = 0;
  int values = 0;
  for (std::string_view rest = text; takeUntil(rest, "[]{},\""), !rest.empty();) {
    const char c = (rest.front() == '"' ? takeQuoted(rest) : take(rest, 1)).front();
    depth += static_cast<int>(isIn(c, "[{")) - static_cast<int>(isIn(c, "]}"));
    values += static_cast<int>(isIn(c, "[{,"));
    if (values > kMaxValues) throw FormatError("the limit is ", kMaxValues, " values");
    if (depth > kMaxNesting) throw FormatError("the limit is ", kMaxNesting, " levels of nesting");
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongest = 200;  // it quotes the last token, whatever its length
    const std::string_view cause = error.what();
    throw FormatError("is not valid JSON: ", cause.substr(cause.find(' ') + 1, kLongest));
  }
}

}  // namespace cudadsp::files
