#include "gpucore/operators/sos/cpu_walk.h"

#include <algorithm>
#include <array>
#include <map>

#include "gpucore/runtime/tally.h"
#include "kernels/sos/tile_cpu.h"

namespace cudadsp::cpu {
namespace {

using kernels::sos::CpuTile;

// A tile stays in the first-level cache.
constexpr int kTileNumbers = 2048;
// The lanes of one tile take this many frames before the next lanes do, so that what they
// share of the input and the output is still cached.
constexpr std::int64_t kRoundFrames = 256;

int pitchFor(int lanes) {
  if (lanes <= CpuTile::kNarrowPitch) return CpuTile::kNarrowPitch;
  return lanes <= CpuTile::kLanesPerVector ? CpuTile::kLanesPerVector : kWidestTile;
}

class Walker {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): little of `state_` is ever used
  Walker(const WalkTables& tables, const Walk& walk, Tally& tally, std::atomic<bool>& sawNonFinite)
      : tables_(tables),
        pass_(walk.pass),
        lanes_(walk.lanes),
        warmUp_(walk.warmUp),
        tally_(tally),
        sawNonFinite_(sawNonFinite) {}

  void runGroup(int group, std::int64_t firstFrame, std::int64_t end) {
    const int pitch = tables_.pitch;
    CpuTile tile{.samples = samples_.data(),
                 .state = state_.data(),
                 .coefficients = &tables_.coefficients[tables_.firstCoefficients[group]],
                 .sections = tables_.sections,
                 .frames = 0,
                 .lanes = std::min(pitch, lanes_ - group * pitch),
                 .pitch = pitch,
                 .firstFrame = firstFrame,
                 .firstLane = group * pitch};
    // Lanes that only fill a vector stay at zero, where they cannot slow it.
    if (tile.lanes < pitch && lanes_ > pitch) samples_.fill(0);
    loadState(tile);
    for (; tile.firstFrame < end; tile.firstFrame += tile.frames) {
      tile.frames =
          static_cast<int>(std::min<std::int64_t>(kTileNumbers / pitch, end - tile.firstFrame));
      runTile(tile);
    }
    storeState(tile);
  }

 private:
  void runTile(const CpuTile& tile) {
    loadTile(tile, pass_.input);
    if (isFloat(pass_.input.type) && !isAllFinite(tile)) {
      sawNonFinite_ = true;
      const unsigned count = holdLastFinite(tile, pass_.input, pass_.held);
      if (pass_.countsNonFinite && !warmUp_) addToTally(tally_.nonFinite, count);
    }
    if (pass_.held != nullptr) {
      const double* lastFrame = tile.samples + std::ptrdiff_t{tile.frames - 1} * tile.pitch;
      std::copy_n(lastFrame, tile.lanes, pass_.held + tile.firstLane);
    }
    filterTile(tile);
    if (warmUp_) return;
    if (tables_.bypassed != nullptr) reloadBypassed(tile);
    if (sawNonFinite_ && pass_.original.data != nullptr) restoreNonFinite(tile, pass_.original);
    addToTally(tally_.clipped, storeTile(tile, pass_.output));
  }

  void reloadBypassed(const CpuTile& tile) const {
    for (int lane = 0; lane < tile.lanes; ++lane) {
      if (tables_.bypassed[pass_.input.channelOf(tile.firstLane + lane)] == 0) continue;
      CpuTile column = tile;
      column.samples += lane;
      column.firstLane += lane;
      column.lanes = 1;
      loadTile(column, pass_.input);
    }
  }

  void loadState(const CpuTile& tile) const {
    for (std::int64_t i = 0; i < tables_.states(); ++i) {
      double* row = tile.state + i * tile.pitch;
      std::copy_n(pass_.state + i * lanes_ + tile.firstLane, tile.lanes, row);
      std::fill(row + tile.lanes, row + tile.pitch, 0);
    }
  }

  void storeState(const CpuTile& tile) const {
    double* state = pass_.state + tile.firstLane;
    for (std::int64_t i = 0; i < tables_.states(); i += 2) {
      for (int lane = 0; lane < tile.lanes; ++lane) {
        const double s0 = tile.state[i * tile.pitch + lane];
        const double s1 = tile.state[(i + 1) * tile.pitch + lane];
        const bool keep = kernels::sos::isWorthKeeping(s0, s1);
        state[i * lanes_ + lane] = keep ? s0 : 0;
        state[(i + 1) * lanes_ + lane] = keep ? s1 : 0;
      }
    }
  }

  // Aligned, so that no vector straddles two cache lines.
  static constexpr int kAlignment = sizeof(double) * CpuTile::kLanesPerVector;
  alignas(kAlignment) std::array<double, kTileNumbers> samples_{};
  alignas(kAlignment) std::array<double, std::size_t{2} * kMaxSections * kWidestTile> state_;
  const WalkTables& tables_;
  const SosPass& pass_;
  int lanes_;
  bool warmUp_;
  Tally& tally_;
  std::atomic<bool>& sawNonFinite_;
};

}  // namespace

WalkTables::WalkTables(const SosEngineSpec& spec)
    : lanes(spec.lanes),
      pitch(pitchFor(lanes)),
      sections(spec.cascades.sections),
      bypassed(spec.bypassed) {
  std::map<std::vector<int>, std::size_t> known;
  for (int first = 0; first < lanes; first += pitch) {
    std::vector<int> filters(pitch);
    for (int i = 0; i < pitch; ++i) filters[i] = spec.filters.of(std::min(first + i, lanes - 1));
    const auto [entry, isNew] = known.try_emplace(filters, coefficients.size());
    firstCoefficients.push_back(entry->second);
    if (!isNew) continue;
    coefficients.resize(entry->second + std::size_t{CpuTile::kCoefficients} * sections * pitch);
    for (int i = 0; i < pitch; ++i) {
      std::size_t index = entry->second + i;
      for (const Section& s : spec.cascades.paddedSections(spec.cascades.cascades[filters[i]])) {
        for (const double value : {s.a00, s.a01, s.a11, s.c0, s.c1, s.d}) {
          coefficients[index] = value;
          index += pitch;
        }
      }
    }
  }
}

WalkTables WalkTables::widened() const {
  WalkTables wide = *this;
  wide.lanes = wide.pitch = kWidestTile;
  wide.coefficients.clear();
  for (std::size_t i = 0; i < coefficients.size(); i += pitch) {
    wide.coefficients.insert(wide.coefficients.end(), kWidestTile, coefficients[i]);
  }
  return wide;
}

void walkGroups(const WalkTables& tables, const Walk& walk, int firstGroup, int groups,
                Tally& tally, std::atomic<bool>& sawNonFinite) {
  Walker walker(tables, walk, tally, sawNonFinite);
  const std::int64_t end = walk.firstFrame + walk.pass.frames;
  for (std::int64_t round = walk.firstFrame; round < end; round += kRoundFrames) {
    for (int group = firstGroup; group < firstGroup + groups; ++group) {
      walker.runGroup(group, round, std::min(round + kRoundFrames, end));
    }
  }
}

}  // namespace cudadsp::cpu
