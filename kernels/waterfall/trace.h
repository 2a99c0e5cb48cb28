// The curves above a waterfall: from rows of its grid to levels, and from those to pixels.
#pragma once

#include "kernels/waterfall/passes.h"

namespace cudadsp::kernels::waterfall {

// Each curve is a row of levels, with one for each cell.
struct Curves {
  Level* present;
  Level* mean;
  Level* hold;
};

inline constexpr Pixel kPresentColour = 0xffffffff;
inline constexpr Pixel kMeanColour = 0xff38bdf8;
inline constexpr Pixel kHoldColour = 0xfff97316;

// One cell of each curve.
struct Tracing {
  static constexpr const char* kAction = "trace a spectrum";

  GridView rows;    // from the newest back
  int presentRows;  // of those
  Curves curves;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t cell, Tally& /*tally*/) const {
    constexpr float kOctavesPerLevel = 0.33219281F / kLevelsPerDb;  // of power
    constexpr float kLeastOctave = -100;                            // so that no power is denormal
    Level present = 0;
    Level peak = 0;
    for (int i = 0; i < rows.rows; ++i) {
      peak = std::max(peak, rows.row(i)[cell]);
      if (i < presentRows) present = peak;
    }
    // Powers are taken relative to the peak, so that a float holds any of them.
    float sum = 0;
    for (int i = 0; i < rows.rows; ++i) {
      const float octave = -kOctavesPerLevel * static_cast<float>(peak - rows.row(i)[cell]);
      sum += std::exp2(std::max(octave, float{kLeastOctave}));
    }
    const float below = -std::log2(sum / static_cast<float>(rows.rows)) / kOctavesPerLevel;
    curves.present[cell] = present;
    curves.mean[cell] = peak - std::min(peak, static_cast<Level>(std::max(std::rint(below), 0.0F)));
    curves.hold[cell] = std::max(curves.hold[cell], peak);
  }
};

struct TracePainting {
  static constexpr const char* kAction = "paint a spectrum's trace";

  Curves curves;
  const unsigned* cellPlaces;
  Rectangle panel;
  int pictureWidth;
  bool horizontal;  // frequency runs upwards, and level to the right
  Level lowest;
  float pixelsPerLevel;
  const Pixel* overlay;  // may be null
  Pixel* pixels;
  bool redFirst;

  CUDADSP_HOST_DEVICE void operator()(int /*index*/, int y, int x, Tally& /*tally*/) const {
    constexpr Pixel kGround = 0xff090b10;
    constexpr Pixel kUnderMean = 0xff10283a;
    const int along = horizontal ? panel.height - 1 - y : x;
    const int height = horizontal ? x : panel.height - 1 - y;
    Pixel pixel = height < heightOf(curves.mean, along) ? kUnderMean : kGround;
    const int index = (panel.y + y) * pictureWidth + panel.x + x;
    if (overlay != nullptr) pixel = layOver(overlay[index], pixel);
    if (passes(curves.hold, along, height)) pixel = kHoldColour;
    if (passes(curves.mean, along, height)) pixel = kMeanColour;
    if (passes(curves.present, along, height)) pixel = kPresentColour;
    pixels[index] = redFirst ? withRedFirst(pixel) : pixel;
  }

  // Below the lowest level a curve is out of sight, and above the highest it runs along the edge.
  [[nodiscard]] CUDADSP_HOST_DEVICE int heightOf(const Level* curve, int along) const {
    const Level level = levelAt(curve, cellPlaces[along]);
    if (level < lowest) return -1;
    const auto top = static_cast<float>((horizontal ? panel.width : panel.height) - 1);
    return static_cast<int>(std::min(static_cast<float>(level - lowest) * pixelsPerLevel, top));
  }

  // A steep stretch belongs to its higher end, so that a narrow carrier stays one pixel wide.
  [[nodiscard]] CUDADSP_HOST_DEVICE bool passes(const Level* curve, int along, int height) const {
    const int own = heightOf(curve, along);
    if (height >= own) return height == own;
    const int last = (horizontal ? panel.height : panel.width) - 1;
    return height > std::min(heightOf(curve, std::max(along - 1, 0)),
                             heightOf(curve, std::min(along + 1, last)));
  }
};

}  // namespace cudadsp::kernels::waterfall
