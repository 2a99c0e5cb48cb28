// What equalizer text asks for, before the stream is known.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "gpucore/design/cookbook.h"
#include "gpucore/design/sos_set.h"
#include "gpucore/files/equalizer_channels.h"

namespace cudadsp::files {

struct Equalizer {
  struct Band {
    std::variant<CookbookFilter, Biquad> filter;
    std::string place;  // for what only the rate brings out
  };

  struct Delay {
    double length;
    bool inMilliseconds;  // or in samples
  };

  // Consecutive lines for the same channels.
  struct Block {
    ChannelSelection channels;
    double preamp = 0;  // dB
    std::vector<Band> bands;
    std::vector<Delay> delays;

    [[nodiscard]] bool isIdle() const { return preamp == 0 && bands.empty() && delays.empty(); }
  };

  std::vector<Block> blocks;

  // Whether it treats all channels alike and delays none.
  [[nodiscard]] bool isPlain() const;
  // A channel has a section for each of its bands, and at least one. A band that is not below
  // Nyquist becomes its gain at 0 Hz. Throws a SettingError that names the place.
  [[nodiscard]] SosSet filtersFor(const StreamFormat& format) const;
  // Names those bands and the speakers that the stream lacks, if there are any.
  [[nodiscard]] std::string warningFor(const StreamFormat& format) const;
};

}  // namespace cudadsp::files
