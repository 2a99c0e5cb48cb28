// The waterfall's passes and their arithmetic, for both backends. Between spectra and pixels lies a
// grid of peak levels, with a row for each stretch of time and a cell for each group of bins.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::waterfall {

// Decibels as a whole number, so that a peak is an atomic maximum and cleared memory is silence.
using Level = unsigned;
inline constexpr int kLevelsPerDb = 256;
inline constexpr int kLowestDb = -512;
inline constexpr int kHighestDb = 511;

CUDADSP_HOST_DEVICE Level levelOfDb(double db) {
  const double held = std::fmin(std::fmax(db, double{kLowestDb}), double{kHighestDb});
  return static_cast<Level>(std::rint((held - kLowestDb) * kLevelsPerDb));
}

// A bin's cell, with a flag for the two bins of a real signal that have no mirror image.
using BinEntry = std::uint16_t;
inline constexpr BinEntry kUnpairedBin = 0x8000;
inline constexpr int kNoCell = kUnpairedBin - 1;  // for a bin outside the picture

CUDADSP_HOST_DEVICE int cellOf(BinEntry entry) { return entry & (kUnpairedBin - 1); }

// From a bin's strength, which is its value or for a complex bin its power, to decibels.
struct DbScale {
  bool logarithmic = false;  // the strength is a logarithm already
  float factor = 10;         // a whole number
  double offset = 0;
  double unpairedOffset = 0;

  [[nodiscard]] CUDADSP_HOST_DEVICE Level level(double strength, BinEntry entry) const {
    const double db = factor * (logarithmic ? strength : std::log10(strength));
    return levelOfDb(db + ((entry & kUnpairedBin) != 0 ? unpairedOffset : offset));
  }
};

// So many frames last as long as so many rows. A frame belongs to the row in which it starts.
struct RowClock {
  double frames = 1;
  double rows = 1;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t firstFrame(std::int64_t row) const {
    return static_cast<std::int64_t>(std::ceil(static_cast<double>(row) * frames / rows));
  }
};

// Raises rows of the grid to the peaks of one channel's frames.
struct PeakSearch {
  static constexpr const char* kAction = "find a waterfall's peaks";
  SampleView spectra;  // from the channel's first bin in the first frame
  int bins;
  std::int64_t firstFrame;
  std::int64_t frames;
  const BinEntry* entries;
  DbScale scale;
  RowClock clock;
  std::int64_t firstRow;
  int rows;
  int cells;
  Level* levels;  // of `firstRow`
};
static_assert(sizeof(PeakSearch) <= 128, "a larger parameter costs the kernel registers");

// Counted from the search's first frame.
struct RowFrames {
  std::int64_t begin;
  std::int64_t end;
  bool repeated;  // no frame starts in the row, so it shows that of an earlier row again
};

CUDADSP_HOST_DEVICE RowFrames framesOfRow(const PeakSearch& search, std::int64_t row) {
  const std::int64_t begin = search.clock.firstFrame(search.firstRow + row) - search.firstFrame;
  const std::int64_t end = search.clock.firstFrame(search.firstRow + row + 1) - search.firstFrame;
  return {std::max(std::min(begin, end - 1), std::int64_t{0}), std::min(end, search.frames),
          begin == end};
}

// The greatest finite strength so far. Powers are doubles, because a float's square may not fit
// one.
template <class Real, bool Complex>
struct Peak {
  using Strength = std::conditional_t<Complex, double, Real>;
  Strength strength = std::numeric_limits<Strength>::lowest();

  // Returns whether the bin was finite.
  CUDADSP_HOST_DEVICE bool add(const SampleView& spectra, std::int64_t frame, std::int64_t bin) {
    const Real* numbers = reinterpret_cast<const Real*>(spectra.data) +
                          frame * spectra.frameStride + (Complex ? 2 * bin : bin);
    Strength value = numbers[0];
    bool finite = std::isfinite(numbers[0]);
    if constexpr (Complex) {
      const Strength imaginary = numbers[1];
      finite &= std::isfinite(numbers[1]);
      value = value * value + imaginary * imaginary;
    }
    strength = finite && value > strength ? value : strength;
    return finite;
  }
};

// Calls `visit` with the Peak that reads the search's values.
template <class Visit>
auto visitPeak(const PeakSearch& search, Visit visit) {
  return visitReal(precisionFor(search.spectra.type), [&]<class Real>(Real) {
    return search.spectra.complex ? visit(Peak<Real, true>{}) : visit(Peak<Real, false>{});
  });
}

// Some rows of a grid, in an order of their own. They may wrap around its end.
struct GridView {
  const Level* levels;
  int gridRows;
  int cells;
  int firstRow;
  int step;  // 1 or -1
  int rows;

  [[nodiscard]] CUDADSP_HOST_DEVICE const Level* row(int index) const {
    int at = firstRow + step * index;
    if (at < 0) at += gridRows;
    if (at >= gridRows) at -= gridRows;
    return levels + std::int64_t{at} * cells;
  }
};

struct CellSpan {
  int begin;
  int end;
};

// Shrinks by peak, or stretches by repeating, into another grid.
struct Rescaling {
  static constexpr const char* kAction = "rescale a waterfall";

  GridView source;
  std::int64_t extent;  // the source rows that fill the target; those past the view are silent
  const CellSpan* cellSpans;  // the source's cells for each of the target's; null keeps the cells
  Level* target;
  int rows;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t row, std::int64_t column,
                                      Tally& /*tally*/) const {
    const std::int64_t begin = row * extent / rows;
    const std::int64_t end = std::max((row + 1) * extent / rows, begin + 1);
    const auto cell = static_cast<int>(column);
    const CellSpan span = cellSpans != nullptr ? cellSpans[cell] : CellSpan{cell, cell + 1};
    Level peak = 0;
    for (std::int64_t from = begin; from < end && from < source.rows; ++from) {
      const Level* levels = source.row(static_cast<int>(from));
      for (int i = span.begin; i < span.end; ++i) peak = std::max(peak, levels[i]);
    }
    target[index] = peak;
  }
};

// Adds each cell of the view to the count of its whole decibel.
struct LevelCount {
  static constexpr const char* kAction = "measure a waterfall's levels";
  GridView view;
  unsigned* histogram;
};
inline constexpr int kHistogramSize = kHighestDb - kLowestDb + 1;

// Alpha, red, green and blue from the highest byte down, with colours multiplied by alpha.
using Pixel = std::uint32_t;
inline constexpr int kPaletteSize = 256;

struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

// Where a pixel lies among the cells, in these parts of a cell.
inline constexpr unsigned kCellParts = 256;

CUDADSP_HOST_DEVICE Pixel layOver(Pixel top, Pixel below) {
  const unsigned through = 256 - (top >> 24);
  const Pixel redAndBlue = ((below & 0xff00ffU) * through >> 8) & 0xff00ffU;
  const Pixel green = ((below & 0x00ff00U) * through >> 8) & 0x00ff00U;
  return (top + redAndBlue + green) | 0xff000000U;
}

CUDADSP_HOST_DEVICE Pixel withRedFirst(Pixel pixel) {
  return (pixel & 0xff00ff00U) | (pixel >> 16 & 0xffU) | (pixel & 0xffU) << 16;
}

// The level of a pixel whose place among a row's cells is given in kCellParts.
CUDADSP_HOST_DEVICE Level levelAt(const Level* row, unsigned place) {
  const Level* cell = row + place / kCellParts;
  const unsigned part = place % kCellParts;
  return part == 0 ? cell[0] : (cell[0] * (kCellParts - part) + cell[1] * part) / kCellParts;
}

struct Painting {
  static constexpr const char* kAction = "paint a waterfall";

  GridView view;  // a row for each line of the plot, from the top or the left
  const unsigned* cellPlaces;
  Rectangle plot;
  bool horizontal;  // time runs across, and frequency upwards
  Level lowest;
  float coloursPerLevel;
  const Pixel* palette;
  const Pixel* overlay;  // the labels, opaque outside the plot; null if the plot is all there is
  Pixel* pixels;
  bool redFirst;

  CUDADSP_HOST_DEVICE void operator()(int index, int y, int x, Tally& /*tally*/) const {
    const int plotX = x - plot.x;
    const int plotY = y - plot.y;
    Pixel pixel = overlay != nullptr ? overlay[index] : 0;
    if (plotX >= 0 && plotX < plot.width && plotY >= 0 && plotY < plot.height) {
      pixel = layOver(pixel, plotColour(plotX, plotY));
    }
    pixels[index] = redFirst ? withRedFirst(pixel) : pixel;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Pixel plotColour(int x, int y) const {
    const unsigned place = cellPlaces[horizontal ? plot.height - 1 - y : x];
    const Level level = levelAt(view.row(horizontal ? x : y), place);
    const float colour = static_cast<float>(level - std::min(level, lowest)) * coloursPerLevel;
    return palette[static_cast<int>(std::min(colour, float{kPaletteSize - 1}))];
  }
};

}  // namespace cudadsp::kernels::waterfall
