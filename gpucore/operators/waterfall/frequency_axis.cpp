#include "gpucore/operators/waterfall/frequency_axis.h"

#include <algorithm>
#include <cmath>

namespace cudadsp::waterfall {

FrequencyAxis::FrequencyAxis(const StreamFormat& format, FrequencyScale scale)
    : scale_(scale),
      mel_(format.spectrum.mel),
      size_(format.spectrum.fftSize),
      ranks_(format.spectrum.bins),
      rate_(format.rate) {
  const SpectrumFormat& spectrum = format.spectrum;
  if (const std::vector<int>& shape = spectrum.shape; !shape.empty()) {
    const std::size_t axis = spectrum.axes.empty() ? shape.size() - 1 : spectrum.axes.back();
    for (std::size_t later = axis + 1; later < shape.size(); ++later) stride_ *= shape[later];
    size_ = shape[axis];
    ranks_ = spectrum.bins / (spectrum.fftSize / size_);
    rate_ /= stride_;
  }

  endRank_ = ranks_;
  highest_ = bandEnd_ = mel_ && mel_->maxFrequency > 0 ? mel_->maxFrequency : rate_ / 2;
  if (mel_) {
    lowest_ = mel_->minFrequency;
  } else if (spectrum.iqSignal || ranks_ > size_ / 2 + 1) {
    twoSided_ = true;
    lowest_ = -highest_;
    rotation_ = spectrum.shift ? 0 : ranks_ / 2;
  }

  if (isLogarithmic()) {
    const double firstAboveZero = mel_ ? frequencyOf(0) : rate_ / size_;
    logStart_ = std::max(lowest_, std::min(firstAboveZero, highest_) / 2);
    if (!isTwoSided()) lowest_ = logStart_;
  }
}

bool FrequencyAxis::zoom(const FrequencyLimits& limits) {
  const double lowest = std::max(lowest_, limits.lowest.value_or(lowest_));
  const double highest = std::min(highest_, limits.highest.value_or(highest_));
  if (!(lowest < highest && warp(lowest) < warp(highest))) return false;
  const auto ranksBelow = [this](double frequency) {
    int count = 0;
    for (int step = 1 << 30; step > 0; step /= 2) {
      if (step <= ranks_ - count && frequencyOf(count + step - 1) < frequency) count += step;
    }
    return count;
  };
  if (lowest > lowest_) firstRank_ = ranksBelow(lowest);
  if (highest < highest_) endRank_ = ranksBelow(std::nextafter(highest, INFINITY));
  if (firstRank_ == endRank_) {
    // Between two bins, the nearer one fills the picture.
    const bool lower = firstRank_ == ranks_ ||
                       (firstRank_ > 0 &&
                        lowest - frequencyOf(firstRank_ - 1) < frequencyOf(firstRank_) - highest);
    lower ? --firstRank_ : ++endRank_;
  }
  lowest_ = lowest;
  highest_ = highest;
  return true;
}

double FrequencyAxis::warp(double frequency) const {
  if (isLogarithmic()) {
    return std::copysign(std::log(std::max(std::abs(frequency) / logStart_, 1.0)), frequency);
  }
  return mel_ ? hzToMel(frequency, mel_->scale) : frequency;
}

double FrequencyAxis::placeOf(double frequency) const {
  const double start = warp(lowest_);
  return (warp(frequency) - start) / (warp(highest_) - start);
}

int FrequencyAxis::rankOf(int storedBin) const {
  return (storedBin / stride_ % ranks_ + rotation_) % ranks_;
}

double FrequencyAxis::frequencyOf(int rank) const {
  if (!mel_) {
    const int bin = isTwoSided() ? rank - ranks_ / 2 : rank;
    return bin * rate_ / size_;
  }
  const double mel = std::lerp(hzToMel(mel_->minFrequency, mel_->scale),
                               hzToMel(bandEnd_, mel_->scale), (rank + 1.0) / (ranks_ + 1));
  return melToHz(mel, mel_->scale);
}

bool FrequencyAxis::isUnpaired(int rank) const {
  return !mel_ && !isTwoSided() && (rank == 0 || 2 * rank == size_);
}

CellMap::CellMap(const FrequencyAxis& axis, int pixels) : pixels_(pixels) {
  // A bin on the border of two pixels must not fall into the lower by rounding.
  constexpr double kNudge = 1e-7;
  for (int rank = axis.firstRank(); rank < axis.endRank(); ++rank) {
    const double place = axis.placeOf(axis.frequencyOf(rank)) * pixels + kNudge;
    const auto pixel = static_cast<int>(std::fmin(std::fmax(place, 0), pixels - 1));
    if (rank > axis.firstRank() && pixel <= pixelOfCell_.back()) continue;
    pixelOfCell_.push_back(pixel);
    firstRanks_.push_back(rank);
  }
  firstRanks_.push_back(axis.endRank());
}

int CellMap::cellOfRank(int rank) const {
  return static_cast<int>(std::ranges::upper_bound(firstRanks_, rank) - firstRanks_.begin()) - 1;
}

std::vector<BinEntry> CellMap::binEntries(const FrequencyAxis& axis, int storedBins) const {
  std::vector<BinEntry> entries(storedBins, kNoCell);
  for (int bin = 0; bin < storedBins; ++bin) {
    const int rank = axis.rankOf(bin);
    if (rank < axis.firstRank() || rank >= axis.endRank()) continue;
    entries[bin] =
        static_cast<BinEntry>(cellOfRank(rank) | (axis.isUnpaired(rank) ? kUnpairedBin : 0));
  }
  return entries;
}

std::vector<unsigned> CellMap::cellPlaces() const {
  std::vector<unsigned> places(pixels_, (cells() - 1) * kCellParts);
  std::fill_n(places.begin(), pixelOfCell_.front(), 0);
  for (int cell = 0; cell + 1 < cells(); ++cell) {
    const int gap = pixelOfCell_[cell + 1] - pixelOfCell_[cell];
    for (int i = 0; i < gap; ++i) {
      places[pixelOfCell_[cell] + i] = cell * kCellParts + i * kCellParts / gap;
    }
  }
  return places;
}

std::vector<CellSpan> CellMap::spansIn(const CellMap& other) const {
  std::vector<CellSpan> spans(cells());
  for (int cell = 0; cell < cells(); ++cell) {
    spans[cell] = {other.cellOfRank(firstRanks_[cell]),
                   other.cellOfRank(firstRanks_[cell + 1] - 1) + 1};
  }
  return spans;
}

}  // namespace cudadsp::waterfall
