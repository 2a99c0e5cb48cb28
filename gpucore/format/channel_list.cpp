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

std::vector<std::pair<int, int>> rangesIn(std::string_view setting, std::string_view text) {
  std::vector<std::pair<int, int>> ranges;
  for (std::size_t at = text.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kSeparators, at);
    ranges.push_back(rangeIn(setting, text.substr(at, end - at)));
    at = text.find_first_not_of(kSeparators, end);
  }
  return ranges;
}

void requireFewEnough(std::string_view setting, std::size_t count) {
  if (std::cmp_less_equal(count, kChannelRange.highest)) return;
  throw SettingError(setting, ": names more than ", kChannelRange.highest, " channels");
}

}  // namespace

std::vector<int> parseChannelList(std::string_view setting, std::string_view text) {
  auto ranges = rangesIn(setting, text);
  std::sort(ranges.begin(), ranges.end());
  std::vector<int> channels;
  for (const auto& [first, last] : ranges) {
    const int unseen = channels.empty() ? first : std::max(first, channels.back() + 1);
    for (int channel = unseen; channel <= last; ++channel) channels.push_back(channel);
  }
  return channels;
}

std::vector<int> parseChannelSequence(std::string_view setting, std::string_view text) {
  std::vector<int> channels;
  for (const auto& [first, last] : rangesIn(setting, text)) {
    for (int channel = first; channel <= last; ++channel) channels.push_back(channel);
    requireFewEnough(setting, channels.size());
  }
  if (channels.empty()) throw SettingError(setting, ": names no channel");
  return channels;
}

std::vector<std::vector<int>> parseChannelGroups(std::string_view setting, std::string_view text) {
  std::vector<std::vector<int>> groups;
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find(';', at), text.size());
    std::vector<int> group = parseChannelList(setting, text.substr(at, end - at));
    requireFewEnough(setting, count += group.size());
    if (!group.empty()) groups.push_back(std::move(group));
    at = end + 1;
  }
  return groups;
}

void requireChannelsBelow(std::string_view setting, const std::vector<int>& channels, int count) {
  for (const int channel : channels) Range{0, count - 1}.require(setting, channel);
}

}  // namespace cudadsp
