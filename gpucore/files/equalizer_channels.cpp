#include "gpucore/files/equalizer_channels.h"

#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <set>

#include "gpucore/files/scan.h"

namespace cudadsp::files {

// Positions are the bits of GStreamer's channel mask.
struct Speaker {
  std::string_view name;
  int position;
  int standIn;  // side and rear speakers take each other's place where only one pair is there
};

namespace {

constexpr auto kSpeakers = std::to_array<Speaker>({
    {"L", 0, 0},
    {"R", 1, 1},
    {"C", 2, 2},
    {"LFE", 3, 3},
    {"SUB", 3, 3},
    {"RL", 4, 10},
    {"RR", 5, 11},
    {"RC", 8, 8},
    {"SL", 10, 4},
    {"SR", 11, 5},
});

// A stream that gives no positions has the usual ones for its count, as in Equalizer APO.
std::uint64_t maskOf(const StreamFormat& format) {
  if (const std::uint64_t mask = format.channelMask.value_or(0); mask != 0) return mask;
  constexpr std::array<std::uint64_t, 9> kUsual{0, 0x4, 0x3, 0, 0x33, 0, 0xc0f, 0, 0xc3f};
  return format.channels < std::ssize(kUsual) ? kUsual.at(format.channels) : 0;
}

std::optional<int> channelOf(const Speaker& speaker, const StreamFormat& format) {
  const std::uint64_t mask = maskOf(format);
  for (const int position : {speaker.position, speaker.standIn}) {
    const std::uint64_t bit = std::uint64_t{1} << position;
    const int channel = std::popcount(mask & (bit - 1));
    if ((mask & bit) != 0 && channel < format.channels) return channel;
  }
  return std::nullopt;
}

std::string countOf(const StreamFormat& format) {
  return concat(format.channels, format.channels == 1 ? " channel" : " channels");
}

}  // namespace

const Speaker* speakerNamed(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kSpeakers, [name](const Speaker& speaker) { return sameWord(speaker.name, name); });
  return found == kSpeakers.end() ? nullptr : found;
}

std::string speakerNames() {
  std::string names;
  for (const Speaker& speaker : kSpeakers) names += concat(names.empty() ? "" : " ", speaker.name);
  return names;
}

std::vector<int> ChannelSelection::in(const StreamFormat& format) const {
  if (all) {
    std::vector<int> channels(format.channels);
    std::iota(channels.begin(), channels.end(), 0);
    return channels;
  }
  std::set<int> channels;
  for (const int number : numbers) {
    if (number > format.channels) {
      throw SettingError(place, " needs ", number, " channels, and the stream has ",
                         countOf(format));
    }
    channels.insert(number - 1);
  }
  for (const Speaker* speaker : speakers) {
    if (const auto channel = channelOf(*speaker, format)) channels.insert(*channel);
  }
  return {channels.begin(), channels.end()};
}

std::string ChannelSelection::warningFor(const StreamFormat& format) const {
  std::string missing;
  for (const Speaker* speaker : speakers) {
    if (!all && !channelOf(*speaker, format)) missing += concat(" ", speaker->name);
  }
  if (missing.empty()) return "";
  return concat(place, ": the stream has ", countOf(format), ", so the lines for", missing,
                " have no effect");
}

}  // namespace cudadsp::files
