#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "gpucore/design/cascade/state_space.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {

template <class Real>
kernels::PackedTransition<Real> packed(const Transition& transition) {
  kernels::PackedTransition<Real> result{};
  for (int row = 0; row < transition.states(); ++row) {
    for (int column = 0; column < Transition::columnsOf(row); ++column) {
      result.entries[result.indexOf(row, column)] = static_cast<Real>(transition.at(row, column));
    }
  }
  return result;
}

inline kernels::ScanPowers scanPowersOf(Transition transition) {
  kernels::ScanPowers powers{};
  for (auto& power : powers.over) {
    power = packed<double>(transition);
    transition = transition * transition;
  }
  return powers;
}

// Up to four sections, and the tables that the kernel needs for them.
template <class Real>
class Stage {
 public:
  Stage(std::span<const Section> sections, double negligible)
      : sections_(static_cast<int>(sections.size())),
        powers_(sections),
        memoryFrames_(std::min(powers_.framesToForget(negligible), kEndlessFrames)),
        tables_(tablesFor(sections)) {}

  [[nodiscard]] int sections() const { return sections_; }
  [[nodiscard]] std::int64_t memoryFrames() const { return memoryFrames_; }

  [[nodiscard]] kernels::StageTables<Real> tables(int chunkFrames) const {
    kernels::StageTables<Real> tables = tables_;
    tables.chunkPowers = scanPowersOf(powers_.over(chunkFrames));
    tables.memoryChunks = kernels::divideUp(memoryFrames_, chunkFrames);
    return tables;
  }

  const kernels::ScanPowers& segmentPowers(const kernels::Trip& trip) {
    if (joinsSegments(trip) && segmentFrames_ != trip.shape.segmentFrames) {
      segmentFrames_ = trip.shape.segmentFrames;
      segmentPowers_ = scanPowersOf(powers_.over(segmentFrames_));
    }
    return segmentPowers_;
  }

 private:
  static constexpr std::int64_t kEndlessFrames = std::int64_t{1} << 50;  // yet safe to add up

  [[nodiscard]] kernels::StageTables<Real> tablesFor(std::span<const Section> sections) const {
    const auto round = [](double value) { return static_cast<Real>(value); };
    kernels::StageTables<Real> tables{.overPart = packed<Real>(powers_.over(kPartFrames))};
    for (int i = 0; const Section& s : sections) {
      tables.exactSections[i] = s;
      tables.sections[i++] = {round(s.a00), round(s.a01), round(s.a11),
                              round(s.c0),  round(s.c1),  round(s.d)};
    }
    std::vector<double> state(2 * sections.size());
    for (int age = 0; age < kPartFrames; ++age) {
      stepSections(sections.data(), sections_, state.data(), age == 0 ? 1.0 : 0.0);
      std::transform(state.begin(), state.end(), tables.weights[kPartFrames - 1 - age], round);
    }
    return tables;
  }

  int sections_;
  TransitionPowers powers_;
  std::int64_t memoryFrames_;
  kernels::StageTables<Real> tables_;
  std::int64_t segmentFrames_ = 0;
  kernels::ScanPowers segmentPowers_{};
};

}  // namespace cudadsp::cuda
