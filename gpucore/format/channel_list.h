#pragma once

#include <string_view>
#include <vector>

namespace cudadsp {

// Channel numbers and ranges, such as "0,4-7 384": ascending, each once. A SettingError names
// `setting` and the entry.
std::vector<int> parseChannelList(std::string_view setting, std::string_view text);

}  // namespace cudadsp
