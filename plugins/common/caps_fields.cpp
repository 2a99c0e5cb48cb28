#include "plugins/common/caps_fields.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

bool CapsFields::has(const char* field) const {
  return gst_structure_has_field(structure_, field) != FALSE;
}

const GValue* CapsFields::required(const char* field) const {
  if (!has(field)) {
    throw FormatError(gst_structure_get_name(structure_), " caps need the field ", field);
  }
  return gst_structure_get_value(structure_, field);
}

FormatError CapsFields::error(const char* field, const std::string& rule) const {
  const Owned<gchar> value(gst_value_serialize(required(field)));
  return FormatError("the caps' ", field, "=", value ? value.get() : "?", ": ", rule);
}

int CapsFields::integer(const char* field, std::optional<int> fallback) const {
  if (fallback && !has(field)) return *fallback;
  const GValue* value = required(field);
  if (!G_VALUE_HOLDS_INT(value)) throw error(field, "must be an int");
  return g_value_get_int(value);
}

double CapsFields::number(const char* field, std::optional<double> fallback) const {
  if (fallback && !has(field)) return *fallback;
  return numberIn(required(field), field);
}

std::vector<double> CapsFields::numbers(const char* field) const {
  if (!has(field)) return {};
  const GValue* array = required(field);
  if (!GST_VALUE_HOLDS_ARRAY(array)) throw error(field, "must be an array, such as <1.0, 2.5>");
  std::vector<double> numbers(gst_value_array_get_size(array));
  for (guint i = 0; i < numbers.size(); ++i)
    numbers[i] = numberIn(gst_value_array_get_value(array, i), field);
  return numbers;
}

double CapsFields::numberIn(const GValue* value, const char* field) const {
  if (G_VALUE_HOLDS_DOUBLE(value)) return g_value_get_double(value);
  if (!G_VALUE_HOLDS_INT(value)) throw error(field, "must be an int or a double");
  if (g_value_get_int(value) < 0) {
    throw error(field,
                "is negative, as an int above 2147483647 becomes; write 2.4e9, not 2400000000");
  }
  return g_value_get_int(value);
}

bool CapsFields::flag(const char* field, bool fallback) const {
  if (!has(field)) return fallback;
  if (!G_VALUE_HOLDS_BOOLEAN(required(field))) throw error(field, "must be true or false");
  return g_value_get_boolean(required(field)) != FALSE;
}

std::optional<guint64> CapsFields::bitmask(const char* field) const {
  if (!has(field)) return std::nullopt;
  const GValue* value = required(field);
  if (GST_VALUE_HOLDS_BITMASK(value)) return gst_value_get_bitmask(value);
  if (G_VALUE_HOLDS_INT(value)) return static_cast<guint>(g_value_get_int(value));
  throw error(field, "must be a bitmask");
}

std::vector<int> CapsFields::integers(const char* field, char separator) const {
  if (!has(field)) return {};
  const GValue* value = required(field);
  if (G_VALUE_HOLDS_INT(value)) return {g_value_get_int(value)};
  const auto malformed = [&] {
    return error(field, concat("must be whole numbers with \"", separator, "\" between them"));
  };
  if (!G_VALUE_HOLDS_STRING(value) || g_value_get_string(value) == nullptr) throw malformed();
  const std::string_view text = g_value_get_string(value);
  std::vector<int> numbers;
  for (const char* next = text.begin();; ++next) {
    const auto result = std::from_chars(next, text.end(), numbers.emplace_back());
    next = result.ptr;
    if (result.ec != std::errc() || (next != text.end() && *next != separator)) throw malformed();
    if (next == text.end()) return numbers;
  }
}

std::vector<double> CapsFields::doubles(const char* field) const {
  if (!has(field)) return {};
  const GValue* value = required(field);
  GstBuffer* buffer = GST_VALUE_HOLDS_BUFFER(value) ? gst_value_get_buffer(value) : nullptr;
  if (buffer == nullptr || gst_buffer_get_size(buffer) % sizeof(double) != 0) {
    throw FormatError("the caps' ", field, " must be a buffer of 64-bit floats");
  }
  std::vector<double> numbers(gst_buffer_get_size(buffer) / sizeof(double));
  gst_buffer_extract(buffer, 0, numbers.data(), numbers.size() * sizeof(double));
  if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); })) {
    throw FormatError("the caps' ", field, " must all be finite");
  }
  return numbers;
}

std::size_t CapsFields::indexAmong(const char* field, std::span<const char* const> names) const {
  const GValue* value = required(field);
  const char* given = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : nullptr;
  std::string choices;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (g_strcmp0(given, names[index]) == 0) return index;
    choices += concat(index == 0 ? "" : ", ", names[index]);
  }
  throw error(field, "must be one of " + choices);
}

void setNumbers(GstStructure* structure, const char* field, std::span<const double> numbers) {
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, numbers.size());
  for (const double number : numbers) {
    GValue value = G_VALUE_INIT;
    g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), number);
    gst_value_array_append_and_take_value(&array, &value);
  }
  gst_structure_take_value(structure, field, &array);
}

}  // namespace cudadsp::gst
