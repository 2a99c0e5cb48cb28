// The filters of all the channels of a stream.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpucore/design/sos.h"

namespace cudadsp {

// Of all the different filters in a set together.
inline constexpr int kMaxSectionsInSet = 1 << 16;

class SosSet {
 public:
  // One filter for all channels, or one for each. `delays` are whole frames: none, or one for each
  // channel.
  SosSet(std::vector<Sos> filters, std::vector<std::int64_t> delays);
  static SosSet shared(Sos sos) { return {std::vector<Sos>{std::move(sos)}, {}}; }

  // No two are equal.
  [[nodiscard]] const std::vector<Sos>& filters() const { return filters_; }
  [[nodiscard]] bool isShared() const { return filters_.size() == 1; }
  // Among `filters`.
  [[nodiscard]] int indexOf(int channel) const { return isShared() ? 0 : indices_.at(channel); }
  [[nodiscard]] const Sos& of(int channel) const { return filters_[indexOf(channel)]; }
  [[nodiscard]] int firstChannelOf(int index) const;
  [[nodiscard]] std::int64_t delayOf(int channel) const;
  [[nodiscard]] std::int64_t longestDelay() const { return longestDelay_; }

  // Throws a SettingError that gives both shapes, unless the set suits that many channels.
  void requireChannels(int channels) const;
  // The sections as the `sos` property takes them. They read back to the same bits.
  [[nodiscard]] std::string format() const;

  bool operator==(const SosSet&) const = default;

 private:
  std::vector<Sos> filters_;
  std::vector<int> indices_;  // of each filter that was given
  std::vector<std::int64_t> delays_;
  std::int64_t longestDelay_ = 0;
};

}  // namespace cudadsp
