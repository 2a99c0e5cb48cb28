#pragma once

#include <string_view>
#include <vector>

namespace cudadsp {

// Channel numbers and ranges, such as "0,4-7 384": ascending, each once. A SettingError names
// `setting` and the entry.
std::vector<int> parseChannelList(std::string_view setting, std::string_view text);
// The same in the order written, and as often.
std::vector<int> parseChannelSequence(std::string_view setting, std::string_view text);
// Lists between semicolons, such as "0-95;96-191".
std::vector<std::vector<int>> parseChannelGroups(std::string_view setting, std::string_view text);

// Throws a SettingError unless a stream of `count` channels has them all.
void requireChannelsBelow(std::string_view setting, const std::vector<int>& channels, int count);

}  // namespace cudadsp
