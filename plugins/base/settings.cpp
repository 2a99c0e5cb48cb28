#include "plugins/base/settings.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace cudadsp::gst {
namespace {

Settings::Value initialValue(const Property& property) {
  return std::visit(
      []<class Typed>(const Typed& typed) -> Settings::Value {
        if constexpr (std::is_same_v<Typed, TextProperty>) {
          return std::string();
        } else {
          return typed.initial;
        }
      },
      property);
}

Settings::Value fromGValue(const GValue* value) {
  switch (G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(value))) {
    case G_TYPE_INT:
      return g_value_get_int(value);
    case G_TYPE_ENUM:
      return g_value_get_enum(value);
    case G_TYPE_DOUBLE:
      return g_value_get_double(value);
    case G_TYPE_UINT64:
      return std::uint64_t{g_value_get_uint64(value)};
    case G_TYPE_BOOLEAN:
      return g_value_get_boolean(value) != FALSE;
    default:
      const char* text = g_value_get_string(value);
      return std::string(text == nullptr ? "" : text);
  }
}

void store(GValue* target, int value) {
  (G_VALUE_HOLDS_ENUM(target) ? g_value_set_enum : g_value_set_int)(target, value);
}
void store(GValue* target, double value) { g_value_set_double(target, value); }
void store(GValue* target, std::uint64_t value) { g_value_set_uint64(target, value); }
void store(GValue* target, bool value) { g_value_set_boolean(target, value ? TRUE : FALSE); }
void store(GValue* target, const std::string& value) {
  g_value_set_string(target, value.empty() ? nullptr : value.c_str());
}

}  // namespace

std::string_view lastSet(const std::vector<Source>& sources) {
  const auto last = std::ranges::max_element(sources, {}, &Source::setOrder);
  return last == sources.end() || last->setOrder == 0 ? "" : last->name;
}

Settings::Settings(std::span<const Property> properties) : properties_(properties) {
  for (const Property& property : properties) entries_.push_back({initialValue(property)});
}

std::size_t Settings::indexOf(std::string_view name) const {
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    if (name == nameOf(properties_[index])) return index;
  }
  throw std::logic_error(concat("the element has no property ", name));
}

bool Settings::has(std::string_view name) const {
  return std::ranges::any_of(properties_,
                             [&](const Property& each) { return name == nameOf(each); });
}

std::uint64_t Settings::setOrder(std::string_view name) const {
  return entries_[indexOf(name)].setOrder;
}

void Settings::checkRanges() const {
  for (const Property& property : properties_) {
    if (const auto* whole = std::get_if<IntProperty>(&property)) {
      whole->range.require(whole->name, (*this)[*whole]);
    } else if (const auto* real = std::get_if<RealProperty>(&property)) {
      real->range.require(real->name, (*this)[*real]);
    }
  }
}

void Settings::takeLive(const Settings& later) {
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    if (changeOf(properties_[index]) == Change::Live) entries_[index] = later.entries_[index];
  }
  sets_ = later.sets_;
}

void Settings::set(std::string_view name, Value value) {
  entries_[indexOf(name)] = {std::move(value), ++sets_};
}

void Settings::setDefault(std::string_view name, Value value) {
  if (Entry& entry = entries_[indexOf(name)]; entry.setOrder == 0) entry.value = std::move(value);
}

bool Settings::set(guint id, const GValue* value) {
  Entry& entry = entries_.at(id - 1);
  const Entry before = std::exchange(entry, {fromGValue(value), ++sets_});
  for (const Property& property : properties_) {
    const auto* choice = std::get_if<EnumProperty>(&property);
    if (choice != nullptr && choice->moveDefaults != nullptr) choice->moveDefaults(*this);
  }
  return before.setOrder == 0 || before.value != entry.value;
}

void Settings::get(guint id, GValue* value) const {
  std::visit([value](const auto& held) { store(value, held); }, entries_.at(id - 1).value);
}

}  // namespace cudadsp::gst
