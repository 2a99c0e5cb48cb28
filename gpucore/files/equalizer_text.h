// Equalizer APO's configuration lines, which AutoEq and REW write too.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "gpucore/design/cookbook.h"
#include "gpucore/files/document.h"

namespace cudadsp::files {

inline constexpr std::size_t kMaxFilterBytes = std::size_t{1} << 20;

struct Equalizer {
  struct Band {
    std::variant<CookbookFilter, Biquad> filter;
    std::string place;  // for what only the rate brings out
  };

  double preamp = 0;  // dB
  std::vector<Band> bands;

  // A section for each band, and at least one. A band that is not below Nyquist becomes its gain at
  // 0 Hz. Throws a SettingError that names the band's place.
  [[nodiscard]] Sos at(double rate) const;
  // Names those bands, if there are any.
  [[nodiscard]] std::string warningAt(double rate) const;
};

bool isEqualizer(const Document& document);

// Also reads the files that a file includes.
Equalizer readEqualizer(const Document& document);

}  // namespace cudadsp::files
