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
      : sections_(sections.begin(), sections.end()),
        powers_(sections),
        memoryFrames_(std::min(powers_.framesToForget(negligible), kEndlessFrames)),
        rounded_(roundedTables()) {}

  [[nodiscard]] int sections() const { return static_cast<int>(sections_.size()); }
  [[nodiscard]] std::int64_t memoryFrames() const { return memoryFrames_; }

  [[nodiscard]] const kernels::RoundedTables<Real>& rounded() const { return rounded_; }

  [[nodiscard]] kernels::ExactTables exact(int chunkFrames) const {
    kernels::ExactTables tables{.chunkPowers = scanPowersOf(powers_.over(chunkFrames)),
                                .memoryChunks = kernels::divideUp(memoryFrames_, chunkFrames)};
    std::ranges::copy(sections_, tables.sections);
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

  [[nodiscard]] kernels::RoundedTables<Real> roundedTables() const {
    const auto round = [](double value) { return static_cast<Real>(value); };
    kernels::RoundedTables<Real> tables{.overPart = packed<Real>(powers_.over(kPartFrames))};
    for (int i = 0; const Section& s : sections_) {
      tables.sections[i++] = {round(s.a00), round(s.a01), round(s.a11),
                              round(s.c0),  round(s.c1),  round(s.d)};
    }
    std::vector<double> state(2 * sections_.size());
    for (int age = 0; age < kPartFrames; ++age) {
      stepSections(sections_.data(), sections(), state.data(), age == 0 ? 1.0 : 0.0);
      std::transform(state.begin(), state.end(), tables.weights[kPartFrames - 1 - age], round);
    }
    return tables;
  }

  std::vector<Section> sections_;
  TransitionPowers powers_;
  std::int64_t memoryFrames_;
  kernels::RoundedTables<Real> rounded_;
  std::int64_t segmentFrames_ = 0;
  kernels::ScanPowers segmentPowers_{};
};

}  // namespace cudadsp::cuda
