#include <array>

#include "kernels/waterfall/launches.h"

namespace cudadsp::kernels::waterfall {
namespace {

constexpr int kBinsAtOnce = 1024;

// Returns the count of non-finite values.
template <class BinPeak>
std::uint64_t searchBins(const PeakSearch& search, const RowFrames& frames, int firstBin,
                         Level* row) {
  const int bins = std::min(kBinsAtOnce, search.bins - firstBin);
  std::array<BinPeak, kBinsAtOnce> peaks;
  std::uint64_t nonFinite = 0;
  for (std::int64_t frame = frames.begin; frame < frames.end; ++frame) {
    for (int i = 0; i < bins; ++i)
      nonFinite += peaks[i].add(search.spectra, frame, std::int64_t{firstBin} + i) ? 0 : 1;
  }

  // Neighbours in one cell share a logarithm.
  const BinEntry* entries = search.entries + firstBin;
  for (int i = 0; i < bins; ++i) {
    if (i + 1 < bins && entries[i + 1] == entries[i]) {
      peaks[i + 1].strength = std::max(peaks[i + 1].strength, peaks[i].strength);
    } else if (cellOf(entries[i]) != kNoCell) {
      Level& cell = row[cellOf(entries[i])];
      cell = std::max(cell, search.scale.level(peaks[i].strength, entries[i]));
    }
  }
  return nonFinite;
}

}  // namespace

std::uint64_t runOnCpu(const PeakSearch& search, Tally* /*tally*/) {
  std::uint64_t total = 0;
  for (std::int64_t row = 0; row < search.rows; ++row) {
    const RowFrames frames = framesOfRow(search, row);
    if (frames.begin >= frames.end) continue;
    for (int bin = 0; bin < search.bins; bin += kBinsAtOnce) {
      const std::uint64_t nonFinite = visitPeak(search, [&](auto peak) {
        return searchBins<decltype(peak)>(search, frames, bin, search.levels + row * search.cells);
      });
      if (!frames.repeated) total += nonFinite;
    }
  }
  return total;
}

std::uint64_t runOnCpu(const LevelCount& job) {
  const GridView view = job.view;
  for (int row = 0; row < view.rows; ++row) {
    const Level* levels = view.row(row);
    for (int cell = 0; cell < view.cells; ++cell) ++job.histogram[levels[cell] / kLevelsPerDb];
  }
  return 0;
}

}  // namespace cudadsp::kernels::waterfall
