// One thread's share of a pass on the CPU: some groups of lanes, over a stretch of time.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "gpucore/operators/sos/engine.h"

namespace cudadsp::cpu {

// A cache line of floats, so that threads with different lanes seldom write to the same one.
inline constexpr int kWidestTile = 16;

struct WalkTables {
  explicit WalkTables(const SosEngineSpec& spec);
  // For one full group, in which every lane has the first filter.
  [[nodiscard]] WalkTables widened() const;

  [[nodiscard]] std::int64_t states() const { return std::int64_t{2} * sections; }
  [[nodiscard]] int groups() const { return (lanes + pitch - 1) / pitch; }

  int lanes;
  int pitch;  // the lanes of a group
  int sections;
  const std::uint8_t* bypassed = nullptr;
  // Those of a CpuTile, for each different group, and where each group's begin.
  std::vector<double> coefficients;
  std::vector<std::size_t> firstCoefficients;
};

struct Walk {
  SosPass pass;             // whose `frames` count from the next
  std::int64_t firstFrame;  // in its views
  int lanes;                // in its views and its state
  bool warmUp = false;      // carries the state on, but writes and counts nothing
};

// `sawNonFinite` says whether the original may have such samples, and is set where the input has.
void walkGroups(const WalkTables& tables, const Walk& walk, int firstGroup, int groups,
                Tally& tally, std::atomic<bool>& sawNonFinite);

}  // namespace cudadsp::cpu
