// The properties of cudasosfilter that give its coefficients.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "gpucore/design/sos_source.h"
#include "plugins/base/idle_settings.h"
#include "plugins/base/settings.h"

namespace cudadsp::gst {

std::vector<Property> coefficientProperties();
bool isCoefficientProperty(std::string_view name);

// When any of them was last set, as Settings::setOrder counts.
std::uint64_t lastCoefficientChange(const Settings& settings);

// Throws a SettingError if more than one source was given after the change `since`.
void requireOneSource(const Settings& settings, std::uint64_t since);

// Which of them the chosen type and family do not use.
IdleRules coefficientRules(const Settings& settings);

// Reads the source that was set last. Throws a SettingError or a FileError.
SosSource latestSource(const Settings& settings);

}  // namespace cudadsp::gst
