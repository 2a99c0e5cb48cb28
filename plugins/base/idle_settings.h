// No property is ignored in silence: an element lists when each of its own does nothing.
#pragma once

#include <string>
#include <vector>

#include "plugins/base/settings.h"

namespace cudadsp::gst {

struct IdleRule {
  std::vector<Property> properties;
  bool idle;         // under the present settings and formats
  std::string when;  // completes "NAME has no effect"
};
using IdleRules = std::vector<IdleRule>;

// A warning for each property that is set and idle, from the first rule that says so. A default of
// 0, false, empty, none or auto asks for nothing, and so does not count as set. The texts hold no
// values, so that they stay the same while a controller drives the property.
std::vector<std::string> idleAmong(const Settings& settings, const IdleRules& rules);

}  // namespace cudadsp::gst
