#include "gpucore/design/sos_set.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "gpucore/error.h"

namespace cudadsp {
namespace {

// Bits have an order even where a coefficient is not a number.
auto bitsOf(const Biquad& section) { return std::bit_cast<std::array<std::uint64_t, 5>>(section); }

}  // namespace

SosSet::SosSet(std::vector<Sos> filters, std::vector<std::int64_t> delays)
    : delays_(std::move(delays)) {
  if (filters.empty()) throw SettingError("sos: the set holds no filter");
  const auto precedes = [](const Sos& first, const Sos& second) {
    return std::ranges::lexicographical_compare(first, second, {}, bitsOf, bitsOf);
  };
  std::map<Sos, int, decltype(precedes)> known;
  std::size_t sections = 0;
  for (Sos& sos : filters) {
    const auto [entry, isNew] = known.try_emplace(sos, known.size());
    indices_.push_back(entry->second);
    if (!isNew) continue;
    sections += filters_.emplace_back(std::move(sos)).size();
    if (!isShared() && sections > kMaxSectionsInSet) {
      throw SettingError("sos: the limit is ", kMaxSectionsInSet, " sections in all the different ",
                         "filters together");
    }
  }
  for (const std::int64_t delay : delays_) {
    if (delay < 0) throw SettingError("a delay of ", delay, " samples is negative");
    longestDelay_ = std::max(longestDelay_, delay);
  }
}

int SosSet::firstChannelOf(int index) const {
  return static_cast<int>(std::ranges::find(indices_, index) - indices_.begin());
}

std::int64_t SosSet::delayOf(int channel) const {
  return delays_.empty() ? 0 : delays_.at(channel);
}

void SosSet::requireChannels(int channels) const {
  if (indices_.size() > 1 && std::ssize(indices_) != channels) {
    const std::size_t sections = std::ranges::max(filters_, {}, &Sos::size).size();
    throw SettingError("the filters have the shape [", indices_.size(), "][", sections,
                       "][6], and the stream has ", channels,
                       channels == 1 ? " channel" : " channels", ": give [", channels, "][",
                       sections, "][6], or [", sections, "][6] for all channels alike");
  }
  if (!delays_.empty() && std::ssize(delays_) != channels) {
    throw SettingError("there are ", delays_.size(), " delays for ", channels, " channels");
  }
}

std::string SosSet::format() const {
  if (isShared()) return formatSos(filters_.front());
  std::vector<std::string> texts;
  for (const Sos& sos : filters_) {
    std::string& rows = texts.emplace_back();
    for (const auto& [b0, b1, b2, a1, a2] : sos.empty() ? Sos{Biquad{}} : sos) {
      rows +=
          concat(rows.empty() ? "[" : ", [", b0, ", ", b1, ", ", b2, ", 1, ", a1, ", ", a2, "]");
    }
  }
  std::string text;
  for (const int index : indices_) text += concat(text.empty() ? "[[" : ", [", texts[index], "]");
  return text + "]";
}

}  // namespace cudadsp
