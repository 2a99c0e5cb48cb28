#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpucore/format/stream_format.h"
#include "kernels/waterfall/passes.h"

namespace cudadsp::waterfall {

using namespace kernels::waterfall;

enum class FrequencyScale : std::uint8_t { Linear, Log };
inline constexpr std::array kFrequencyScaleNames{"linear", "log"};

// The part of a band to show. An end that is not given is the band's own.
struct FrequencyLimits {
  std::optional<double> lowest;
  std::optional<double> highest;

  bool operator==(const FrequencyLimits&) const = default;
};

// Where a spectrum's bins lie along a picture. Frequencies are the signal's own, around 0 Hz. Of an
// N-D transform it is the axis that was transformed last, and the other axes fall onto it.
class FrequencyAxis {
 public:
  FrequencyAxis(const StreamFormat& format, FrequencyScale scale);

  // Narrows it to what lies within `limits`. Returns false, and changes nothing, if nothing does.
  bool zoom(const FrequencyLimits& limits);

  bool operator==(const FrequencyAxis&) const = default;

  // From 0 at the lowest frequency to 1 at the highest.
  [[nodiscard]] double placeOf(double frequency) const;
  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double highest() const { return highest_; }
  [[nodiscard]] bool isTwoSided() const { return twoSided_; }
  [[nodiscard]] bool isLogarithmic() const { return scale_ == FrequencyScale::Log; }
  // Whether equal steps in frequency are equal steps along the axis.
  [[nodiscard]] bool isEven() const { return !isLogarithmic() && !mel_; }

  // A bin's rank is its index in order of frequency.
  [[nodiscard]] int ranks() const { return ranks_; }
  // Those that are shown, of which there is at least one.
  [[nodiscard]] int firstRank() const { return firstRank_; }
  [[nodiscard]] int endRank() const { return endRank_; }
  [[nodiscard]] int rankOf(int storedBin) const;
  [[nodiscard]] double frequencyOf(int rank) const;
  // Whether the bin is 0 Hz or the Nyquist frequency in a one-sided spectrum.
  [[nodiscard]] bool isUnpaired(int rank) const;

 private:
  [[nodiscard]] double warp(double frequency) const;

  FrequencyScale scale_;
  std::optional<MelAxis> mel_;
  int size_;  // of the transform along this axis
  int ranks_;
  int stride_ = 1;
  int rotation_ = 0;
  double rate_;
  bool twoSided_ = false;
  double bandEnd_ = 0;
  int firstRank_ = 0;
  int endRank_ = 0;
  double lowest_ = 0;
  double highest_ = 0;
  double logStart_ = 0;  // a log axis has no room for what is nearer to 0 Hz
};

// The bins of an axis on a line of pixels. Those that fall on one pixel form a cell, which that
// pixel shows at its full level; the pixels between two cells blend them.
class CellMap {
 public:
  CellMap(const FrequencyAxis& axis, int pixels);

  [[nodiscard]] int cells() const { return static_cast<int>(pixelOfCell_.size()); }
  [[nodiscard]] std::vector<BinEntry> binEntries(const FrequencyAxis& axis, int storedBins) const;
  // For each pixel, in kCellParts.
  [[nodiscard]] std::vector<unsigned> cellPlaces() const;
  // For each cell, those of another map of the same axis that hold its bins.
  [[nodiscard]] std::vector<CellSpan> spansIn(const CellMap& other) const;

 private:
  [[nodiscard]] int cellOfRank(int rank) const;

  int pixels_;
  std::vector<int> pixelOfCell_;
  std::vector<int> firstRanks_;  // of each cell, and then the end of the last
};

}  // namespace cudadsp::waterfall
