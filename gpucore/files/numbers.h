// Lists of numbers as people write and save them: windows, taps, gains and filter sections.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cudadsp {

// The finite numbers in a property's text. A SettingError names `setting` and the place.
std::vector<double> parseNumberList(std::string_view setting, std::string_view text);

// The one row or column of finite numbers in a text or .npy file. A FileError names the place.
std::vector<double> readNumberList(const std::string& path);

}  // namespace cudadsp
