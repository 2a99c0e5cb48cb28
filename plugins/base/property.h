// Each setting is declared once, as a constant of one of these types, and read by that constant.
#pragma once

#include <glib-object.h>

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "gpucore/error.h"

namespace cudadsp::gst {

class Settings;

// For a choice among sets of defaults. It is called whenever any property of the element is set,
// and calls Settings::setDefault.
using MoveDefaults = void (*)(Settings& settings);

// What setting a property does to a running stream.
enum class Change : std::uint8_t {
  Restarts,  // the element drains, and makes a new operator
  Live,      // Element::retune is called; a GstController may drive it
  AtStart,   // nothing until the element next starts
  ReadOnly,  // only Element::publish sets it
};

struct IntProperty {
  const char* name;
  const char* blurb;
  const char* unit;  // null for a plain count or index
  Range<int> range;
  int initial;
  Change change = Change::Restarts;
};

struct RealProperty {
  const char* name;
  const char* blurb;
  const char* unit;
  Range<double> range;
  double initial;
  Change change = Change::Restarts;
};

// Unsigned and of 64 bits, as results and clock times are.
struct CountProperty {
  const char* name;
  const char* blurb;
  const char* unit;
  Change change = Change::ReadOnly;
  std::uint64_t initial = 0;
};

struct FlagProperty {
  const char* name;
  const char* blurb;
  bool initial;
  Change change = Change::Restarts;
};

// Empty at first. Null and the empty string mean the same.
struct TextProperty {
  const char* name;
  const char* blurb;
  Change change = Change::Restarts;
};

// A choice as GObject sees it. Elements declare a ChoiceProperty.
struct EnumProperty {
  const char* name;
  const char* blurb;
  const char* typeName;
  std::span<const char* const> names;
  int initial;
  Change change;
  MoveDefaults moveDefaults;
};

template <class Enum>
struct ChoiceProperty {
  const char* name;
  const char* blurb;
  const char* typeName;                // without the GstCudaDsp prefix; one for each list of names
  std::span<const char* const> names;  // in the order of Enum's values
  Enum initial;
  Change change = Change::Restarts;
  MoveDefaults moveDefaults = nullptr;

  // NOLINTNEXTLINE(google-explicit-constructor): so that it can stand in a list of properties
  constexpr operator EnumProperty() const {
    return {name, blurb, typeName, names, static_cast<int>(initial), change, moveDefaults};
  }
};

using Property = std::variant<IntProperty, RealProperty, CountProperty, FlagProperty, TextProperty,
                              EnumProperty>;

const char* nameOf(const Property& property);
Change changeOf(const Property& property);

// Installs them with ids from 1. They accept numbers outside their range, which GObject would drop
// with only a log line: Settings::checkRanges turns those into errors.
void installProperties(GObjectClass* objectClass, std::span<const Property> properties);

}  // namespace cudadsp::gst
