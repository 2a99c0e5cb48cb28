#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "gpucore/design/cascade/state_space.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {

template <class Real>
kernels::sos::PackedTransition<Real> packed(const Transition& transition) {
  kernels::sos::PackedTransition<Real> result{};
  for (int row = 0; row < transition.states(); ++row) {
    for (int column = 0; column < Transition::columnsOf(row); ++column) {
      result.entries[result.indexOf(row, column)] = static_cast<Real>(transition.at(row, column));
    }
  }
  return result;
}

inline kernels::sos::ScanPowers scanPowersOf(Transition transition) {
  kernels::sos::ScanPowers powers{};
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

  [[nodiscard]] const kernels::sos::RoundedTables<Real>& rounded() const { return rounded_; }

  [[nodiscard]] kernels::sos::ExactTables exact(int chunkFrames) const {
    kernels::sos::ExactTables tables{
        .chunkPowers = scanPowersOf(powers_.over(chunkFrames)),
        .memoryChunks = kernels::sos::divideUp(memoryFrames_, chunkFrames)};
    std::ranges::copy(sections_, tables.sections);
    return tables;
  }

  const kernels::sos::ScanPowers& segmentPowers(const kernels::sos::StageGroup& group) {
    if (joinsSegments(group) && segmentFrames_ != group.shape.segmentFrames) {
      segmentFrames_ = group.shape.segmentFrames;
      segmentPowers_ = scanPowersOf(powers_.over(segmentFrames_));
    }
    return segmentPowers_;
  }

 private:
  static constexpr std::int64_t kEndlessFrames = std::int64_t{1} << 50;  // yet safe to add up

  [[nodiscard]] kernels::sos::RoundedTables<Real> roundedTables() const {
    const auto round = [](double value) { return static_cast<Real>(value); };
    kernels::sos::RoundedTables<Real> tables{
        .overPart = packed<Real>(powers_.over(kernels::sos::kPartFrames))};
    for (int i = 0; const Section& s : sections_) {
      tables.sections[i++] = {round(s.a00), round(s.a01), round(s.a11),
                              round(s.c0),  round(s.c1),  round(s.d)};
    }
    std::vector<double> state(2 * sections_.size());
    for (int age = 0; age < kernels::sos::kPartFrames; ++age) {
      stepSections(sections_.data(), sections(), state.data(), age == 0 ? 1.0 : 0.0);
      std::transform(state.begin(), state.end(),
                     tables.weights[kernels::sos::kPartFrames - 1 - age], round);
    }
    return tables;
  }

  std::vector<Section> sections_;
  TransitionPowers powers_;
  std::int64_t memoryFrames_;
  kernels::sos::RoundedTables<Real> rounded_;
  std::int64_t segmentFrames_ = 0;
  kernels::sos::ScanPowers segmentPowers_{};
};

}  // namespace cudadsp::cuda
