#include "gpucore/format/channel_list.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "gpucore/format/stream_format.h"

namespace cudadsp {
namespace {

constexpr std::string_view kSeparators = ",; \t\r\n";

std::optional<int> channelIn(std::string_view digits) {
  int channel = 0;
  const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), channel);
  const bool valid = error == std::errc() && rest == digits.data() + digits.size() &&
                     channel >= 0 && channel < kChannelRange.highest;
  return valid ? std::optional(channel) : std::nullopt;
}

std::pair<int, int> rangeIn(std::string_view setting, std::string_view entry) {
  const std::size_t dash = entry.find('-');
  const auto first = channelIn(entry.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : channelIn(entry.substr(dash + 1));
  if (first && last && *first <= *last) return {*first, *last};
  throw SettingError(setting, ": \"", entry.substr(0, 40), "\" must be a channel from 0 to ",
                     kChannelRange.highest - 1, ", or a range such as 4-7");
}

}  // namespace

std::vector<int> parseChannelList(std::string_view setting, std::string_view text) {
  std::vector<std::pair<int, int>> ranges;
  for (std::size_t at = text.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kSeparators, at);
    ranges.push_back(rangeIn(setting, text.substr(at, end - at)));
    at = text.find_first_not_of(kSeparators, end);
  }
  std::sort(ranges.begin(), ranges.end());
  std::vector<int> channels;
  for (const auto& [first, last] : ranges) {
    const int unseen = channels.empty() ? first : std::max(first, channels.back() + 1);
    for (int channel = unseen; channel <= last; ++channel) channels.push_back(channel);
  }
  return channels;
}

}  // namespace cudadsp
