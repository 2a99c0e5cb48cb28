// The channels that a "Channel:" line selects.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gpucore/format/stream_format.h"

namespace cudadsp::files {

struct Speaker;

// Null if Equalizer APO has no such position.
const Speaker* speakerNamed(std::string_view name);
std::string speakerNames();

struct ChannelSelection {
  bool all = true;
  std::vector<int> numbers;  // counted from 1
  std::vector<const Speaker*> speakers;
  std::string place;

  // Counted from 0, each once. A number beyond the stream's channels is a SettingError.
  [[nodiscard]] std::vector<int> in(const StreamFormat& format) const;
  // Names the speakers that the stream lacks, if there are any. One configuration often serves
  // several layouts, so they are skipped.
  [[nodiscard]] std::string warningFor(const StreamFormat& format) const;
};

}  // namespace cudadsp::files
