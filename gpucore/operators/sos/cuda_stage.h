#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/design/cascade/cascade_set.h"
#include "kernels/sos/tables.h"

namespace cudadsp::cuda {

// Up to four sections of each filter in a set, and the tables that the kernel needs for them.
class Stage {
 public:
  Stage(const CascadeSet& set, int firstSection);

  [[nodiscard]] int sections() const { return static_cast<int>(filters_.front().size()); }
  // The longest of any filter.
  [[nodiscard]] std::int64_t memoryFrames() const { return memoryFrames_; }
  // Whether in every filter all sections but the last have d = 1.
  [[nodiscard]] bool hasUnitGains() const { return hasUnitGains_; }

  // One for each filter.
  template <class Real>
  void appendTables(std::vector<kernels::sos::StageTables<Real>>& all, int chunkFrames) const;

 private:
  std::vector<std::vector<Section>> filters_;
  std::int64_t memoryFrames_ = 1;
  bool hasUnitGains_ = true;
};

}  // namespace cudadsp::cuda
