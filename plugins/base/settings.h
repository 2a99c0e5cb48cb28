#pragma once

#include <glib-object.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "plugins/base/property.h"

namespace cudadsp::gst {

// One of several properties that give the same thing, such as taps as text or from a file.
struct Source {
  std::string_view name;
  std::uint64_t setOrder;  // 0 if it gives nothing
};

// The name of the source that was set last, which wins. Empty if none gives anything.
std::string_view lastSet(const std::vector<Source>& sources);

// The values of an element's properties. A plain value: it is copied under its owner's lock.
class Settings {
 public:
  using Value = std::variant<int, double, std::uint64_t, bool, std::string>;

  // `properties` must outlive the settings.
  explicit Settings(std::span<const Property> properties);

  int operator[](const IntProperty& property) const { return valueOf<int>(property.name); }
  double operator[](const RealProperty& property) const { return valueOf<double>(property.name); }
  std::uint64_t operator[](const CountProperty& property) const {
    return valueOf<std::uint64_t>(property.name);
  }
  bool operator[](const FlagProperty& property) const { return valueOf<bool>(property.name); }
  const std::string& operator[](const TextProperty& property) const {
    return valueOf<std::string>(property.name);
  }
  template <class Enum>
  Enum operator[](const ChoiceProperty<Enum>& property) const {
    return static_cast<Enum>(valueOf<int>(property.name));
  }

  [[nodiscard]] bool has(std::string_view name) const;
  // 0 if the property was never set; a later setting has a larger number.
  [[nodiscard]] std::uint64_t setOrder(std::string_view name) const;
  [[nodiscard]] bool isSet(std::string_view name) const { return setOrder(name) != 0; }

  [[nodiscard]] Source source(std::string_view name, bool gives) const {
    return {name, gives ? setOrder(name) : 0};
  }
  [[nodiscard]] Source source(const TextProperty& text) const {
    return source(text.name, !(*this)[text].empty());
  }

  // Throws a SettingError for the first number outside its property's range.
  void checkRanges() const;

  // Copies the Change::Live properties from later settings of the same element.
  void takeLive(const Settings& later);

  void set(std::string_view name, Value value);
  // Gives a property that value for as long as it is not set.
  void setDefault(std::string_view name, Value value);
  // For GObject's set_property and get_property, by the ids that installProperties gave. Setting
  // returns whether the value changed, or was set for the first time.
  bool set(guint id, const GValue* value);
  void get(guint id, GValue* value) const;

 private:
  struct Entry {
    Value value;
    std::uint64_t setOrder = 0;
  };

  [[nodiscard]] std::size_t indexOf(std::string_view name) const;
  template <class T>
  [[nodiscard]] const T& valueOf(std::string_view name) const {
    return std::get<T>(entries_[indexOf(name)].value);
  }

  std::span<const Property> properties_;
  std::vector<Entry> entries_;
  std::uint64_t sets_ = 0;
};

}  // namespace cudadsp::gst
