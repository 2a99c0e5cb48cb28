#include "plugins/base/idle_settings.h"

#include <set>
#include <string_view>
#include <type_traits>
#include <variant>

namespace cudadsp::gst {
namespace {

template <class Typed>
bool asksForNothing(const Settings& settings, const Typed& property) {
  if constexpr (std::is_same_v<Typed, TextProperty>) {
    return settings[property].empty();
  } else if constexpr (std::is_same_v<Typed, EnumProperty>) {
    const int choice = settings[ChoiceProperty<int>{.name = property.name}];
    const std::string_view name = property.names[choice];
    return choice == property.initial && (name == "none" || name == "auto");
  } else {
    return settings[property] == property.initial && property.initial == 0;
  }
}

bool asksForSomething(const Settings& settings, const Property& property) {
  return settings.isSet(nameOf(property)) &&
         !std::visit([&](const auto& typed) { return asksForNothing(settings, typed); }, property);
}

}  // namespace

std::vector<std::string> idleAmong(const Settings& settings, const IdleRules& rules) {
  std::vector<std::string> warnings;
  std::set<std::string_view> named;
  for (const IdleRule& rule : rules) {
    if (!rule.idle) continue;
    for (const Property& property : rule.properties) {
      if (asksForSomething(settings, property) && named.insert(nameOf(property)).second) {
        warnings.push_back(concat(nameOf(property), " has no effect ", rule.when));
      }
    }
  }
  return warnings;
}

}  // namespace cudadsp::gst
